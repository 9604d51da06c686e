package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

// request is a reserve, a consume or a batch that is being decided.
type request struct {
	*Admission
	apiKey      APIKey
	tenant      *books.Tenant
	callID      uuid.UUID
	at          time.Time
	ttl         time.Duration
	idempotency *counters.Idempotency
	// One of these is set.
	reserve *ReserveRequest
	used    *Used
	batch   *Batch

	// prompt is set when the call is there to be counted, and viaGateway when Weir is also to make it.
	prompt     *wire.Request
	viaGateway bool
	// storedItem says which credential has what the call goes on from.
	storedItem counters.StoredItem
	// carried is what the provider adds to the prompt from a stored response.
	carried int64
	// documents are those that the prompt names and does not bring.
	documents documents
	// withheld names the tools that have been taken out of the prompt.
	withheld []string
	// isUpload is set when the call is a file that Weir has received.
	isUpload bool
	// isBatchLine is set when it is sized as one line of a batch.
	isBatchLine bool
}

// newRequest takes the whole body for its idempotency key's sake.
func (s *Service) newRequest(apiKey APIKey, admission *Admission, ttl time.Duration, body any) *request {
	req := &request{
		Admission: admission, apiKey: apiKey, tenant: apiKey.tenant, ttl: ttl,
		idempotency: admission.idempotency(apiKey, body),
	}
	req.startAt(s.books.Now())
	return req
}

// startAt gives the call its time, which decides its periods, and the id that carries that time.
func (req *request) startAt(now time.Time) {
	req.at = now.Truncate(time.Millisecond)
	req.callID = books.NewCallID(req.at)
}

// outcome is a plan whose counters have been read.
type outcome struct {
	*holdPlan
	at       time.Time
	admitted bool
	// repeated is set when this is the outcome of an earlier request with the same idempotency key.
	repeated bool
	// withoutRedis is set for a call that was admitted with no hold, because Redis is down.
	withoutRedis bool
	// notDowngraded says why a refused call was not moved to its limit's cheaper model.
	notDowngraded skippedDowngrade
}

// admit decides a request and, if it is admitted, holds its estimate. A reserve that a limit with the action
// "downgrade" refuses is decided again as a call to that limit's cheaper model.
func (s *Service) admit(ctx context.Context, req *request) (*outcome, error) {
	asked, err := s.admitWithholdingTools(ctx, req, req.Model)
	if req.idempotency != nil && isAboutTheRequest(err) {
		// The rules may have changed since the first of two equal requests was admitted.
		earlier, recallErr := s.books.Counters.Recall(req.tenant.ID, req.idempotency)
		if recallErr == nil && earlier.Verdict == counters.Repeated {
			return s.conclude(ctx, req, nil, earlier)
		}
	}
	if errs.Is(err, errs.UnknownModel) && req.tenant.Model(req.Model) == nil {
		s.alerts.Unpriced(req.tenant.ID, req.Model)
	}
	if err != nil || asked.admitted || req.reserve == nil {
		return asked, err
	}

	limit := asked.findLimit(func(l *limitCheck) bool { return l.Action == domain.ActionDowngrade && l.Refuses() })
	if limit == nil {
		return asked, nil
	}
	downgraded, err := s.admitWithholdingTools(ctx, req, limit.DowngradeTo)
	if errs.Is(err, errs.ModelNotAllowed) || errs.Is(err, errs.ContextWindowExceeded) || errors.Is(err, errNoRoute) {
		// The caller did not ask for that model, so what stops the call is the limit.
		asked.notDowngraded = skippedDowngrade{limit: limit.Limit, why: whyNotDowngraded(limit.DowngradeTo, err)}
		return asked, nil
	}
	if err == nil && downgraded.admitted && !downgraded.repeated {
		s.metrics.downgrades.Inc()
	}
	return downgraded, err
}

func isAboutTheRequest(err error) bool {
	codes := [...]errs.Code{
		errs.UnknownModel, errs.ModelNotAllowed, errs.ContextWindowExceeded, errs.UnknownTeam, errs.InvalidRequest,
		errs.RunStopped,
	}
	return err != nil && slices.Contains(codes[:], errs.From(err).Code)
}

