package console

import (
	"cmp"

	"github.com/weir/weir/internal/policy"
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

func (s *console) overview(v *visit, f focus) (page views.Overview, err error) {
	path := tenantPath(v.tenant.Name)
	live := s.overviewLens(v)
	live.path = v.path("live")
	page = views.Overview{Frame: v.frame(titleOf(v.tenant), path), LiveURL: live.url(), Disabled: v.tenant.Disabled, Title: titleOf(v.tenant)}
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
