package console

import (
	"net/http"
	"net/url"
	"time"

	"github.com/weir/weir/internal/paging"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/views"
	"github.com/weir/weir/views/ui"
)

const teamForm, budgetForm, keyForm = "team", "budget", "key"

func (s *console) directory(v *visit) (_ *views.Directory, err error) {
	var d views.Directory
	path := tenantPath(v.tenant.Name)
	if d.Teams, d.TeamPager, err = listPage(v, s.Policy.Teams(v.tenant.ID), path, "teams", teamRow); err != nil {
		return nil, err
	}
	d.Keys, d.KeyPager, err = listPage(v, s.Policy.Keys(v.tenant.ID), path, "keys", s.keyRow)
	return &d, err
}

func teamRow(t policy.Team) views.TeamRow {
	return views.TeamRow{Name: t.Name, DisplayName: t.DisplayName, Disabled: t.Disabled}
}

func (s *console) keyRow(k policy.Key) views.KeyRow {
	row := views.KeyRow{Name: k.Name, Team: k.Team, Hint: k.Hint}
	if expiry, err := time.Parse(time.RFC3339, k.ExpiresAt); err == nil && !s.Now().Before(expiry) {
		row.State = "Expired"
	} else if k.Disabled {
		row.State = "Disabled"
	}
	return row
}

func (s *console) overviewForms(v *visit, f focus) (*views.OverviewForms, error) {
	teams, err := s.Policy.Teams(v.tenant.ID).List(v.ctx, paging.Request{Size: paging.MaxSize})
	if err != nil {
		return nil, err
	}
	path := tenantPath(v.tenant.Name)
	forms := &views.OverviewForms{
		Team:   f.form(teamForm, formPath(path, teamForm), "name"),
		Budget: f.form(budgetForm, formPath(path, budgetForm), "scope", "amount", "per"),
		Key:    f.form(keyForm, formPath(path, keyForm), "name", "team"),
		Scopes: []ui.Option{{Value: string(policy.ScopeTenant), Label: "The whole tenant"}},
		Teams:  []ui.Option{{Label: "Any: each call names its own"}},
	}
	for _, team := range teams.Items {
		forms.Scopes = append(forms.Scopes, ui.Option{Value: policy.FormatScope(policy.ScopeTeam, team.Name), Label: "Team " + team.Name})
		forms.Teams = append(forms.Teams, ui.Option{Value: team.Name, Label: team.Name})
	}
	// Whoever has just added their first team means the budget and the key for it.
	if len(teams.Items) == 1 {
		startWith(&forms.Budget, "scope", forms.Scopes[1].Value)
		startWith(&forms.Key, "team", forms.Teams[1].Value)
	}
	return forms, nil
}

func startWith(form *ui.Form, field, value string) {
	if form.Values == nil {
		form.Values = url.Values{field: {value}}
	}
}

func (s *console) addTeam(v *visit) error {
	team, err := s.Policy.Teams(v.tenant.ID).Create(v.ctx, v.typed("name"), policy.Team{})
	if err != nil {
		return s.renderOverview(v, v.rejected(teamForm, err))
	}
	return v.done(tenantPath(v.tenant.Name), "Added the team "+team.Name+".")
}

// addKey answers with the page and not a redirect, so that the secret is never in a URL, a cookie or a store.
func (s *console) addKey(v *visit) error {
	// Whatever can fail comes first: once the key exists, its secret must reach the page.
	model, err := firstOf(v, s.Policy.Models())
	if err != nil {
		return err
	}
	page, err := s.overview(v, focus{})
	if err != nil {
		return err
	}
	key, err := s.Policy.Keys(v.tenant.ID).Create(v.ctx, v.typed("name"), policy.Key{
		Team: v.posted.Get("team"), Access: []policy.Access{policy.AccessGateway, policy.AccessEnforce},
	})
	if err != nil {
		return s.renderOverview(v, v.rejected(keyForm, err))
	}
	if withKey, err := s.overview(v, focus{}); err == nil {
		page = withKey
	}
	page.NewKey = new(keySnippets(s.baseURL(v), key.Secret, model.Name))
	page.NewKey.Name, page.NewKey.DoneURL = key.Name, tenantPath(v.tenant.Name)
	return v.render(http.StatusOK, views.OverviewPage(page))
}