// admitAs decides the request as a call to one model. It plans the call under the tenant's rules, and asks Redis for
// the hold. If Redis knows of newer rules, it does both again.
func (s *Service) admitAs(ctx context.Context, req *request, model string) (*outcome, error) {
	countPrompt(req.tenant, req.prompt, model)

	var attempt holdAttempt
	makePlan := func(r *rules.Rules) (err error) {
		attempt.plan, err = s.newHoldPlan(r, req, model)
		return err
	}
	err := req.tenant.WithRedis(makePlan, func(view counters.View) error { return s.takeHold(view, req, &attempt) })

	switch {
	case errors.Is(err, errCannotLoad):
		return refuseUnread(attempt.plan, attempt.loadErr)
	case errors.Is(err, books.ErrTooManyTries):
		return nil, err
	case errors.Is(err, books.ErrRedisFailed):
		result, err := s.admitWithoutRedis(ctx, req, model, err)
		if err != nil || !result.admitted {
			// Redis may have taken the hold and lost the reply.
			req.tenant.Abandon(&attempt.plan.Reservation, req.ttl)
		}
		return result, err
	case err != nil:
		return nil, err
	}
	return s.conclude(ctx, req, attempt.plan, attempt.answer)
}

// holdAttempt is how far the asking for one hold has come.
type holdAttempt struct {
	plan   *holdPlan
	answer counters.Decision
	// loadErr is set once a counter could not be loaded from the ledger. Limits that allow an outage then pass unread.
	loadErr error
	// hasUnloaded is set once the counters that were in doubt have been sent to load again.
	hasUnloaded bool
}

var errCannotLoad = errors.New("a counter that must be read cannot be loaded")

// takeHold has Redis check every limit of the plan, and take the hold from all of them or from none.
func (s *Service) takeHold(view counters.View, req *request, attempt *holdAttempt) error {
	p := attempt.plan
	counterOf := func(check int) rules.Counter { return p.Limits[check].Counter }
	return books.Retry(func(int) error {
		answer, err := s.books.Counters.Reserve(view, req.holdRequest(attempt))
		if err == nil && answer.Verdict == counters.Refused && !attempt.hasUnloaded {
			if attempt.hasUnloaded, err = req.tenant.UnloadDoubtful(answer.Readings, counterOf); attempt.hasUnloaded {
				return books.ErrTryAgain
			}
		}
		// After the first few, every refit lowers the cap, so this comes to an end.
		for err == nil && answer.Verdict == counters.Refused && p.refit(answer) {
			answer, err = s.books.Counters.Reserve(view, req.holdRequest(attempt))
		}
		attempt.answer = answer

		if loading, ok := errors.AsType[*counters.LoadingError](err); ok {
			if attempt.loadErr != nil {
				return errCannotLoad
			}
			attempt.loadErr = req.tenant.Load(loading, counterOf)
			return books.ErrTryAgain
		}
		if err == nil && answer.Verdict == counters.Refused && p.passOverObserved(answer) {
			return books.ErrTryAgain
		}
		return err
	})
}

func (req *request) holdRequest(attempt *holdAttempt) *counters.ReserveRequest {
	p := attempt.plan
	if req.idempotency != nil {
		req.idempotency.Memo, _ = json.Marshal(p) // A plan is plain data.
	}

	checks := make([]counters.Check, len(p.Limits))
	for i := range p.Limits {
		checks[i] = p.Limits[i].redisCheck(attempt.loadErr != nil)
	}
	return &counters.ReserveRequest{
		CallID: req.callID, TTL: req.ttl, Checks: checks,
		Reservation: p.Reservation.Encode(), Idempotency: req.idempotency,
	}
}

// conclude reads Redis's answer. For a repeated request, the answer brings the first one's plan.
func (s *Service) conclude(ctx context.Context, req *request, p *holdPlan, answer counters.Decision) (*outcome, error) {
	switch answer.Verdict {
	case counters.Conflicting:
		return nil, errOtherRequest()
	case counters.Repeated:
		p = &holdPlan{}
		if err := json.Unmarshal(answer.Memo, p); err != nil {
			return nil, err
		}
	}
	p.setReadings(answer.Readings)

	result := &outcome{
		holdPlan: p, at: answer.At, admitted: answer.Verdict != counters.Refused, repeated: p.Reservation.ID != req.callID,
	}
	if result.admitted && !result.repeated && req.reserve != nil && ctx.Err() != nil {
		// The caller has left and will never have the id.
		req.tenant.Abandon(&p.Reservation, req.ttl)
		return nil, books.Unavailable(ctx.Err())
	}
	if result.admitted && slices.ContainsFunc(answer.Readings, func(r counters.Reading) bool { return r.Unread }) {
		s.metrics.unread.Inc()
	}
	return result, nil
}
