package gateway

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/capacity"
	"github.com/weir/weir/internal/engine/spans"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/internal/wire/shorten"
)

// This file follows one call in the order that it runs: reserve, send, pass the reply on, and book.

const (
	// lingering is how long a call that is not a stream goes on after its caller has left. The provider
	// bills it all the same, and only its reply says how much.
	lingering = 8 * time.Second
	// endedNormally is the reason for a call that ran to its end. If its bill is an estimate, it lacked only its usage.
	endedNormally = wire.NoUsage
)

// call is one admitted call.
type call struct {
	*Gateway
	// callerCtx ends when the caller leaves.
	callerCtx context.Context
	client    Client
	request   Request
	admitted  *engine.Call
	booked    bool
	// isDetached is set once Postgres has the hold of a call that goes on in the background.
	isDetached bool
	// isCommitted is set once the call can no longer move. Until then it keeps its request, of requestBytes.
	isCommitted  bool
	requestBytes int64

	// The rest is about the present attempt, which began at sentAt.
	meter  *wire.Meter
	sentAt time.Time
	result engine.AttemptResult
	// worksUnseen is set when the attempt has failed after the provider took it on, so that it is billed all the same.
	worksUnseen bool
	// stopWatchingSilence is nil unless the call could leave the attempt before the provider's time-out.
	stopWatchingSilence func()
}

// Serve makes one call and answers its client. An error is still to be told to the caller, unless Refuse returned it.
func (g *Gateway) Serve(ctx context.Context, request Request, client Client) (err error) {
	ctx, span := g.Tracer.StartCall(ctx, request.Header, spans.OperationOf(&request.Body.Route))
	defer func() { span.End(err) }()
	span.ForTenant(request.Key.TenantName())
	span.Streams(request.Body.Stream)
	return g.serve(ctx, request, client)
}

func (g *Gateway) serve(ctx context.Context, request Request, client Client) error {
	if request.Body.Route.Free {
		return g.serveFree(ctx, request, client)
	}

	// Step 1: reserve. The engine estimates the call, fits its cap, holds its cost and finds a target with room.
	decision, admitted, err := g.Engine.ReserveCall(ctx, request.Key, request.Admission, request.Body)
	if need, ok := errors.AsType[*shorten.Need](err); ok {
		request.Body = g.shorten(ctx, request, need, client)
		return g.serve(ctx, request, client)
	}
	if errors.Is(err, engine.ErrUncounted) {
		request.Body.CountedDocuments = new(g.countDocuments(ctx, &request))
		return g.serve(ctx, request, client)
	}
	if err != nil {
		return err
	}
	if decision.Refusal != nil {
		return client.Refuse(decision)
	}

	client.Admit(decision, admitted.Withheld)
	request.Body = admitted.Request
	c := &call{Gateway: g, callerCtx: ctx, client: HideCosts(request.Key, client), request: request, admitted: admitted}
	c.requestBytes = client.Held()
	// After a panic, this books an estimate. Otherwise the call has been booked by then.
	defer c.settleLikely(wire.NoUsage)
	return c.run(ctx)
}

func (c *call) run(ctx context.Context) error {
	if c.request.Body.Stream {
		c.client.StartKeepAlives()
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(context.WithoutCancel(c.callerCtx))
		defer cancel()
		stopWatching := context.AfterFunc(c.callerCtx, func() { time.AfterFunc(lingering, cancel) })
		defer stopWatching()
	}

	for {
		// Steps 2 and 3: send, and pass the reply on through the meter. They are in attempt.go, and end in step 4 below.
		failed, err := c.attempt(ctx)
		if failed == nil {
			return err
		}

		// The provider has failed, and the caller has seen nothing of it. So the call can move.
		c.admitted.EndAttempt(c.result)
		if err := c.admitted.Move(c.callerCtx, c.leftover()); err != nil {
			return c.giveUp(failed, err)
		}
	}
}

// leftover is what the provider will bill for the failed attempt.
func (c *call) leftover() engine.Leftover {
	switch {
	case c.meter.Confirmed() && !c.meter.Doubted():
		return engine.Leftover{Bill: new(c.meter.Bill())}
	case c.worksUnseen && c.request.Body.Stream:
		c.countUnseenOutput()
		return engine.Leftover{Bill: new(c.meter.Bill())}
	default:
		return engine.Leftover{IsLikely: c.worksUnseen}
	}
}

