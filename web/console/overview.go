package console

import (
	"cmp"
	"net/http"

	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/views"
)

func (s *console) overviewRoutes() []route {
	return []route{
		{get, "/t/:tenant", tenantViewers, s.showOverview("")},
		{get, "/t/:tenant/live", tenantViewers, s.refreshOverview},
		{get, "/t/:tenant/add/budget", tenantAdmins, s.showOverview(budgetForm)},
		{post, "/t/:tenant/add/budget", tenantAdmins, s.setBudget},
	}
}

func titleOf(t policy.Tenant) string { return cmp.Or(t.DisplayName, t.Name) }

func (s *console) showOverview(form string) func(*visit) error {
	return func(v *visit) error { return s.renderOverview(v, focus{id: form}) }
}

func (s *console) renderOverview(v *visit, f focus) error {
	page, err := s.overview(v, f)
	if err != nil {
		return err
	}
	return f.logged(v.render(f.status(), views.OverviewPage(page)))
}

func (s *console) refreshOverview(v *visit) error {
	now, err := s.standing(v)
	if err != nil {
		return err
	}
	return v.render(http.StatusOK, views.OverviewRefresh(now))
}

func (s *console) overview(v *visit, f focus) (page views.Overview, err error) {
	path := tenantPath(v.tenant.Name)
	page = views.Overview{
		Frame: v.frame(titleOf(v.tenant), path), LiveURL: path + "/live", Disabled: v.tenant.Disabled,
		Title: titleOf(v.tenant), Subtitle: "Days and months in " + v.tenant.TimeZone,
	}
	if page.Now, err = s.standing(v); err != nil {
		return page, err
	}
	if v.account.Team != "" {
		page.Title += " · " + v.account.Team
		return page, nil
	}
	if !v.account.MayChange() {
		return page, err
	}
	page.Forms, err = s.overviewForms(v, f)
	return page, err
}

func (s *console) standing(v *visit) (now views.Standing, err error) {
	usage, err := s.summary(v, s.lens(v, v.path(), report.Filter{}), report.Model)
	if err != nil {
		return now, err
	}
	now = views.Standing{Trend: usage.Trend, MayChange: v.account.MayChange()}
	if now.Budgets, now.BudgetsNote, err = s.budgets(v, v.days.Zone); err != nil {
		return now, err
	}
	if len(usage.Breakdowns) == 0 && now.MayChange {
		now.Steps, err = s.firstSteps(v, len(now.Budgets) > 0)
	}
	return now, err
}
