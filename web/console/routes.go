package console

import (
	"net/http"
	"slices"
)

const get, post = http.MethodGet, http.MethodPost

type route struct {
	method, path string
	audience     audience
	handle       func(*visit) error
}

func (s *console) routes() []route {
	return slices.Concat(
		s.signInRoutes(),

		s.overviewRoutes(),
		s.usageRoutes(),

		s.peopleRoutes(),

		s.requestRoutes(),

		s.limitRoutes(),

		s.memberRoutes(), s.linkRoutes(), s.accountRoutes(), s.auditRoutes(), s.settingsRoutes(),

		s.operatorRoutes(), s.modelRoutes(),
	)
}

// Pages lists the path of every GET route, with :NAME for each part that varies.
func Pages() (paths []string) {
	for _, r := range new(console).routes() {
		if r.method == get {
			paths = append(paths, r.path)
		}
	}
	return paths
}

func (s *console) signInRoutes() []route {
	return []route{
		{get, "/setup", anyone, s.showSetup},
		{post, "/setup", anyone, s.setUp},
		{get, "/login", anyone, s.showLogin},
		{post, "/login", anyone, s.signIn},
		{post, "/logout", anyone, s.signOut},
		{get, "/", signedIn, s.goHome},
		{get, "/me", signedIn, s.showMe},
	}
}
