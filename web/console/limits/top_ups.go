package limits

import (
	"crypto/rand"
	"net/url"
	"strings"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	views "github.com/weir/weir/views/limits"
	"github.com/weir/weir/views/ui"
	"github.com/weir/weir/views/words"
	"github.com/weir/weir/web/console/page"
)

const topUpForm = "top-up"

// limitToTopUp finds a credit limit whose top-ups the account may change.
func limitToTopUp(c *page.Context, name string) (domain.SourcedLimit, error) {
	limit, err := c.Policy.FindLimit(c.Ctx, c.Tenant, name)
	switch {
	case err != nil:
		return limit, err
	case !limit.IsCredit():
		return limit, errs.New(errs.InvalidRequest, "Only prepaid credit takes top-ups. Edit this limit, or grant more.")
	case !c.MayEditLimit(limit):
		return limit, errMayNotGrant(limit, "add or delete a top-up")
	}
	return limit, nil
}

func addTopUp(c *page.Context) error {
	limit, err := limitToTopUp(c, c.Query("limit"))
	if err != nil {
		return err
	}
	if !c.IsPost() {
		// The name is chosen with the form, so that sending it twice tops up once.
		c.Posted = url.Values{"name": {"top-up-" + strings.ToLower(rand.Text()[:10])}, "subject": {c.Query("subject")}}
	}

	subject, err := subjectInForm(c, limit)
	if err != nil {
		return err
	}
	back := c.NextOr(page.LimitPath(c, limit.FullName, subject))

	if c.IsPost() {
		var saved domain.Credit
		if saved, err = saveTopUp(c, limit, subject); err == nil {
			amount := words.Quantity(domain.MeterCost, saved.Amount)
			return c.Done(back, grantee(c, limit, saved.Subject)+" has "+amount+" more in prepaid credit.")
		}
	}

	active := c.Rejected(topUpForm, err)
	crumbs := append(crumbsTo(c, limit), ui.Link{Label: limit.FullName, URL: page.LimitPath(c, limit.FullName, subject)})
	view := views.TopUpForm{
		Head: c.Head("Top up", crumbs...), Zone: c.Tenant.TimeZone, CancelURL: back,
		Form: active.Form(topUpForm, c.Here(), "subject", "amount", "expires_at", "reason"),
	}
	view.Subtitle = Sentence(c, limit) + "."
	if limit.CountsEach() {
		view.Each = limit.Kind.Dimension().Label()
	}
	// The figures are a help, and a top-up is still wanted while they cannot be read.
	if status, err := c.Limits.Status(c.Ctx, c.Viewer, limit.FullName, subject); err == nil {
		view.Gauge = new(GaugeOf(c, limit, status))
	}
	return c.RenderForm(active, views.TopUpFormPage(view))
}

func saveTopUp(c *page.Context, limit domain.SourcedLimit, subject string) (domain.Credit, error) {
	amount, err := page.ReadAmount("amount", c.Typed("amount"), domain.MeterCost)
	if err != nil {
		return domain.Credit{}, err
	}
	credit := domain.Credit{
		Limit: limit.FullName, Subject: subject, Amount: amount, ExpiresAt: c.Typed("expires_at"), Reason: c.Typed("reason"),
	}
	saved, _, err := c.Policy.Credits(c.Tenant.ID).Put(c.Ctx, c.Typed("name"), credit)
	return saved, err
}

func deleteTopUp(c *page.Context) error {
	credit, err := c.Policy.Credits(c.Tenant.ID).Get(c.Ctx, c.Param("name"))
	if err != nil {
		return err
	}
	limit, err := limitToTopUp(c, credit.Limit)
	if err != nil {
		return err
	}

	back := c.NextOr(page.LimitPath(c, limit.FullName, credit.Subject))
	amount := words.Quantity(domain.MeterCost, credit.Amount)
	confirm := ui.Confirmation{
		Title: "Delete this top-up?", Submit: "Delete top-up", Crumbs: crumbsTo(c, limit), CancelURL: back,
	}
	confirm.Affects = []string{
		grantee(c, limit, credit.Subject) + " loses the " + amount + " of the top-up " + credit.Name + ".",
		"What it has paid for falls to the other top-ups. If they do not cover that, it is owed, and no credit is left.",
	}
	return c.Confirm(confirm, back, func() (string, error) {
		return "Deleted the top-up.", c.Policy.Credits(c.Tenant.ID).Delete(c.Ctx, credit.Name)
	})
}
