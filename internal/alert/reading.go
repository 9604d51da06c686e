package alert

import (
	"context"
	"math/bits"
	"time"

	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/internal/notify"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/rules"
)

// Activity is somebody's calls in one minute. With no Model, it stands for calls to any.
type Activity struct {
	rules.Caller
	Model string
	At    time.Time
}

// Head is where a tenant's ledger and policy stand.
type Head struct{ TenantID, LastEntry, PolicyVersion int64 }

// Reader reads each counter with thresholds that the activities count in, once, and no earlier than the head.
type Reader func(context.Context, Head, []Activity) ([]Reading, error)

// Reading is one counter of a limit that has thresholds.
type Reading struct {
	TenantID int64
	Limit    *rules.Limit
	Shape    policy.Shape
	// Subject is written as a scope. User is whom it belongs to, if it is a user or a user's key.
	Subject, User string
	// Amount includes grants.
	Amount, Used int64
	// Period is that of a calendar limit, and for a rate limit the day. It is zero for a total one.
	Period calendar.Period
	At     time.Time
	// Refused is set when usage alone has just kept a call from fitting.
	Refused bool
}

// Personal reports whether it is one of the many counters of a tier's limit, or of one for each user, key or run.
func (r *Reading) Personal() bool {
	return r.Limit.Subject == "" && r.Shape.Kind != policy.ScopeTenant && r.Shape.Kind != policy.ScopeTeam
}

// Reached reports whether usage is at a percentage of the amount, exactly.
func (r *Reading) Reached(percent int32) bool {
	usedHigh, usedLow := bits.Mul64(uint64(max(r.Used, 0)), 100)
	markHigh, markLow := bits.Mul64(uint64(r.Amount), uint64(percent))
	return r.Amount > 0 && (usedHigh > markHigh || usedHigh == markHigh && usedLow >= markLow)
}

func (r *Reading) candidate(kind Type, percent int32) candidate {
	c := candidate{
		key:      keyOf(r.TenantID, kind, r.Limit.Name, r.Shape.Meter, r.Subject, r.Period.Start.Unix(), r.Period.End.Unix(), percent, r.Amount),
		tenantID: r.TenantID, kind: kind, at: r.At, ends: r.Period.End, route: route{channels: r.Limit.Channels, personal: r.Personal(), user: r.User},
	}
	if r.Shape.Kind == policy.ScopeRun && c.ends.IsZero() {
		// Runs are many, and their counters are forgotten long before their alerts.
		c.ends = r.At
	}
	return c
}

// Record fires an alert for each threshold that a reading has reached, unless it has fired. It says how many were new.
func (s *Service) Record(ctx context.Context, readings []Reading) (int, error) {
	return s.record(ctx, s.crossings(readings))
}

func (s *Service) crossings(readings []Reading) (candidates []candidate) {
	for i := range readings {
		r := &readings[i]
		for _, percent := range r.Limit.AlertAt {
			if r.Reached(percent) || r.Refused && percent == 100 {
				c := r.candidate(Threshold, percent)
				c.write = func(ctx context.Context, t *tenant) (Data, notify.Message, bool) {
					data := r.data()
					data.Threshold, data.Refused = percent, !r.Reached(percent)
					return data, s.thresholdMessage(ctx, t, r, percent), true
				}
				candidates = append(candidates, c)
			}
		}
	}
	return candidates
}

func (r *Reading) data() Data {
	meter := r.Shape.Meter
	data := Data{Limit: r.Limit.Name, Subject: r.Subject, Meter: meter, Amount: meter.Decimal(r.Amount), Used: meter.Decimal(r.Used)}
	if r.Shape.Window == policy.WindowCalendar {
		data.ResetsAt = new(r.Period.End.UTC())
	}
	return data
}
