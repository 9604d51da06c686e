package engine

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/limitstatus"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/engine/stored"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

// This file decides a batch. Its lines are read twice, and none is kept: Add takes each in, Reserve holds them all, and
// Terms then says how each must be sent.

const (
	// BatchTier is the service tier that a batch is held and booked in.
	BatchTier = "batch"
	// MaxBatchModels bounds the models of one batch, with those that its tools call.
	MaxBatchModels = 100
)

// capSteps are the caps that lines without one of their own may get, the largest first. The first leaves them all that
// they want. The last is the floor, and the only one at which a batch may take more than half of what a quota has left.
var capSteps = [...]int64{math.MaxInt64, 16 * usualCap, 8 * usualCap, 4 * usualCap, 2 * usualCap, usualCap}

var outputMeters = []domain.Meter{domain.MeterCost, domain.MeterTokens, domain.MeterOutputTokens}

// Batch is one that is being decided. One goroutine uses it.
type Batch struct {
	// Destination is where it goes. If it is not given, the first line's model chooses it.
	Destination Destination
	Lines       int64

	service *Service
	req     *request
	caller  domain.Caller
	// route is that of the batch itself, which a provider must take.
	route *wire.Route

	// terms are those of its first line, so that it is booked as it was held.
	terms  pricing.Terms
	models []batchModel
	// hasOpenCaps is set once a line's cap is Weir's to choose, and step is the place of that choice in capSteps.
	hasOpenCaps bool
	step        int
	// sentAsItIs is cleared by a line that must be rewritten whatever the step.
	sentAsItIs bool
	// isPinned is set once the batch must stay with its credential, which has its file or an item that a line names.
	isPinned bool
	// lines has what Terms needs, so that a change of policy cannot let a line use more than was held for it.
	lines []lineBounds
}

// lineBounds is where a line goes, and the range of its cap.
type lineBounds struct {
	target *rules.Target
	cap    outputCap
}

// batchModel is what the lines may use of one model, at each of the capSteps.
type batchModel struct {
	part    books.Part
	charges [len(capSteps)]ledger.Charge
}

// NewBatch begins a batch for a route. to is zero unless the batch must go to one credential, such as its file's.
func (s *Service) NewBatch(apiKey APIKey, admission Admission, route *wire.Route, to Destination) (*Batch, error) {
	b := &Batch{Destination: to, service: s, route: route, sentAsItIs: true, isPinned: to.Provider != nil}
	b.req = s.newRequest(apiKey, &admission, books.LastingTTL, nil)
	b.req.batch = b
	return b, s.consultAs(apiKey, admission.Who, func(_ *rules.Rules, caller domain.Caller) error {
		b.caller = caller
		return nil
	})
}

// plannedLine is a line as the rules see it.
type plannedLine struct {
	lineBounds
	model    *rules.Model
	estimate estimate
	sides    []sideHold
}

// planLine checks a line as a gateway call is checked.
func (b *Batch) planLine(line *wire.Request, named *stored.Referenced) (planned plannedLine, err error) {
	floor := max(b.req.MinOutput, usualCap)
	req := request{
		Admission: b.req.Admission, tenant: b.req.tenant, prompt: line, viaGateway: true, isBatchLine: true,
		reserve: &ReserveRequest{MaxOutputTokens: line.MaxOutput, Units: line.Units, MinOutputTokens: &floor},
	}
	if !line.Route.Free {
		req.takeReferences(named)
	}

	req.tenant.Read(func(r *rules.Rules) {
		if planned.model, planned.target, err = b.routeLine(r, line); err != nil || line.Route.Free {
			return
		}
		targets, tier := []*rules.Target{planned.target}, r.Tier(b.caller.Tier)
		planned.estimate, err = req.estimate(r, planned.model, targets, tier)
		if errs.Is(err, errs.ContextWindowExceeded) {
			// The provider fails such a line and runs the others, so it is held as it is.
			line.ProviderTruncates = true
			planned.estimate, err = req.estimate(r, planned.model, targets, tier)
		}
		if b.Lines == 0 {
			b.terms = planned.estimate.terms
		}
		planned.estimate.terms = b.terms
		if err == nil {
			planned.sides, err = req.sideHolds(r, b.caller, planned.model, b.terms)
		}
	})
	if err == nil {
		planned.cap = planned.estimate.cap
		planned.estimate.serviceTier = planned.target.TierOf(inBatchTier(line.ServiceTier))
	}
	return planned, err
}

// routeLine finds a line's model and target, and checks that the caller may use every model that it names.
func (b *Batch) routeLine(r *rules.Rules, line *wire.Request) (*rules.Model, *rules.Target, error) {
	model, err := allowedModel(r, b.caller, line.Model)
	if err != nil {
		return nil, nil, err
	}
	target, err := b.targetOf(model, &line.Route)
	if err != nil {
		return nil, nil, err
	}
	return model, target, checkOtherModels(r, b.caller, line)
}

