package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/limitstatus"
	"github.com/weir/weir/internal/engine/spans"
	"github.com/weir/weir/internal/platform/trace"
)

// Decision is the answer to a reserve or a consume.
// A consume's receipt stores it as JSON, so its names must not change.
type Decision struct {
	// Refusal is nil when the call is admitted.
	Refusal *limitstatus.Refusal
	// Requests and Tokens are the tightest limits of those kinds, if any applies.
	Requests, Tokens *Headroom

	// The rest is set only for an admitted call. Estimate is what is held or, for a consume, what was booked.
	ID              string
	Model           string
	MaxOutputTokens int64
	// LoweredCap is the cap on each choice if it was lowered to fit a limit, and otherwise 0.
	LoweredCap int64
	ExpiresAt  time.Time
	Estimate   limitstatus.Estimate
	// Credential is the one whose capacity was taken, if the model has a provider.
	Credential string
	Notices    []limitstatus.Notice
	Features   map[string]bool
}

// Headroom is what a limit has left, for the rate limit headers.
type Headroom struct {
	Capacity, Remaining int64
	// Amount is what the limit allows in each Window, which is 0 if it has none.
	Amount int64
	Window time.Duration
	// Reset is the time until it is whole again or, for the limit that refused, until a retry fits.
	Reset time.Duration
}

// decide turns an outcome into its answer, and records what was refused or would have been.
func (s *Service) decide(ctx context.Context, t *books.Tenant, result *outcome) *Decision {
	zone := t.Settings().Calendar.Zone
	refusal := result.refusal(zone)
	decision := &Decision{
		Refusal:  refusal,
		Requests: result.tightest(refusal, domain.MeterRequests),
		Tokens:   result.tightest(refusal, domain.MeterTokens, domain.MeterInputTokens, domain.MeterOutputTokens),
	}
	if caller, isNear := result.nearCaller(); isNear {
		s.limits.MarkNear(t.ID, caller)
	}
	for i := range result.Limits {
		s.limits.NoteMet(t.ID, &result.Limits[i].State)
	}

	span := spans.From(ctx)
	if !result.admitted {
		if refusal.Limit == result.notDowngraded.limit {
			refusal.Message += " " + result.notDowngraded.why
		}
		span.For(&result.Reservation.Call)
		span.Refused(refusal.Code, refusal.Limit)
		s.recordRefusal(ctx, t, result, refusal)
		s.metrics.decisions.WithLabelValues(string(refusal.Code)).Inc()
		if refusal.NeedsTopUp {
			s.metrics.outOfCredit.Inc()
		}
		return decision
	}

	reservation := &result.Reservation
	span.Admitted(&reservation.Call)
	s.metrics.admitted.Inc()
	if reservation.LoweredBy != "" {
		s.metrics.lowered.Inc()
	}
	decision.Model = reservation.Model
	decision.MaxOutputTokens = reservation.Estimate.Usage.OutputTokens
	decision.LoweredCap = reservation.LoweredCap
	decision.ExpiresAt = result.at.Add(result.TTL).UTC()
	decision.Estimate = limitstatus.EstimateOf(reservation)
	decision.Features = result.Features
	decision.Notices = []limitstatus.Notice{}

	for i := range result.Limits {
		limit := &result.Limits[i]
		if !result.repeated && result.wouldRefuse(limit) {
			s.recordRefusal(ctx, t, result, limit.Refusal(result.at, zone))
		}
		// A reserve only holds what it needs, whereas a consume books it.
		var booking int64
		if reservation.Private {
			booking = limit.Need
		}
		decision.Notices = limit.AppendNotice(decision.Notices, booking, result.at, zone)
	}
	return decision
}

