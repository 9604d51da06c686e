package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/spans"
	"github.com/weir/weir/internal/engine/targethealth"
	"github.com/weir/weir/internal/hosting"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

// This file makes one attempt at a call, and tells a failure that the call can move on from.

// failedAttempt is one that the provider failed before any of its reply reached the caller.
type failedAttempt struct {
	// tellCaller books the call, and answers with this failure. It is for a call that has nowhere else to go.
	tellCaller func() error
}

func targetOf(to engine.Destination) target {
	return target{provider: to.Provider, credential: to.Credential, upstream: to.Upstream}
}

// attempt sends the call to its destination, and passes the reply on.
// Unless it returns a failed attempt, the call has been booked, and the client has its answer or the error is that.
func (c *call) attempt(ctx context.Context) (*failedAttempt, error) {
	if err := c.callerCtx.Err(); err != nil {
		c.release(books.Cancelled)
		return nil, unanswered(err)
	}

	body := c.request.Body
	c.sentAt, c.result, c.worksUnseen = c.admitted.Now(), engine.AttemptResult{}, false
	c.meter = body.Meter(c.admitted.Reader())
	c.meter.PriceAt(c.admitted.Rates())
	if span := spans.From(ctx); span != nil {
		span.SentTo(c.admitted.Destination().Provider)
		c.meter.WantIdentity()
	}
	if c.admitted.Model.HasSeveralCredentials() {
		// A later call that brings this reply's encrypted reasoning must find the same credential.
		c.meter.StoreEncrypted()
	}
	if len(c.admitted.Model.Targets) == 1 {
		// A keep-alive may begin the answer before the provider does.
		c.client.ServedBy(c.admitted.Provider())
	}

	c.admitted.BeginAttempt(c.meter.Thinks())
	canMove := c.admitted.CanMove()
	if canMove {
		var hangUp context.CancelCauseFunc
		ctx, hangUp = context.WithCancelCause(ctx)
		defer hangUp(nil)
		c.stopWatchingSilence = watchSilence(c.admitted.Silence(), hangUp)
		defer c.stopWatchingSilence()
	}

	reply, err := c.send(ctx, targetOf(c.admitted.Destination()), &c.request, body.Rewrite(c.admitted.Terms()))
	if err != nil {
		c.result.Failure = failureOf(err)
		c.worksUnseen = errors.Is(err, errHungUp) && !c.admitted.IsAtDeadEnd()
		return c.failOr(func() error {
			c.bookUnanswered(err)
			return unsent(err)
		})
	}
	defer reply.close()
	c.result.Status = reply.StatusCode
	c.admitted.Heard(reply.protocol.RateLimits(reply.Header), time.Since(reply.sentAt))

	if reply.StatusCode/100 != 2 {
		return c.passRejection(reply)
	}

	if !canMove {
		c.commit()
	}
	if c.meter.TakesRaw() && !reply.hasType(eventStream) && !reply.hasType("application/json") {
		return c.passRaw(reply)
	}
	if reply.hasType(eventStream) || body.Stream && !reply.hasType("application/json") {
		return c.passStream(reply)
	}
	return c.passReply(reply)
}

// failOr returns a failed attempt if the provider is at fault and the call may move. Otherwise it tells the caller.
func (c *call) failOr(tellCaller func() error) (*failedAttempt, error) {
	if c.result.Failure == wire.CallAtFault || c.isCommitted || c.callerCtx.Err() != nil {
		return nil, tellCaller()
	}
	return &failedAttempt{tellCaller: tellCaller}, nil
}

// failureOf says whose fault it is that a request could not be sent, or its reply not be read.
func failureOf(err error) wire.Failure {
	switch {
	case err == nil, errors.Is(err, context.Canceled), errs.Is(err, errs.InvalidRequest):
		return wire.CallAtFault
	case errors.Is(err, hosting.ErrCredentialRefused):
		return wire.BadKey
	case errors.Is(err, context.DeadlineExceeded):
		return wire.TimedOut
	default:
		return wire.ConnectionFailed
	}
}

