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

		s.operatorRoutes(),
	)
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