// refusal is that of the limit with the longest wait, or nil if the call was admitted.
func (o *outcome) refusal(zone *time.Location) (longest *limitstatus.Refusal) {
	if o.admitted {
		return nil
	}
	for i := range o.Limits {
		if !o.Limits[i].Refuses() {
			continue
		}
		if refusal := o.Limits[i].Refusal(o.at, zone); longest == nil || refusal.Outlasts(longest) {
			longest = refusal
		}
	}
	return longest
}

// wouldRefuse reports whether an observed limit would have refused the call, had it been enforced.
func (o *outcome) wouldRefuse(limit *limitCheck) bool {
	if limit.Passed() || limit.Action != domain.ActionObserve {
		return false
	}
	// The counter's holds may be those of a larger, enforced limit. This one would have kept them smaller.
	mayBeLowered := limit.CountsOutput && o.estimate.cap.floor < o.estimate.cap.wanted
	return !mayBeLowered || !limit.Quota || !limit.FitsButForHolds()
}

// recordRefusal completes a refusal and logs it. The refusal of a call that was admitted is an observed one.
func (s *Service) recordRefusal(ctx context.Context, t *books.Tenant, result *outcome, refusal *limitstatus.Refusal) {
	refusal.At = result.at
	refusal.TraceID = trace.ID(ctx)
	refusal.Observed = result.admitted
	refusal.Caller = result.Reservation.Caller
	refusal.Model = result.Reservation.Model
	s.refusals.Record(t.ID, refusal.Refusal)
}

// taken is what the call has taken from a limit.
func (o *outcome) taken(limit *limitCheck) int64 {
	if o.admitted {
		return limit.Need
	}
	return 0
}

// tightest is the limit on any of the meters that refused the call, or else the one with least left.
func (o *outcome) tightest(refusal *limitstatus.Refusal, meters ...domain.Meter) *Headroom {
	var best *limitCheck
	hasRefused := false
	for i := 0; i < len(o.Limits) && !hasRefused; i++ {
		limit := &o.Limits[i]
		if !limit.Binding || limit.Reading.Unread || !slices.Contains(meters, limit.Kind.Meter) {
			continue
		}
		hasRefused = refusal != nil && refusal.Limit == limit.Limit && refusal.Subject == limit.Subject
		if hasRefused || best == nil || limit.Remaining(o.taken(limit)) < best.Remaining(o.taken(best)) {
			best = limit
		}
	}
	if best == nil {
		return nil
	}

	taken := o.taken(best)
	room := &Headroom{Capacity: best.Capacity, Remaining: best.Remaining(taken), Amount: best.Capacity, Window: best.Span}
	if best.Kind.Window == domain.WindowBucket {
		room.Amount = best.Amount
	}
	if hasRefused && refusal.Wait > 0 {
		room.Reset = refusal.Wait
	} else if resetsAt := best.ResetsAt(o.at, taken); resetsAt.After(o.at) {
		room.Reset = resetsAt.Sub(o.at)
	}
	return room
}

// nearCaller returns the caller, if their team, user, key or a tag may have a nearly full quota once the open calls are
// booked. Of their tags it has only those that may.
func (o *outcome) nearCaller() (caller domain.Caller, isNear bool) {
	var userIsNear bool
	var nearTags domain.Tags
	for i := range o.Limits {
		limit := &o.Limits[i]
		scope := limit.Kind.Scope
		if !limit.Quota || scope == domain.ScopeTenant || scope == domain.ScopeRun {
			continue
		}
		mayBeBooked := money.Sum(limit.Reading.Held, o.taken(limit))
		if limit.Percent(mayBeBooked) >= limitstatus.NearPercent {
			isNear = true
			userIsNear = userIsNear || scope == domain.ScopeUser
			if tag, isTag := scope.Tag(); isTag {
				nearTags = nearTags.With(tag, o.Reservation.Tags.Value(tag))
			}
		}
	}

	caller = o.Reservation.Caller
	caller.Tags = nearTags
	if !o.admitted && !userIsNear {
		// Refused calls can bring any number of new names.
		caller.User = ""
	}
	return caller, isNear
}
