package engine

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/capacity"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/engine/spans"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/internal/wire/shorten"
)

// Call is an admitted call on its way to a provider. One goroutine uses it.
type Call struct {
	// Model is the one that it was admitted for, after any downgrade.
	Model *rules.Model
	// MaxOutput is the cap on each of its choices.
	MaxOutput int64
	// Request is what the gateway must send, and Withheld names the tools that were taken out of it.
	Request  *wire.Request
	Withheld []string

	keptHold
	routing
	attempts
	// ask is what the call wants of its provider's capacity, and lease is what it got.
	ask   capacity.Ask
	lease capacity.Lease
	// heard is what the provider's headers said of its rate limits, until pacing has been told.
	heard     wire.RateLimits
	heardAsOf time.Time
	// shown is what the headers at the start of a stream said was used of the credential's limits.
	shown capacity.Amounts

	sides []sideHold
	// isUrgent is set when another call may depend on this one's settlement.
	isUrgent bool
	// unseen is what a stored response and named documents add to its prompt.
	unseen int64
	// counted is Weir's count of the prompt, with what is unseen.
	counted int64
	// isUncapped is set when the request goes to the provider without a cap, as it came.
	isUncapped  bool
	progressDue time.Time
	span        *spans.Span
}

// ReserveCall decides a call that the gateway is to make. If it is admitted, its Call must end in Settle, SettleLikely,
// Release or Waive. A call that must be shortened first fails with a *shorten.Need, and one whose documents
// must be counted first with ErrUncounted.
func (s *Service) ReserveCall(
	ctx context.Context, apiKey APIKey, admission Admission, prompt *wire.Request,
) (*Decision, *Call, error) {
	admission.Model = prompt.Model
	if err := admission.validate(); err != nil {
		return nil, nil, err
	}
	body := &ReserveRequest{
		Admission: admission, MaxOutputTokens: prompt.MaxOutput, Units: prompt.Units,
		MinOutputTokens: new(max(admission.MinOutput, usualCap)),
	}
	req := s.newRequest(apiKey, &body.Admission, keptTTL, body)
	req.reserve = body
	req.prompt = prompt
	req.viaGateway = true

	named, err := s.stored.CheckReferences(ctx, req.tenant, apiKey.Viewer(), prompt)
	if err != nil {
		return nil, nil, s.undecided(err)
	}
	req.takeReferences(&named)

	result, deadline, err := s.admitInTime(ctx, req)
	if need, ok := errors.AsType[*shorten.Need](err); ok {
		return nil, nil, need
	}
	if errors.Is(err, ErrUncounted) || err == nil && req.countMayAdmit(result) {
		return nil, nil, ErrUncounted
	}
	if err != nil {
		return nil, nil, s.undecided(err)
	}
	if !result.admitted {
		return s.decide(ctx, req.tenant, result), nil, nil
	}

	call := s.newCall(req, result, deadline)
	call.isUrgent = result.anyLimit(isTight) || result.Reservation.LoweredBy != ""
	call.counted = req.wholePromptSize(call.Model).Likely
	call.unseen = call.counted - req.prompt.Size(call.Reader()).Likely
	call.extendAfter(extendEvery)
	if err := call.takeCapacity(ctx, req, result); err != nil {
		return nil, nil, s.undecided(err)
	}
	call.span = spans.From(ctx)
	call.span.Capped(call.MaxOutput)
	return s.decide(ctx, req.tenant, result), call, nil
}

func (s *Service) newCall(req *request, result *outcome, deadline time.Time) *Call {
	call := &Call{
		Model: result.model, MaxOutput: result.maxOutput, Request: req.prompt, Withheld: req.withheld,
		keptHold:   keptHold{service: s, tenant: req.tenant, reservation: result.Reservation},
		sides:      result.sides,
		routing:    routing{targets: result.targets, waitUntil: deadline},
		attempts:   attempts{atWorkSince: result.Reservation.At},
		isUncapped: !result.sendsCap(), progressDue: result.Reservation.At.Add(firstProgress),
	}
	if result.repeated {
		if call.Model = req.tenant.Model(result.Reservation.Model); call.Model != nil {
			call.targets, _ = req.targetsOf(call.Model) // Only a gateway call can fail here, and none is repeated.
		}
	}
	if len(call.targets) == 0 {
		return call
	}

	call.target = call.targets[0]
	if req.hasStoredItemsAt(call.target) {
		call.only = req.storedItem.Credential
	}
	call.prepareAsk(req, result)
	return call
}

// isTight reports whether the limit is on concurrency, or has room for fewer than four more calls like this one.
// The next call may then need this one's hold back.
func isTight(limit *limitCheck) bool {
	const tightCalls = 4
	if limit.Kind.Window == domain.WindowConcurrent {
		return true
	}
	return limit.Binding && !limit.Counter.Kind.KeepsRequests() && limit.Remaining(limit.Need)/tightCalls < limit.Need
}

