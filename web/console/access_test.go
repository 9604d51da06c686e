package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/web/console"
)

func consoleRoutes() []*echo.Route {
	e := echo.New()
	console.Mount(e, console.Deps{})
	return e.Routes()
}

// A route that is not in this table fails the test. Each POST is an empty form, so 400 means that it was let in.
func TestEveryRouteAsEveryRole(t *testing.T) {
	s := start(t)
	s.seed()
	visitors := [...]*visitor{
		s.stranger(), s.as(account.Admin, "globex", ""), s.as(account.Member, "acme", ""), s.as(account.Viewer, "acme", "ml"),
		s.as(account.Viewer, "acme", ""), s.as(account.Admin, "acme", ""), s.as(account.Operator, "", ""),
	}
	roles := [...]string{"signed out", "another tenant's admin", "member", "team viewer", "viewer", "admin", "operator"}
	type statuses [len(roles)]int
	var (
		operatorPage = statuses{303, 403, 403, 403, 403, 403, 200}
		operatorForm = statuses{303, 403, 403, 403, 403, 403, 400}
		tenantPage   = statuses{303, 404, 403, 200, 200, 200, 200}
		adminPage    = statuses{303, 404, 403, 403, 403, 200, 200}
		adminForm    = statuses{303, 404, 403, 403, 403, 400, 400}
		all          = func(status int) statuses { return statuses{status, status, status, status, status, status, status} }
	)
	want := map[string]statuses{
		"GET /static/:name": all(200), "GET /setup": all(404), "POST /setup": all(404), "POST /login": all(400), "POST /logout": all(303),
		"GET /login": {200, 303, 303, 303, 303, 303, 303}, "GET /": all(303), "GET /me": {303, 303, 200, 303, 303, 303, 303},

		"GET /operator":            operatorPage,
		"GET /operator/add/tenant": operatorPage, "POST /operator/add/tenant": operatorForm,
		"GET /operator/add/model": operatorPage, "POST /operator/add/model": operatorForm,

		"GET /t/:tenant": tenantPage, "GET /t/:tenant/live": tenantPage,
		"GET /t/:tenant/add/team": adminPage, "POST /t/:tenant/add/team": adminForm,
		"GET /t/:tenant/add/budget": adminPage, "POST /t/:tenant/add/budget": adminForm,
		"GET /t/:tenant/add/key": adminPage, "POST /t/:tenant/add/key": adminForm,
	}
	walk := func(method, route string) {
		path := strings.NewReplacer(":tenant", "acme", ":name", "base.css").Replace(route)
		for i, v := range visitors {
			got := v.send(method, path, "")
			if expected := want[method+" "+route][i]; got.status != expected {
				t.Errorf("%s as %s: %d, want %d", got.what, roles[i], got.status, expected)
			}
			if policy := got.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
				t.Errorf("%s has the policy %q", got.what, policy)
			}
			got.lacks(" style=", "<style", "<script>")
		}
		if strings.Contains(route, ":tenant") {
			visitors[0].send(method, path, "").leadsTo("/login?next=" + url.QueryEscape(path))
			theirs, absent := visitors[1].send(method, path, ""), visitors[1].send(method, strings.Replace(path, "acme", "initech", 1), "")
			if theirs.body != absent.body {
				t.Errorf("%s tells another tenant from one that does not exist", theirs.what)
			}
		}
	}
	for _, route := range consoleRoutes() {
		if route.Path != "/logout" {
			walk(route.Method, route.Path)
		}
	}
	walk(http.MethodPost, "/logout")
}

func TestFormsFromAnotherSiteAreRefused(t *testing.T) {
	s := start(t)
	s.seed()
	operator := s.as(account.Operator, "", "")
	for _, route := range consoleRoutes() {
		if route.Method == http.MethodGet {
			continue
		}
		for header, value := range map[string]string{"Sec-Fetch-Site": "same-site", "Origin": "https://other.example"} {
			operator.with(header, value).post(strings.Replace(route.Path, ":tenant", "acme", 1), "name", "planted").
				is(http.StatusForbidden).shows("sent from another site")
		}
	}
	operator.get("/t/acme").is(http.StatusOK).lacks("planted")
	operator.with("Origin", s.URL).post("/t/acme/add/team", "name", "own").leadsTo("/t/acme")
}

func TestViewersSeeOnlyWhatIsTheirs(t *testing.T) {
	s := start(t)
	s.seed()
	s.Put("/tenants/acme/limits/all", `{"scope": "tenant", "meter": "cost", "amount": "900", "window": "total"}`)
	s.Put("/tenants/acme/limits/each", `{"scope": "team:*", "meter": "cost", "amount": "70", "window": "calendar", "per": "week"}`)
	s.Put("/tenants/acme/limits/own", `{"scope": "team:sales", "meter": "cost", "amount": "55", "window": "calendar", "per": "week", "replaces": "each"}`)
	s.spend("ml", 3)
	s.spend("sales", 4)

	whole := s.as(account.Viewer, "acme", "").get("/t/acme").shows("$7.00", "$900.00", "Team sales", "$55.00", "app-sales").lacks("/add/", "/operator")
	if n := strings.Count(whole.body, `data-name="each"`); n != 1 {
		t.Errorf("the budget for each team has %d bars, want only ml's", n)
	}
	team := s.as(account.Viewer, "acme", "ml")
	for _, path := range []string{"/t/acme", "/t/acme/live"} {
		team.get(path).shows("$3.00", "Team ml", "$70.00", "$67.00").lacks("sales", "$7.00", "$4.00", "$900", "app-ml", "/add/")
	}
	s.as(account.Member, "acme", "").get("/me").shows("member of acme").lacks("/t/acme", "$")
}

func TestUnknownAddresses(t *testing.T) {
	v := start(t).stranger()
	v.get("/nowhere").is(http.StatusNotFound).shows("<h1>Page not found")
	v.get("/administrator").is(http.StatusNotFound).shows("<h1>Page not found")
	v.get("/logout").is(http.StatusMethodNotAllowed).shows("<h1>")
	v.get("/v1/nowhere").is(http.StatusNotFound).shows(`"not_found"`)
	v.get("/admin/nowhere").is(http.StatusNotFound).shows(`"not_found"`)
	v.get("/v1/reserve").is(http.StatusMethodNotAllowed).shows(`"method_not_allowed"`)
}
