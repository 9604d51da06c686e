package engine

import (
	"time"

	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/limitstatus"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

// holdPlan is a request worked out under one version of the rules: what to hold, and against which limits.
//
// With the counters' readings it makes the whole answer, so Redis remembers its exported fields under an idempotency
// key. Nodes of other versions may read that, so their JSON names must not change.
type holdPlan struct {
	Reservation books.Reservation `json:"Ticket"`
	Limits      []limitCheck      `json:"Gauges"`
	TTL         time.Duration
	Features    map[string]bool
	Batch       bool

	model *rules.Model
	// targets are those that may serve the call, the best first.
	targets  []*rules.Target
	estimate estimate
	sides    []sideHold
	// maxOutput is the cap on each of the call's choices, and refits counts the refusals that it has been fitted to.
	maxOutput int64
	refits    int
}

// noModel prices a consume that names none.
var noModel = &rules.Model{Rates: &pricing.Rates{}}

// newHoldPlan prices the request as a call to the named model, and lists the limits that it must fit.
func (s *Service) newHoldPlan(r *rules.Rules, req *request, modelName string) (*holdPlan, error) {
	if req.batch != nil {
		return req.batch.plan(r)
	}
	key, err := s.findKey(r, req.apiKey)
	if err != nil {
		return nil, err
	}
	caller, err := req.identify(r, key)
	if err != nil {
		return nil, err
	}
	model, targets, err := req.checkedModel(r, caller, modelName)
	if err != nil {
		return nil, err
	}

	tier := r.Tier(caller.Tier)
	estimate, err := req.estimate(r, model, targets, tier)
	if err != nil {
		return nil, err
	}
	charge, err := estimate.price(estimate.cap.wanted)
	if err == nil && modelName != req.Model {
		err = req.checkDowngrade(r, model, tier, estimate)
	}
	if err != nil {
		return nil, err
	}
	sides, err := req.sideHolds(r, caller, model, estimate.worstTerms())
	if err != nil {
		return nil, err
	}

	p := &holdPlan{
		TTL: req.ttl, Features: r.Features(caller.Tier), Batch: key.IsBatch() || req.Priority == domain.PriorityBatch,
		model: model, targets: targets, estimate: estimate, sides: sides, maxOutput: estimate.cap.wanted,
		Reservation: books.Reservation{
			Call: books.NewCall(req.callID, req.at, caller, model), Estimate: charge,
			Private: req.reserve == nil, HoldsSides: len(sides) > 0,
		},
	}
	if len(targets) > 0 {
		p.Reservation.Provider, p.Reservation.PriceID = targets[0].Provider.Name, targets[0].PriceID
	}
	p.Reservation.Terms = estimate.terms
	p.Reservation.Metered = req.viaGateway || req.isUpload
	p.Reservation.Lasting = req.viaGateway && req.prompt.InBackground
	if req.idempotency != nil {
		p.Reservation.IdempotencyKey = req.idempotency.Key
	}
	if req.viaGateway && req.prompt.Route.TakesCap() {
		p.Reservation.Likely = req.likelyUsage(p, s.averagesOf(req.tenant))
		p.Reservation.ServiceTier = estimate.serviceTier
	}

	p.listLimits(r, sides)
	if req.documents.hasUnmeasured && req.documents.mayBeCounted && p.anyLimit((*limitCheck).boundsPrompt) {
		return nil, errs.New(errs.InvalidRequest, "The call's documents have not been counted.").Because(ErrUncounted)
	}
	p.fitFirst()
	return p, nil
}

// identify takes a gateway call's user from its body, unless a header or the key names one.
func (req *request) identify(r *rules.Rules, key *rules.Key) (domain.Caller, error) {
	claim, err := req.claim()
	if err != nil {
		return claim, err
	}
	if req.viaGateway && claim.User == "" {
		claim.User = r.UserInBody(key, req.prompt.User)
		if err := errs.CheckName("user", claim.User); err != nil {
			return claim, err
		}
	}

	caller, err := r.Identify(key, claim)
	if err != nil {
		return caller, err
	}
	return caller, r.MayBegin(caller, claim, req.at)
}

// checkedModel finds the model and its targets. It checks that the caller may use it, and that the gateway can send it
// the call.
func (req *request) checkedModel(
	r *rules.Rules, caller domain.Caller, name string,
) (model *rules.Model, targets []*rules.Target, err error) {
	model = noModel
	if name != "" {
		if model, err = allowedModel(r, caller, name); err != nil {
			return nil, nil, err
		}
	}
	if targets, err = req.targetsOf(model); err != nil || !req.viaGateway {
		return model, targets, err
	}

	err = checkOtherModels(r, caller, req.prompt)
	// A call is not shortened for a model that it is downgraded to.
	if err == nil && name == req.Model {
		err = req.checkNeedsShortening(r, model, r.Tier(caller.Tier))
	}
	return model, targets, err
}

func allowedModel(r *rules.Rules, caller domain.Caller, name string) (*rules.Model, error) {
	model, err := r.Model(name)
	if err != nil {
		return nil, err
	}
	return model, r.CheckModel(caller, model)
}

// checkOtherModels checks that the caller may use the advisors and fallbacks that a call names.
func checkOtherModels(r *rules.Rules, caller domain.Caller, prompt *wire.Request) error {
	for _, other := range prompt.OtherModels {
		if _, err := allowedModel(r, caller, other); err != nil {
			return err
		}
	}
	return nil
}

// limitCheck is one limit that a call must fit.
type limitCheck struct {
	limitstatus.State

	// sideNeed is the part of Need that is for side calls, and sideTool a tool that makes them.
	sideNeed int64
	sideTool string
	// spare is what must stay free beside Need, so that a large cap takes no more than its share.
	spare int64
	// isBatchShare is set when Capacity is only the share of it that batch calls have.
	isBatchShare bool
	// isObservedRate is set for a rate limit that only observes. It is checked as if it blocked, and isPassedOver is
	// set once it has refused the call, which is then sent again past it.
	isObservedRate, isPassedOver bool
}

// listLimits fills in the limits that the call, with its side calls, takes something from.
func (p *holdPlan) listLimits(r *rules.Rules, sides []sideHold) {
	call := &p.Reservation.Call
	models := append(make([]string, 0, 2), call.Model)
	for i := range sides {
		models = append(models, sides[i].model)
	}

	limits := r.Limits(call.Caller, models...)
	p.Limits = make([]limitCheck, 0, len(limits))
	for _, limit := range limits {
		kind := r.CounterKind(limit)
		countsMain := kind.Models.Match(call.Model)
		forSides, sideTool := sideNeed(kind, sides, countsMain)
		need := forSides
		if countsMain {
			need = money.Sum(need, kind.Measure(&p.Reservation.Estimate))
		}
		if need == 0 {
			continue
		}

		p.Limits = append(p.Limits, limitCheck{
			State:    limitstatus.NewState(r, limit, call.Caller, call.At),
			sideNeed: forSides, sideTool: sideTool, isObservedRate: r.IsObservedRate(limit),
		})
		check := &p.Limits[len(p.Limits)-1]
		check.Need = need
		check.Binding = limit.Binds(call.Model)
		check.CountsOutput = countsMain && p.countsOutput(kind.Meter)
		if p.Batch {
			share := r.BatchCapacity(limit, check.Capacity)
			check.isBatchShare = share < check.Capacity
			check.Capacity = share
		}
	}
}

func (p *holdPlan) countsOutput(meter domain.Meter) bool {
	if meter == domain.MeterCost {
		return p.estimate.pricesOutput()
	}
	return meter == domain.MeterTokens || meter == domain.MeterOutputTokens
}

// redisCheck is what Redis is asked. With mayPassUnread, a limit that allows an outage need not have its counter.
func (l *limitCheck) redisCheck(mayPassUnread bool) counters.Check {
	check := l.Check()
	check.Most -= l.spare
	check.Binding = l.Binding || l.isObservedRate && !l.isPassedOver
	check.PassOver = l.isPassedOver
	check.Optional = mayPassUnread && !l.deniesUnread() && !l.NeverFits()
	return check
}

// needOf is what the call takes if it comes to a charge.
func (l *limitCheck) needOf(charge *ledger.Charge) int64 {
	return money.Sum(l.Counter.Kind.Measure(charge), l.sideNeed)
}

// findLimit returns the first that matches, or nil. It spares the copy of each limit, which shows in profiles.
func (p *holdPlan) findLimit(matches func(*limitCheck) bool) *limitCheck {
	for i := range p.Limits {
		if matches(&p.Limits[i]) {
			return &p.Limits[i]
		}
	}
	return nil
}

func (p *holdPlan) anyLimit(matches func(*limitCheck) bool) bool { return p.findLimit(matches) != nil }

func (p *holdPlan) setReadings(readings []counters.Reading) {
	for i := range readings {
		if !p.Limits[i].isPassedOver {
			p.Limits[i].Reading = readings[i]
		}
	}
}

// passOverObserved reports whether a refusal came from observed limits alone. If so, the plan is ready to be sent
// again, past them.
func (p *holdPlan) passOverObserved(refusal counters.Decision) bool {
	p.setReadings(refusal.Readings)
	if p.anyLimit((*limitCheck).Refuses) {
		return false
	}
	for i := range p.Limits {
		limit := &p.Limits[i]
		limit.isPassedOver = limit.isObservedRate && !limit.Passed()
	}
	return true
}
