package console

import (
	"net/url"

	"github.com/weir/weir/internal/paging"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/views"
	"github.com/weir/weir/views/ui"
)

const budgetForm = "budget"

func (s *console) overviewForms(v *visit, f focus) (*views.OverviewForms, error) {
	teams, err := s.Policy.Teams(v.tenant.ID).List(v.ctx, paging.Request{Size: paging.MaxSize})
	if err != nil {
		return nil, err
	}
	path := tenantPath(v.tenant.Name)
	forms := &views.OverviewForms{
		Budget: f.form(budgetForm, pathOf(path, "add", budgetForm), "scope", "amount", "per"),
		Scopes: []ui.Option{{Value: string(policy.ScopeTenant), Label: "The whole tenant"}},
	}
	for _, team := range teams.Items {
		forms.Scopes = append(forms.Scopes, ui.Option{Value: policy.FormatScope(policy.ScopeTeam, team.Name), Label: "Team " + team.Name})
	}
	// Whoever has just added their first team means the budget for it.
	if len(teams.Items) == 1 {
		startWith(&forms.Budget, "scope", forms.Scopes[1].Value)
	}
	return forms, nil
}

func startWith(form *ui.Form, field, value string) {
	if form.Values == nil {
		form.Values = url.Values{field: {value}}
	}
}
