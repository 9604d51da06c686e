package limits

import (
	"cmp"
	"crypto/rand"
	"net/url"
	"strings"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/engine/limitstatus"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/paths"
	views "github.com/weir/weir/views/limits"
	"github.com/weir/weir/views/ui"
	"github.com/weir/weir/views/words"
	"github.com/weir/weir/web/console/page"
)

const grantForm = "grant"

// liveGrants lists those on one limit, or with "" all of them.
func liveGrants(c *page.Context, limitName string) (views.Grants, error) {
	listed, err := c.Policy.LiveGrants(c.Ctx, c.Tenant.ID, limitName, c.PagingAt("grants"))
	grants := views.Grants{Pager: c.PagerAt("grants", listed.Next)}
	if err != nil || len(listed.Items) == 0 {
		return grants, err
	}

	var asked []limitstatus.LimitOn
	for _, grant := range listed.Items {
		asked = append(asked, grantedOn(grant.Grant, grant.On))
	}
	applies, err := c.Limits.Applying(c.Tenant.ID, asked...)
	if err != nil {
		return grants, err
	}

	for i, grant := range listed.Items {
		row := views.GrantRow{
			Sentence: grantSentence(c, grant.Grant, grant.On), Reason: grant.Reason, At: c.Local(grant.CreatedAt),
		}
		if !applies[i] {
			row.NoEffect = grantWithoutEffect
		}
		if limitName == "" {
			row.Limit = ui.Link{Label: grant.Limit, URL: pathIfOpen(c, grant.On, grant.Subject)}
		}
		if mayGrant(c, grant.On) {
			row.RevokeURL = paths.WithQuery(c.Path("grants", grant.Name, "delete"), "next", c.Here())
		}
		grants.Rows = append(grants.Rows, row)
	}
	return grants, err
}

// grantsToLose says how many grants would go with a limit's present period or meter. It is empty if there are none.
func grantsToLose(c *page.Context, limit domain.SourcedLimit) (string, error) {
	count, err := c.Policy.CountGrants(c.Ctx, c.Tenant.ID, limit)
	switch {
	case count.Grants == 0:
		return "", err
	case limit.Plan != "":
		return words.Count(count.Grants, "grant") + ", of " + words.Count(count.Tenants, "tenant"), err
	default:
		return words.Count(count.Grants, "grant"), err
	}
}

// grantedOn is the limit that a grant raises, and whom it raises it for.
func grantedOn(grant domain.Grant, on domain.SourcedLimit) limitstatus.LimitOn {
	return limitstatus.LimitOn{Limit: on.FullName, Caller: domain.CallerFor(on.Kind, cmp.Or(on.Subject, grant.Subject))}
}

const grantWithoutEffect = "It has no effect now, because an exception or another tier applies in place of its limit."

// grantSentence reads "Team ml has an extra $200, until Jul 1".
func grantSentence(c *page.Context, grant domain.Grant, on domain.SourcedLimit) string {
	extra := words.Quantity(on.Meter, grant.Amount)
	return grantee(c, on, grant.Subject) + " has an extra " + extra + ", " + GrantEnd(c, grant.ExpiresAt)
}

func grantee(c *page.Context, limit domain.SourcedLimit, subject string) string {
	return subjectTitle(c, limit.Kind, cmp.Or(limit.Subject, subject))
}

// GrantEnd reads "until Jul 1", or for the zero time "for good".
func GrantEnd(c *page.Context, until time.Time) string {
	if until.IsZero() {
		return "for good"
	}
	return "until " + words.DayOrMinute(c.Local(until))
}

func errMayNotGrant(limit domain.SourcedLimit, action string) error {
	if limit.Plan != "" {
		return page.Forbidden("Only the operator may " + action + " on a plan’s limit.")
	}
	return page.Forbidden(setFromAbove)
}

