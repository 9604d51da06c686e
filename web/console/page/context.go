package page

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/auth"
	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/platform/paths"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/views/words"
	"github.com/weir/weir/web/middleware"
	"github.com/weir/weir/web/overload"
)

// Context is one request that has passed its route's guards. It also has the fields of Deps.
type Context struct {
	*server
	Echo  echo.Context
	Ctx   context.Context
	https bool
	// Account is set unless the route is for anyone.
	Account account.Account
	// Tenant is set under /t/.
	Tenant domain.Tenant
	// Viewer is what the account may see of the tenant. Queries take it, and leave out the rest.
	Viewer auth.Viewer
	// Calendar is the tenant's calendar, and elsewhere UTC's.
	Calendar calendar.Calendar
	// Posted is the body of a POST.
	Posted url.Values
	// redisTrouble is nil while Redis can decide calls.
	redisTrouble error
	// teams is read when it is first needed.
	teams *policy.TeamOutline
}

// gateShare is whose share of the node the request takes.
func (c *Context) gateShare() int64 {
	switch {
	case c.Account.Role == account.Operator:
		return overload.Operator
	case c.Account.TenantID != 0:
		return c.Account.TenantID
	default:
		return overload.Strangers
	}
}

// Param is a name from the path.
func (c *Context) Param(name string) string {
	if dots, ok := paths.Dots(c.Echo.Param(name)); ok {
		return dots
	}
	return middleware.Param(c.Echo, name)
}

// Search is what was typed into a list's search box.
func (c *Context) Search() string { return c.TypedQuery("q") }

// Query is a parameter of the address.
func (c *Context) Query(name string) string { return c.Echo.QueryParam(name) }

// TypedQuery is Query without the spaces that pasting leaves around it.
func (c *Context) TypedQuery(name string) string { return strings.TrimSpace(c.Query(name)) }

// QueryValues are all of the address's parameters.
func (c *Context) QueryValues() url.Values { return c.Echo.QueryParams() }

// Local puts a time in the tenant's zone.
func (c *Context) Local(t time.Time) time.Time { return t.In(c.Calendar.Zone) }

// FromHTMX reports whether a script asked for part of a page.
func (c *Context) FromHTMX() bool { return c.Echo.Request().Header.Get("HX-Request") != "" }

// LongTime is a time in full, with the name of the zone.
func (c *Context) LongTime(at time.Time) string {
	return c.Local(at).Format("Mon, Jan 2, 2006, 15:04:05") + " · " + c.Calendar.Zone.String()
}

func (c *Context) IsPost() bool { return c.Echo.Request().Method == http.MethodPost }

// When says a time to come: "in 18s", "Jul 1", "Jul 1 at 09:30".
func (c *Context) When(at time.Time) string {
	if wait := at.Sub(c.Now()); wait < 2*time.Minute {
		return "in " + max(wait.Round(time.Second), time.Second).String()
	}
	return words.DayOrMinute(c.Local(at))
}

// BaseURL is where browsers and applications reach Weir.
func (c *Context) BaseURL() string {
	return middleware.BaseURL(c.Echo, c.PublicURL)
}

// EnterOwnTenant keeps the sidebar that of the account's tenant, on a page outside it.
func (c *Context) EnterOwnTenant() (err error) {
	if c.Account.Tenant == "" {
		return nil
	}
	if c.Tenant, err = c.Policy.Tenants().Get(c.Ctx, c.Account.Tenant); err == nil {
		c.Calendar, err = c.Tenant.Calendar()
	}
	return err
}