// giveUp ends a call that cannot move on from a failed attempt. noRoom says why it cannot.
func (c *call) giveUp(failed *failedAttempt, noRoom error) error {
	if errors.Is(noRoom, engine.ErrNoMoreAttempts) {
		noRoom = nil
	}
	failure := c.result.Failure
	isTooMany := failure == wire.Throttled || failure == wire.OutOfMoney && c.result.Status == http.StatusTooManyRequests
	roomComesLater := noRoom != nil && errs.From(noRoom).Wait > 0
	if c.meter.Confirmed() || c.worksUnseen || !isTooMany && !roomComesLater {
		return failed.tellCaller()
	}

	c.waive()
	return errs.First(noRoom, capacity.OverCapacity(c.admitted.Model.Name, max(c.result.Wait, time.Second)))
}

// Step 4: book. The first of settle, settleLikely, release and waive to be called is the one that counts.

// bookUnanswered is for a call whose provider never sent its headers.
func (c *call) bookUnanswered(cause error) {
	switch {
	case c.worksUnseen:
		c.settleUnseen(wire.NoAnswer)
	case errors.Is(cause, context.DeadlineExceeded):
		c.release(books.Timeout)
	case errors.Is(cause, context.Canceled):
		c.settleUnseen(wire.CallerLeft)
	default:
		c.release(books.ProviderError)
	}
}

// settleUnseen books a call that Weir has hung up on. A provider then stops a stream, but finishes any other reply.
func (c *call) settleUnseen(why string) {
	if c.request.Body.Stream {
		c.settle(why)
	} else {
		c.settleLikely(why)
	}
}

// settle books what the meter has seen. why is the reason for an estimate, in case the provider has not confirmed it.
func (c *call) settle(why string) {
	if !c.isLeftToBook() {
		return
	}
	if why != endedNormally {
		c.countUnseenOutput()
	}

	meter := c.meter
	makesImages := c.request.Body.Route.Output == pricing.Images
	switch {
	case meter.Doubted():
		why = wire.ImplausibleUsage
	case meter.Confirmed():
		why = endedNormally
	case !meter.HasOutput() && (meter.Failed() || why == wire.StreamBroke):
		c.release(books.ProviderError)
		return
	case makesImages && c.admitted.Rates().PricesOutput():
		c.settleLikely(why)
		return
	}

	bill := meter.Bill()
	if makesImages && !meter.Confirmed() && why == endedNormally {
		// A model that is priced by the image reports no tokens.
		bill.Estimated = false
		bill.Parts[0].Usage.InputTokens = 0
	}

	if bill.Estimated {
		c.markBooked("estimated")
	} else {
		c.markBooked("settled")
	}
	c.admitted.Settle(bill, why)
}

// countUnseenOutput tells the meter how long the provider has been at work.
func (c *call) countUnseenOutput() {
	c.meter.RanFor(c.admitted.Now().Sub(c.sentAt), c.admitted.MaxOutput*c.request.Body.Choices)
}

// settleLikely books what the call likely used, when the provider may have finished it unseen.
func (c *call) settleLikely(why string) {
	if c.isLeftToBook() {
		c.markBooked("estimated")
		c.admitted.SettleLikely(why)
	}
}

// release is for a call that used nothing but its request.
func (c *call) release(reason books.ReleaseReason) {
	if c.isLeftToBook() {
		c.markBooked("released")
		c.admitted.Release(reason)
	}
}

// waive is for a call that the provider had no room for. Not even its request stays counted.
func (c *call) waive() {
	if !c.booked {
		c.markBooked("released")
		c.admitted.Waive()
	}
}

func (c *call) markBooked(outcome string) {
	c.booked = true
	span := spans.From(c.callerCtx)
	span.Answered(c.result.Status, c.result.Failure)
	span.Replied(c.meter)
	c.admitted.EndAttempt(c.result)
	c.calls.WithLabelValues(c.admitted.Provider(), outcome).Inc()
}