// followReferences checks the stored items that a line names, and takes the batch to the credential that has them if
// it is still free to go there.
func (b *Batch) followReferences(ctx context.Context, line *wire.Request) (stored.Referenced, error) {
	named, err := b.service.stored.CheckReferences(ctx, b.req.tenant, b.req.apiKey.Viewer(), line)
	item := &named.Previous
	if err != nil || b.isPinned || item.Credential == "" {
		return named, err
	}

	to, isFound := destinationNamed(b.req.tenant, item.Provider, item.Credential)
	isFreeToGo := b.Destination.Provider == nil || b.Destination.Provider.Name == item.Provider
	if isFound && isFreeToGo && to.Serves(b.route) {
		b.Destination, b.isPinned = to, true
	}
	return named, nil
}

// Check is Add for a batch that is not to be held yet. It does not count the line's tokens.
func (b *Batch) Check(ctx context.Context, line *wire.Request) error {
	_, err := b.followReferences(ctx, line)
	if err == nil {
		b.req.tenant.Read(func(r *rules.Rules) { _, _, err = b.routeLine(r, line) })
	}
	return b.reportUnpriced(line, err)
}

// reportUnpriced tells the operator if a line's error is about a model with no price. It returns that error.
func (b *Batch) reportUnpriced(line *wire.Request, err error) error {
	if errs.Is(err, errs.UnknownModel) && b.req.tenant.Model(line.Model) == nil {
		b.service.alerts.Unpriced(b.req.tenant.ID, line.Model)
	}
	return err
}

// targetOf is the model's target at the batch's destination. For the first line it may choose that.
func (b *Batch) targetOf(model *rules.Model, lineRoute *wire.Route) (*rules.Target, error) {
	if _, err := reachableTargets(model, lineRoute); err != nil {
		return nil, err
	}
	takesBatch := func(t *rules.Target) bool {
		return t.Provider.Locked == nil && t.Provider.Protocol == b.route.Protocol.Name() && t.Serves(b.route)
	}
	if b.Destination.Provider == nil {
		targets := slices.DeleteFunc(ranked(model.Targets, 0), func(t *rules.Target) bool { return !takesBatch(t) })
		if len(targets) == 0 {
			return nil, errs.Invalid("model", "%q has no provider that takes batches at %s", model.Name, b.route.Path)
		}
		b.Destination = b.service.destinationsAmong(targets)[0]
	}

	for _, target := range model.Targets {
		if target.Provider.Name == b.Destination.Provider.Name && takesBatch(target) {
			return target, nil
		}
	}
	const problem = "%q is not served by %s, the provider that has the rest of this batch"
	return nil, errs.Invalid("model", problem, model.Name, b.Destination.Provider.Name)
}

// capAt is the line's cap at one of the capSteps. A cap that the line, its tier or the operator chose is kept.
func (l *lineBounds) capAt(step int) int64 {
	bounds := &l.cap
	if !bounds.optional || capSteps[step] >= bounds.wanted {
		return bounds.wanted
	}
	return max(min(capSteps[step], bounds.sendable), bounds.floor)
}

func (l *lineBounds) termsAt(step int) wire.Terms {
	bounds, output := &l.cap, l.capAt(step)
	return wire.Terms{
		Model: l.target.Upstream, MaxOutput: output, CapField: l.target.Provider.MaxTokensField,
		Uncapped: bounds.optional && bounds.coversModel && output == bounds.wanted,
	}
}

// Add checks one line, and adds the most that it may use. It returns the model that the line is to be booked as.
func (b *Batch) Add(ctx context.Context, line *wire.Request) (model string, _ error) {
	named, err := b.followReferences(ctx, line)
	if err != nil {
		return "", err
	}
	planned, err := b.planLine(line, &named)
	if err != nil {
		return "", b.reportUnpriced(line, err)
	}

	target := planned.target
	sum := b.sumOf(books.Part{
		Model: planned.model.Name, Upstream: target.Upstream, PriceID: target.PriceID, Regional: target.Regional,
	})
	var charge ledger.Charge
	for step := 0; step < len(capSteps) && !line.Route.Free; step++ {
		if step == 0 || planned.capAt(step) != planned.capAt(step-1) {
			if charge, err = planned.estimate.price(planned.capAt(step)); err != nil {
				return "", err
			}
			b.hasOpenCaps = b.hasOpenCaps || step > 0
		}
		addCharge(&sum.charges[step], &charge)
	}
	for _, side := range partsOf(planned.sides) {
		sum := b.sumOf(side)
		for step := range capSteps {
			addCharge(&sum.charges[step], &side.Charge)
		}
	}
	if len(b.models) > MaxBatchModels {
		return "", errs.Invalid("model", "must be one of at most %d in a batch", MaxBatchModels)
	}

	b.Lines++
	b.lines = append(b.lines, planned.lineBounds)
	b.sentAsItIs = b.sentAsItIs && isSentAsItIs(line, planned.termsAt(0))
	return planned.model.Name, nil
}

