package enforce

import (
	"time"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limiter"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/pricing"
	"github.com/weir/weir/internal/rules"
)

// intent is a reserve or a consume, apart from the rules.
type intent struct {
	*Admission
	credential  Credential
	callID      uuid.UUID
	at          time.Time
	ttl         time.Duration
	idempotency *limiter.Idempotency
	// One of these is set.
	reserve *ReserveRequest
	used    *Used
}

// draft is an intent worked out under one version of the rules. With the counters' readings it makes
// the whole answer, so it is what Redis remembers under an idempotency key.
type draft struct {
	Ticket   ticket
	TTL      time.Duration
	Features map[string]bool
	Gauges   []gauge
}

func (s *Service) newIntent(c Credential, admission *Admission, ttl time.Duration, request any) *intent {
	at := s.limiter.Now().Truncate(time.Millisecond)
	return &intent{Admission: admission, credential: c, callID: newCallID(at), at: at, ttl: ttl, idempotency: admission.idempotency(c, request)}
}

// noModel prices a consume that names none.
var noModel = &rules.Model{Rates: &pricing.Rates{}}

// draft prices the intent as a call to the named model, and lists the limits it must fit.
func (s *Service) draft(r *rules.Rules, in *intent, modelName string) (*draft, error) {
	key, err := s.key(r, in.credential)
	if err != nil {
		return nil, err
	}
	caller, err := r.Identify(key, in.claim())
	if err != nil {
		return nil, err
	}
	model, tier := noModel, r.Tier(caller.Tier)
	if modelName != "" {
		if model, err = r.Model(modelName); err != nil {
			return nil, err
		}
		if !tier.Allows(model.Name) {
			return nil, fault.New(fault.ModelNotAllowed, "The tier %q does not allow the model %q.", caller.Tier, model.Name)
		}
	}
	estimate, err := in.estimate(model, tier)
	if err != nil {
		return nil, err
	}

	isBatch := key.IsBatch() || in.Priority == policy.PriorityBatch
	d := &draft{
		TTL: in.ttl, Features: r.Features(caller.Tier), Gauges: gaugesOver(r, caller, model, in.at, &estimate, isBatch),
		Ticket: ticket{Estimate: estimate, Private: in.reserve == nil, Call: newCall(in.callID, in.at, caller, model)},
	}
	if in.idempotency != nil {
		d.Ticket.IdempotencyKey = in.idempotency.Key
	}
	return d, nil
}

func newCall(id uuid.UUID, at time.Time, caller rules.Caller, model *rules.Model) ledger.Call {
	return ledger.Call{
		ID: id, At: at, Team: caller.Team, User: caller.User, Key: caller.Key, Tier: caller.Tier, Run: caller.Run,
		Model: model.Name, Provider: model.Provider, PriceID: model.PriceID,
	}
}

// gaugesOver lists the limits that a call must fit.
func gaugesOver(r *rules.Rules, caller rules.Caller, model *rules.Model, at time.Time, estimate *ledger.Charge, isBatch bool) []gauge {
	limits := r.Limits(caller)
	gauges := make([]gauge, 0, len(limits))
	for _, limit := range limits {
		shape := r.Shape(limit)
		need := measure(shape, estimate)
		if need == 0 || !shape.Models.Match(model.Name) {
			continue
		}
		g := newGauge(r, limit, caller, at)
		g.Need, g.Binding = need, limit.Action != policy.ActionObserve && (limit.DowngradeTo == "" || limit.DowngradeTo != model.Name)
		if isBatch {
			share := r.BatchCapacity(limit, g.Capacity)
			g.Capacity, g.partial = share, share < g.Capacity
		}
		gauges = append(gauges, g)
	}
	return gauges
}

func (in *intent) estimate(model *rules.Model, tier *rules.Tier) (ledger.Charge, error) {
	if in.reserve == nil {
		return ledger.Price(model.Rates, *in.used.Usage, in.used.ServiceTier)
	}
	output, err := outputCap(in.reserve, model, tier)
	if err != nil {
		return ledger.Charge{}, err
	}
	return ledger.Price(model.Rates, pricing.Usage{InputTokens: in.reserve.InputTokens, OutputTokens: output, Units: in.reserve.Units}, "")
}

// outputCap is the most that the call may put out. A cap that the caller did not choose shrinks to fit the model's window.
func outputCap(request *ReserveRequest, model *rules.Model, tier *rules.Tier) (int64, error) {
	output := model.DefaultOutputTokens
	if request.MaxOutputTokens != nil {
		output = *request.MaxOutputTokens
	}
	for _, most := range [...]*int64{tier.MaxOutputTokens, model.MaxOutputTokens} {
		if most != nil {
			output = min(output, *most)
		}
	}
	if model.ContextWindow == nil {
		return output, nil
	}
	room := *model.ContextWindow - request.InputTokens
	if request.MaxOutputTokens == nil && room > 0 {
		output = min(output, room)
	}
	if output > room {
		return 0, fault.New(fault.ContextWindowExceeded, "%d input tokens and up to %d output tokens do not fit the %d-token window of %q.",
			request.InputTokens, output, *model.ContextWindow, model.Name)
	}
	return output, nil
}