func addGrant(c *page.Context) error {
	limit, err := c.Policy.FindLimit(c.Ctx, c.Tenant, c.Query("limit"))
	switch {
	case err != nil:
		return err
	case !limit.TakesGrants():
		return errs.New(errs.InvalidRequest,
			"A grant raises a calendar or total limit. Edit this one, or make an exception to it.")
	case !mayGrant(c, limit):
		return errMayNotGrant(limit, "grant more")
	}

	if !c.IsPost() {
		// The name is chosen with the form, so that sending it twice grants once.
		c.Posted = url.Values{"name": {"grant-" + strings.ToLower(rand.Text()[:10])}, "subject": {c.Query("subject")}}
		if amount := money.Decimal(c.Query("amount")); words.Smallest(limit.Meter, amount) > 0 {
			c.Posted.Set("amount", typeable(limit.Meter, amount))
		}
	}

	subject, err := subjectInForm(c, limit)
	if err != nil {
		return err
	}
	back := c.NextOr(page.LimitPath(c, limit.FullName, subject))

	if c.IsPost() {
		var saved domain.Grant
		if saved, err = saveGrant(c, limit, subject); err == nil {
			return c.Done(back, grantSaved(c, saved, limit))
		}
	}

	active := c.Rejected(grantForm, err)
	view := grantPage(c, limit, subject)
	view.Form = active.Form(grantForm, c.Here(), "subject", "amount", "reason")
	view.CancelURL = back
	return c.RenderForm(active, views.GrantFormPage(view))
}

func saveGrant(c *page.Context, limit domain.SourcedLimit, subject string) (grant domain.Grant, err error) {
	amount, err := page.ReadAmount("amount", c.Typed("amount"), limit.Meter)
	if err != nil {
		return grant, err
	}
	if amount == "0" {
		return grant, errs.Invalid("amount", "must be more than 0")
	}

	grant = domain.Grant{Limit: limit.FullName, Subject: subject, Amount: amount, Reason: c.Typed("reason")}
	grant, _, err = c.Policy.Grants(c.Tenant.ID).Put(c.Ctx, c.Typed("name"), grant)
	return grant, err
}

func grantSaved(c *page.Context, grant domain.Grant, on domain.SourcedLimit) string {
	message := grantSentence(c, grant, on) + "."
	// The grant is saved, so a failure here only loses the warning.
	if applies, err := c.Limits.Applying(c.Tenant.ID, grantedOn(grant, on)); err == nil && !applies[0] {
		message += " " + grantWithoutEffect
	}
	return message
}

func grantPage(c *page.Context, limit domain.SourcedLimit, subject string) views.GrantForm {
	crumbs := append(crumbsTo(c, limit), ui.Link{Label: limit.FullName, URL: page.LimitPath(c, limit.FullName, subject)})
	view := views.GrantForm{
		Layout: c.Layout("Grant more", crumbs[0].URL), Crumbs: crumbs,
		Sentence: Sentence(c, limit), Noun: limit.Meter.Noun(), Whom: grantee(c, limit, ""),
	}
	if limit.CountsEach() {
		view.Each = limit.Kind.Dimension().Label()
	}

	var until time.Time
	if limit.Window == domain.WindowCalendar {
		until = c.Calendar.Period(calendar.Unit(limit.Per), c.Now()).End
	}
	// The figures are a help, and a grant is still wanted while they cannot be read.
	if status, err := c.Limits.Status(c.Ctx, c.Viewer, limit.FullName, subject); err == nil {
		view.Gauge = new(GaugeOf(c, limit, status))
		if status.ResetsAt != nil {
			until = *status.ResetsAt
		}
	}

	view.Until = GrantEnd(c, until)
	if !until.IsZero() {
		view.Hint = "It ends with this " + limit.Per + ", in " + c.Tenant.TimeZone + " time. " +
			"What is unused does not carry over."
	}
	return view
}

func revokeGrant(c *page.Context) error {
	grant, err := c.Policy.Grants(c.Tenant.ID).Get(c.Ctx, c.Param("name"))
	if err != nil {
		return err
	}

	limit, err := c.Policy.FindLimit(c.Ctx, c.Tenant, grant.Limit)
	if err != nil {
		return err
	}
	if !mayGrant(c, limit) {
		return errMayNotGrant(limit, "revoke a grant")
	}

	back := c.NextOr(page.LimitPath(c, limit.FullName, grant.Subject))
	extra := words.Quantity(limit.Meter, grant.Amount)
	confirm := ui.Confirmation{
		Title: "Revoke this grant?", Submit: "Revoke grant", Crumbs: crumbsTo(c, limit), CancelURL: back,
	}
	reason := strings.TrimSuffix(grant.Reason, ".")
	confirm.Affects = []string{
		grantee(c, limit, grant.Subject) + " loses the extra " + extra + " that was granted for “" + reason + "”.",
		"What has been used still counts. If that is more than the limit allows without the grant, the next call is past it.",
	}
	return c.Confirm(confirm, back, func() (string, error) {
		return "Revoked the grant.", c.Policy.Grants(c.Tenant.ID).Delete(c.Ctx, grant.Name)
	})
}