// ID is the call's id in the ledger.
func (c *Call) ID() uuid.UUID { return c.reservation.ID }

// InLedger says whose the call is, and where it is.
func (c *Call) InLedger() *ledger.Call { return &c.reservation.Call }

// Now is the time on the clock that calls are booked by.
func (c *Call) Now() time.Time { return c.service.books.Now() }

// Reader is how the call's model reads text.
func (c *Call) Reader() wire.Reader { return readerOf(c.Model) }

// Terms are what the provider must be told.
func (c *Call) Terms() wire.Terms {
	return wire.Terms{
		Model: c.target.Upstream, MaxOutput: c.MaxOutput, Uncapped: c.isUncapped, CapField: c.target.Provider.MaxTokensField,
	}
}

// Rates are the prices of the target that the call is at.
func (c *Call) Rates() *pricing.Rates { return c.target.Rates }

// Provider names the target that the call is at.
func (c *Call) Provider() string { return c.reservation.Provider }

// settlement prices a bill at the call's target.
func (c *Call) settlement(bill *wire.Bill) (ledger.Booking, error) {
	if bill.PromptCounted {
		bill.Parts[0].Usage.InputTokens += c.unseen
	}
	bill.ServiceTier = c.target.TierOf(bill.ServiceTier)
	return settlementOf(c.tenant, c.reservation.Call, c.target.Rates, bill)
}

// Settle books the call. why says, for an estimated bill, why there is no other.
func (c *Call) Settle(bill wire.Bill, why string) {
	booking, err := c.settlement(&bill)
	if err != nil {
		c.SettleLikely(wire.ImplausibleUsage)
		return
	}

	if bill.Estimated {
		booking.Reason = why
		for i := range booking.Sides {
			booking.Sides[i].Reason = why
		}
	} else if c.reservation.Likely != nil {
		c.service.averagesOf(c.tenant).learn(c.Model.Name, c.counted, &booking.Target.Usage)
	}
	c.end(booking, providerCount(c.ask.Target, &booking.Target.Usage))
}

// SettleLikely books what a call likely used, when the provider may have finished it unseen.
func (c *Call) SettleLikely(why string) {
	c.end(ledger.Booking{
		Call:    c.reservation.Call,
		Outcome: ledger.Outcome{Kind: ledger.Settle, Reason: why, ServiceTier: c.reservation.ServiceTier},
		Target:  c.likelyCharge(),
	}, c.lease.Took)
}

// likelyCharge is that of the present attempt.
func (c *Call) likelyCharge() ledger.Charge {
	reservation := c.reservation
	if reservation.Likely != nil {
		most := reservation.Estimate.Usage.OutputTokens
		usual := c.service.averagesOf(c.tenant).of(reservation.Model).likelyOutput(most)
		ranFor := c.Now().Sub(c.atWorkSince)
		writtenMeanwhile := min(int64(ranFor.Seconds()*wire.UnseenTokensPerSecond), most)

		reservation.Likely = new(*reservation.Likely)
		reservation.Likely.OutputTokens = max(usual, writtenMeanwhile)
	}
	return reservation.UnconfirmedCharge(c.target.Rates)
}

// Release ends a call that used nothing.
func (c *Call) Release(reason books.ReleaseReason) {
	outcome := ledger.Outcome{Kind: ledger.Release, Reason: string(reason)}
	c.end(ledger.Booking{Call: c.reservation.Call, Outcome: outcome}, providerCountOfUnused(reason))
}

// Waive ends a call that the provider had no room for. Not even its request stays counted.
func (c *Call) Waive() {
	if c.hasSpent() {
		c.Release(books.ProviderError)
		return
	}
	c.reservation.Attempts = c.log
	c.correctPacing(providerCountOfUnused(books.NotSent))
	c.waive()
}

// end books in the background, unless the caller's next call could be refused for want of the booking.
// The key is not checked again, because the provider has billed the call either way.
func (c *Call) end(booking ledger.Booking, providerCounted capacity.Amounts) {
	c.stopExtending()
	c.correctPacing(providerCounted)

	booking.Attempts = c.log
	if c.hasSpent() {
		// An earlier attempt is billed, whatever has become of the last.
		if booking.Kind == ledger.Release {
			booking.Outcome = ledger.Outcome{Kind: ledger.Settle}
			booking.Target.Requests = 1
		}
		addPart(&booking.Target, &c.spent)
	}

	noteUsed(c.span, &booking)
	if c.isUrgent {
		if _, err := c.tenant.Book(nil, booking); err == nil {
			return
		}
	}
	c.tenant.BookSoon(booking)
}
