package requests

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/internal/wire"
	views "github.com/weir/weir/views/requests"
	"github.com/weir/weir/views/ui"
	"github.com/weir/weir/views/words"
	"github.com/weir/weir/web/console/page"
)

// repriced reports whether a reprice made an event or priced it. Nothing else gives a settle or an expiry an author.
func repriced(event report.Event) bool {
	return event.Kind == ledger.Correction ||
		(event.Kind == ledger.Settle || event.Kind == ledger.Expiry) && event.Author != ""
}

func authorOf(event report.Event) string { return actorName(event.Author) }

// actorName writes who made a change, for the middle of a sentence.
func actorName(actor string) string {
	if actor == "operator" {
		return "the operator"
	}
	return strings.Replace(actor, "key:", "the key ", 1)
}

func outcomeOf(event report.Event) ui.State {
	switch {
	case event.Kind == ledger.Settle && event.Step == 0:
		return ui.State{Label: "Completed"}
	case event.Kind == ledger.Settle:
		return ui.State{Label: "Reported late", Tone: ui.Calm}
	case event.Kind == ledger.Release:
		return ui.State{Label: "Released", Tone: ui.Calm}
	case event.Kind == ledger.Expiry && event.Requests > 0:
		return ui.State{Label: "Expired", Tone: ui.Warn}
	case event.Kind == ledger.Expiry:
		return ui.State{Label: "Expired, not charged", Tone: ui.Calm}
	case event.Kind == ledger.Import:
		return ui.State{Label: "Imported"}
	case event.Kind == ledger.Refund:
		return ui.State{Label: "Refunded", Tone: ui.Calm}
	default:
		return ui.State{Label: "Repriced", Tone: ui.Calm}
	}
}

var releaseReasons = map[string]string{
	"provider_error": "the provider answered with an error", "timeout": "the provider did not answer in time",
	"not_sent": "the call was never sent", "cancelled": "the call was cancelled",
	"batch_ended": "the batch has ended, and each of its lines is a call of its own",
}

var estimateReasons = map[string]string{
	wire.CallerLeft:       "The caller left before the provider said what the call used",
	wire.StreamBroke:      "The provider's answer broke off",
	wire.NoAnswer:         "The provider had the call and did not answer in time",
	wire.NoUsage:          "The provider did not say what the call used",
	wire.ImplausibleUsage: "The provider's usage could not be true",
}

func explainEvent(event report.Event) string {
	author := authorOf(event)
	switch {
	case event.Kind == ledger.Settle && estimateReasons[event.Reason] != "":
		return estimateReasons[event.Reason] + ", so it is charged at Weir’s own count."
	case event.Reason == ledger.UnlistedModel:
		return "The model had no price, so the call was estimated at the prices of another model of its family."
	case event.Reason == ledger.UnknownTier:
		return "The model had no price for the call’s service tier, so its cost is an estimate."
	case event.Kind == ledger.Settle && event.Step > 0:
		return "The app reported what the call used after all, which replaces the earlier charge."
	case event.Kind == ledger.Settle:
		return "The app reported what the call used" + after(event.BookedAt.Sub(event.At)) + "."
	case event.Kind == ledger.Release && author != "":
		return "Released by " + author + ". Nothing is charged."
	case event.Kind == ledger.Release:
		return "It was given back, because " + cmp.Or(releaseReasons[event.Reason], event.Reason) + ". Nothing is charged."
	case event.Kind == ledger.Expiry && event.Requests > 0:
		return "The app did not report its usage in time. An estimate is charged, because the provider may have billed it."
	case event.Kind == ledger.Expiry && event.Reason == string(books.NotSent):
		return "The app never learned that the call was allowed, so nothing is charged."
	case event.Kind == ledger.Expiry:
		return "The app did not report its usage in time, and the settings were to charge nothing for such calls."
	case event.Kind == ledger.Import:
		return "Recorded by " + cmp.Or(author, "an admin") + "."
	case event.Kind == ledger.Refund:
		return "Refunded by " + author + ", so it counts nowhere. Reason: " + event.Reason
	default:
		return "Corrected to later prices by " + author + ". Reason: " + event.Reason
	}
}

func after(wait time.Duration) string {
	if wait < 100*time.Millisecond {
		return ""
	}
	return ", " + words.Duration(wait) + " later"
}

// loweredCap is the cap that a call got in order to fit a limit. It is zero for a call that kept its own.
type loweredCap struct {
	limit  string
	tokens int64
	caller domain.Caller
}

func loweredCapOf(call report.Call) loweredCap {
	for _, event := range call.History {
		if event.LoweredBy != "" {
			return loweredCap{limit: event.LoweredBy, tokens: event.LoweredCap, caller: event.Caller}
		}
	}
	return loweredCap{}
}

// addLoweredCap adds a step to the story of a call whose output cap was lowered, right after its admission.
func addLoweredCap(c *page.Context, lowered loweredCap, view *views.Call) error {
	if lowered.limit == "" {
		return nil
	}
	step := views.Happening{
		At: view.Story[0].At, Title: "Output cap lowered", Limit: ui.Link{Label: lowered.limit},
		Detail: fmt.Sprintf("Its output cap was lowered to %s tokens to fit the limit", words.Number(lowered.tokens)),
	}

	// A limit that has been deleted has no page.
	limit, exists, err := findLimit(c, lowered.limit)
	if err != nil {
		return err
	}

	if exists {
		var subject string
		if limit.CountsEach() {
			subject, _ = lowered.caller.Subject(limit.Kind)
		}
		step.Limit.URL = limitURL(c, limit, subject)
	}
	view.Story = slices.Insert(view.Story, 1, step)
	return nil
}