// unsent is what the caller is told when the last attempt got no reply.
func unsent(cause error) error {
	switch {
	case errs.Is(cause, errs.InvalidRequest):
		return cause
	case errors.Is(cause, hosting.ErrCredentialRefused):
		return refusedCredential(cause)
	default:
		return unanswered(cause)
	}
}

func refusedCredential(cause error) error {
	return errs.New(errs.ProviderError, credentialRefused+" The operator has been told.").Because(cause)
}

// passRejection deals with a reply that is no success.
func (c *call) passRejection(reply *exchange) (*failedAttempt, error) {
	body, readErr := reply.readAll()
	c.meter.Body(body)
	c.result.Failure, c.result.Wait = reply.classify(body)

	return c.failOr(func() error {
		if c.meter.Confirmed() {
			// The provider charges for it all the same.
			c.settle(endedNormally)
		} else {
			c.release(books.ProviderError)
		}

		switch failure := c.result.Failure; {
		case failure == wire.BadKey || failure == wire.Forbidden:
			return refusedCredential(reply.asError())
		case readErr != nil || reply.StatusCode < http.StatusBadRequest:
			return unanswered(errors.Join(reply.asError(), readErr))
		case reply.StatusCode == http.StatusTooManyRequests && failure == wire.CallAtFault:
			// The call is larger than the provider's limit, and always will be.
			reply.Header.Set("X-Should-Retry", "false")
		}
		c.client.ServedBy(c.admitted.Provider())
		c.passWhole(reply, body)
		return nil
	})
}

// read reads a successful reply. It notes when that begins, and whether it breaks off.
func (c *call) read(reply *exchange, into []byte) (int, error) {
	n, err := reply.Read(into)
	if n > 0 && !c.result.IsServed {
		c.result.IsServed = true
		c.admitted.ReplyBegan()
		if c.stopWatchingSilence != nil {
			c.stopWatchingSilence()
		}
	}
	if err != nil && !errors.Is(err, io.EOF) && c.callerCtx.Err() == nil {
		c.noteFailure(failureOf(err))
	}
	return n, err
}

// noteErrorWithin takes a successful reply, or an event, that the meter has just read.
func (c *call) noteErrorWithin(data []byte) {
	if c.meter.Failed() {
		c.noteFailure(c.request.Body.Route.Protocol.Classify(http.StatusOK, data))
	}
}

// noteFailure keeps the attempt's first failure.
func (c *call) noteFailure(failure wire.Failure) {
	if c.result.Failure == wire.CallAtFault {
		c.result.Failure = failure
	}
}

// commit ties the call to the present attempt, whose reply is to be passed on. The request then needs no more memory.
func (c *call) commit() {
	if c.isCommitted {
		return
	}
	c.isCommitted = true
	c.request.Body.Forget()
	c.client.KeepAtMost(max(c.client.Held()-c.requestBytes, 0))
	c.requestBytes = 0

	c.client.ServedBy(c.admitted.Provider())
	if c.result.Failure == wire.CallAtFault {
		c.admitted.StayHere()
	}
}

// awaitMemory waits until the call may hold so many bytes of its reply.
func (c *call) awaitMemory(reply *exchange, bytes int64) error {
	return c.client.Await(reply.ctx, c.requestBytes+bytes)
}

// watchSilence hangs up on an attempt once its silence is too long, unless it has been stopped by then.
func watchSilence(silence *targethealth.Silence, hangUp context.CancelCauseFunc) (stop func()) {
	const lookEvery = time.Second
	var (
		mu      sync.Mutex
		timer   *time.Timer
		stopped bool
	)
	mu.Lock()
	defer mu.Unlock()

	timer = time.AfterFunc(lookEvery, func() {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case stopped:
		case silence.IsTooLong(time.Since(silence.Attempt.SentAt)):
			hangUp(context.DeadlineExceeded)
		default:
			timer.Reset(lookEvery)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}