func isSentAsItIs(line *wire.Request, terms wire.Terms) bool {
	hasItsCap := line.MaxOutput != nil && *line.MaxOutput == terms.MaxOutput && terms.CapField != domain.MaxTokens
	return line.Model == terms.Model && (!line.Route.TakesCap() || terms.Uncapped || hasItsCap)
}

func (b *Batch) sumOf(part books.Part) *batchModel {
	at := slices.IndexFunc(b.models, func(m batchModel) bool { return m.part.Model == part.Model })
	if at < 0 {
		at = len(b.models)
		b.models = append(b.models, batchModel{part: part})
	}
	return &b.models[at]
}

// addCharge has no bound, unlike addPart: a batch may cost more than one call can.
func addCharge(total, more *ledger.Charge) {
	total.Requests += more.Requests
	total.Usage = total.Usage.Plus(1, more.Usage)
	total.Cost = money.Sum(total.Cost, more.Cost)
}

// lasting is the batch as it is held at its present step. It goes by the name of the model that may cost most.
func (b *Batch) lasting() books.Lasting {
	call := books.Lasting{Kind: books.Batch, Credential: b.Destination.Credential.Name}
	var total ledger.Charge
	for i := range b.models {
		part := b.models[i].part
		part.Charge = b.models[i].charges[b.step]
		call.Parts = append(call.Parts, part)
		addCharge(&total, &part.Charge)
	}
	slices.SortStableFunc(call.Parts, func(a, b books.Part) int { return cmp.Compare(b.Charge.Cost, a.Charge.Cost) })

	main := &call.Parts[0]
	call.Reservation = books.Reservation{
		Call: ledger.Call{
			ID: b.req.callID, At: b.req.at, Caller: b.caller, Metered: true, InBatch: true,
			Model: main.Model, Provider: b.Destination.Provider.Name, PriceID: main.PriceID, Terms: b.terms,
		},
		// Nothing is sent until Postgres has the hold. So one that only Redis has costs nothing when it expires.
		Estimate: total, Private: true, Lasting: true, HoldsSides: len(call.Parts) > 1, ServiceTier: BatchTier,
	}
	return call
}

// plan takes the place of newHoldPlan.
func (b *Batch) plan(r *rules.Rules) (*holdPlan, error) {
	if _, err := b.service.identifyToCall(r, b.req.apiKey, b.req.Who); err != nil {
		return nil, err
	}
	call := b.lasting()
	p := &holdPlan{Reservation: call.Reservation, TTL: books.LastingTTL, Features: r.Features(b.caller.Tier)}
	isAboveFloor := b.hasOpenCaps && b.step < len(capSteps)-1

	call.EachLimit(r, func(limit *rules.Limit, need int64) {
		check := limitCheck{State: limitstatus.NewState(r, limit, b.caller, b.req.at)}
		check.Need = need
		check.Binding = slices.ContainsFunc(call.Parts, func(part books.Part) bool { return limit.Binds(part.Model) })
		if isAboveFloor && slices.Contains(outputMeters, check.Kind.Meter) {
			check.spare = min(need, check.Capacity)
		}
		p.Limits = append(p.Limits, check)
	})
	return p, nil
}

// Reserve holds all the lines against every quota, or none of them. If it admits them, Postgres has the hold.
func (b *Batch) Reserve(ctx context.Context) (*Decision, *LastingCall, error) {
	s, req := b.service, b.req
	if b.Lines == 0 {
		return nil, nil, errs.New(errs.InvalidRequest, "A batch must have at least one request.")
	}

	req.startAt(s.books.Now())
	result, err := s.admitAs(ctx, req, "")
	for err == nil && !result.admitted && b.hasOpenCaps && b.step < len(capSteps)-1 {
		b.step++
		result, err = s.admitAs(ctx, req, "")
	}
	if err != nil {
		return nil, nil, s.undecided(err)
	}
	// A consume's notices count its need as booked, and a private reservation is taken for one.
	result.Reservation.Private = false
	if !result.admitted {
		return s.decide(ctx, req.tenant, result), nil, nil
	}

	call := &LastingCall{Lasting: b.lasting(), service: s, tenant: req.tenant}
	if err := req.tenant.KeepLasting(&call.Lasting); err != nil {
		(&keptHold{service: s, tenant: req.tenant, reservation: call.Reservation}).waive()
		return nil, nil, s.undecided(err)
	}

	decision := s.decide(ctx, req.tenant, result)
	if b.step > 0 {
		decision.LoweredCap = max(capSteps[b.step], req.MinOutput)
	}
	return decision, call, nil
}

// IsSentAsItIs reports, after Reserve, whether no line needs to be rewritten.
func (b *Batch) IsSentAsItIs() bool { return b.sentAsItIs && b.step == 0 }

// Terms are, after Reserve, those that a line must be sent on. index is its place among those that Add was given.
func (b *Batch) Terms(index int) wire.Terms { return b.lines[index].termsAt(b.step) }
