package console

import (
	"net/http"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/views"
	"github.com/weir/weir/views/ui"
)

const operatorPath, mePath = "/operator", "/me"

func homeOf(who account.Account) string {
	switch {
	case who.Role == account.Operator:
		return operatorPath
	case who.MayView():
		return tenantPath(who.Tenant)
	default:
		return mePath
	}
}

func (s *console) goHome(v *visit) error { return v.redirect(homeOf(v.account)) }

func (s *console) showMe(v *visit) error {
	if v.account.Role != account.Member {
		return s.goHome(v)
	}
	return v.render(http.StatusOK, views.Me(v.frame("Your account", mePath), v.account.Tenant))
}

// frame builds the sidebar from the pages that this account may open. Current is the path of the one being shown.
func (v *visit) frame(title, current string) ui.Frame {
	frame := ui.Frame{Title: title, Email: v.account.Email, Role: roleOf(v.account), Flash: v.takeFlash()}
	link := func(label, path string) ui.NavLink {
		return ui.NavLink{Label: label, URL: path, Current: path == current}
	}
	group := func(title string, links ...ui.NavLink) {
		frame.Nav = append(frame.Nav, ui.NavGroup{Title: title, Links: links})
	}
	if v.tenant.Name != "" {
		group(titleOf(v.tenant), link("Overview", tenantPath(v.tenant.Name)))
	}
	switch v.account.Role {
	case account.Operator:
		group("Operator", link("Tenants and models", operatorPath))
	case account.Member:
		group(v.account.Tenant, link("Your account", mePath))
	}
	return frame
}

func roleOf(who account.Account) string {
	switch {
	case who.Role == account.Operator:
		return "Operator"
	case who.Role == account.Admin:
		return "Admin"
	case who.Role == account.Member:
		return "Member"
	case who.Team != "":
		return "Viewer of team " + who.Team
	default:
		return "Viewer"
	}
}
