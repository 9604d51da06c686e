// Package scim serves SCIM 2.0, by which a directory such as Okta or Microsoft Entra sends a tenant's users and groups.
//
// It reads requests as those two write them, which is not always as RFC 7644 does. Names and operations may have any
// letter case, a boolean may be a string, and an attribute that Weir does not keep is passed over. Package directory
// decides what a request does.
package scim

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/web/middleware"
	"github.com/weir/weir/web/overload"
)

const (
	contentType = "application/scim+json"
	errorSchema = "urn:ietf:params:scim:api:messages:2.0:Error"

	// A group's body has room for over 100,000 members.
	maxUserBytes, maxGroupBytes = 1 << 20, 16 << 20
	// atOnce keeps directories to a few of the connections that the console and the reports use.
	atOnce = 2
)

// Deps is what the routes work with.
type Deps struct {
	Directory *directory.Service
	Policy    *policy.Store
	Gate      *overload.Gate
	// PublicURL starts the locations in answers. If it is empty, each request's own host is taken.
	PublicURL string
}

type server struct {
	Deps
	echo           *echo.Echo
	lookups, turns *semaphore.Weighted
}

// Mount adds the routes under /scim/v2.
func Mount(e *echo.Echo, deps Deps) {
	s := &server{Deps: deps, echo: e, lookups: semaphore.NewWeighted(atOnce), turns: semaphore.NewWeighted(atOnce)}
	e.Pre(dropTrailingSlash)
	e.Use(answerErrors)
	s.userRoutes()
	s.groupRoutes()
	s.discoveryRoutes()
}

// dropTrailingSlash is for Microsoft's test requests, which ask for /Users/.
func dropTrailingSlash(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if address := c.Request().URL; strings.HasPrefix(address.Path, directory.BasePath+"/") {
			address.Path = strings.TrimSuffix(address.Path, "/")
		}
		return next(c)
	}
}

// request is one whose key is known.
type request struct {
	echo   echo.Context
	ctx    context.Context
	tenant domain.Tenant
	// base is the URL that the routes are under.
	base string
	body gjson.Result
}

// route reads a body of up to maxBytes before the handler runs, unless that is 0.
func (s *server) route(pattern string, maxBytes int64, handle func(*request) error) {
	method, path, _ := strings.Cut(pattern, " ")
	s.echo.Add(method, directory.BasePath+path, func(c echo.Context) error {
		c.Response().Header().Set(echo.HeaderCacheControl, "no-store")
		r, err := s.authenticate(c)
		if err != nil {
			return err
		}
		pass, err := middleware.Admit(c, s.Gate.Opening, r.tenant.ID)
		if err != nil {
			return err
		}
		defer pass.Leave()

		if maxBytes > 0 {
			if r.body, err = readObject(c, maxBytes); err != nil {
				return err
			}
		}
		if err := s.turns.Acquire(r.ctx, 1); err != nil {
			return err
		}
		// A client that is slow to take its answer must not keep the others waiting.
		release := sync.OnceFunc(func() { s.turns.Release(1) })
		defer release()
		c.Response().Before(release)
		return handle(r)
	})
}

func (s *server) authenticate(c echo.Context) (*request, error) {
	ctx := c.Request().Context()
	if err := s.lookups.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.lookups.Release(1)

	tenant, key, err := s.Policy.AuthenticateFor(ctx, middleware.Bearer(c), domain.AccessSCIM)
	return &request{
		echo: c, ctx: audit.WithActor(ctx, "key:"+key.Name), tenant: tenant,
		base: middleware.BaseURL(c, s.PublicURL) + directory.BasePath,
	}, err
}

func readObject(c echo.Context, maxBytes int64) (gjson.Result, error) {
	body, err := middleware.Body(c, maxBytes)
	if err != nil {
		return gjson.Result{}, err
	}
	// Unlike gjson's own check, this one bounds how deep the body is nested.
	if object := gjson.ParseBytes(body); json.Valid(body) && object.IsObject() {
		return object, nil
	}
	return gjson.Result{}, bad("invalidSyntax", "The body must be one JSON object.")
}

func (r *request) id() string { return middleware.Param(r.echo, "id") }

func (r *request) reply(status int, body any) error { return writeJSON(r.echo, status, body) }

func writeJSON(c echo.Context, status int, body any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return c.Blob(status, contentType, text)
}

// scimType is the word by which SCIM tells one kind of bad request from another.
type scimType string

func (t scimType) Error() string { return string(t) }

func bad(kind scimType, format string, args ...any) error {
	return errs.New(errs.InvalidRequest, format, args...).Because(kind)
}

type errorBody struct {
	Schemas  []string `json:"schemas"`
	Status   string   `json:"status"`
	SCIMType scimType `json:"scimType,omitempty"`
	Detail   string   `json:"detail"`
}

// answerErrors writes every error under /scim in SCIM's form, and still returns it for the log.
func answerErrors(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		err := next(c)
		if err == nil || !strings.HasPrefix(c.Request().URL.Path, "/scim/") || c.Response().Committed {
			return err
		}

		failure := middleware.Fault(err)
		status := middleware.Status(failure.Code)
		kind, _ := errors.AsType[scimType](failure)
		switch {
		case status == http.StatusUnauthorized:
			c.Response().Header().Set("WWW-Authenticate", "Bearer")
		case status == http.StatusServiceUnavailable:
			c.Response().Header().Set("Retry-After", "1")
		case status == http.StatusConflict && failure.Field != "":
			kind = "uniqueness"
		case status == http.StatusBadRequest && kind == "":
			kind = "invalidValue"
		}

		body := errorBody{
			Schemas: []string{errorSchema}, Status: strconv.Itoa(status), SCIMType: kind, Detail: failure.Message,
		}
		_ = writeJSON(c, status, body) // A failed write means that the caller has left.
		return failure
	}
}
