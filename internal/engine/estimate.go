package engine

import (
	"slices"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire"
)

func readerOf(model *rules.Model) wire.Reader {
	return wire.Reader{Encoding: model.Encoding, Model: model.Upstream}
}

// countPrompt counts a prompt, if there is one, ahead of the plan, which must not keep the rules locked for so long.
func countPrompt(t *books.Tenant, prompt *wire.Request, modelName string) {
	if prompt == nil {
		return
	}
	if model := t.Model(modelName); model != nil {
		prompt.Size(readerOf(model))
	}
}

// promptOf is nil for a reserve that gives its own count.
func promptOf(t *books.Tenant, reserve *ReserveRequest) (*wire.Request, error) {
	if reserve.Messages == nil {
		return nil, nil
	}
	route := protocolOf(t.Model(reserve.Model)).ChatRoute()
	return wire.ParsePrompt(route, reserve.Model, reserve.Messages, reserve.System, reserve.Tools)
}

// estimate is the most that a call shows it may use, for any cap on its output.
type estimate struct {
	// The quote is that of the call's best target, and others are those of the targets that price it differently.
	quote
	others []quote
	// choices is how many outputs the cap applies to. It is 0 for a call that takes no cap.
	choices int64
	cap     outputCap
}

// quote is how one target would price a call.
type quote struct {
	rates *pricing.Rates
	terms pricing.Terms
	// fixed is the usage that does not depend on the cap.
	fixed       pricing.Usage
	serviceTier string
}

func (q *quote) priceWith(output int64) (ledger.Charge, error) {
	usage := q.fixed
	usage.OutputTokens += output
	return ledger.Price(q.rates, q.terms, usage, q.serviceTier)
}

// price is the charge at the most expensive target, since the call may end at any.
func (e *estimate) price(output int64) (ledger.Charge, error) {
	most, err := e.priceWith(output * e.choices)
	for i := 0; i < len(e.others) && err == nil; i++ {
		var charge ledger.Charge
		if charge, err = e.others[i].priceWith(output * e.choices); charge.Cost > most.Cost {
			most = charge
		}
	}
	return most, err
}

// worstTerms are those of the target with the smallest discount.
func (e *estimate) worstTerms() pricing.Terms {
	terms := e.terms
	for i := range e.others {
		terms.Discount = min(terms.Discount, e.others[i].terms.Discount)
	}
	return terms
}

// pricesOutput reports whether output tokens cost anything at any target.
func (e *estimate) pricesOutput() bool {
	return e.rates.PricesOutput() || slices.ContainsFunc(e.others, func(q quote) bool { return q.rates.PricesOutput() })
}

// at prices the call with a cap below the wanted one, which has been priced already.
func (e *estimate) at(output int64) ledger.Charge {
	charge, _ := e.price(output) // Only a cost that is too large fails.
	return charge
}

// estimate sizes the request as a call to a model, at some of its targets.
func (req *request) estimate(
	r *rules.Rules, model *rules.Model, targets []*rules.Target, tier *rules.Tier,
) (estimate, error) {
	e := estimate{quote: quote{rates: model.Rates, terms: r.Terms(model.Provider)}}
	if req.reserve == nil {
		e.fixed, e.serviceTier = *req.used.Usage, req.used.ServiceTier
		return e, nil
	}

	e.fixed, e.choices = req.wholePromptSize(model).Hold, 1
	e.fixed.Units = req.reserve.Units
	if req.viaGateway {
		e.describeCall(req.prompt, targets)
	}
	if e.choices == 0 {
		return e, nil
	}

	var err error
	// The size of a named document is too rough to cut the output for.
	e.cap, err = req.outputCap(req.promptSize(model), model, tier)
	switch {
	case err != nil:
		return e, err
	case req.viaGateway && e.cap.wanted == 0 && !req.prompt.Route.AllowsZeroCap:
		// Some servers would take a cap of 0 for none.
		return e, errs.New(errs.ModelNotAllowed, "This caller may have no output tokens from %q.", model.Name)
	case e.cap.wanted*e.choices > pricing.MaxCount:
		return e, errs.Invalid("n", "times the cap on output tokens must be at most %d", int64(pricing.MaxCount))
	}
	return e, nil
}

// promptSize includes what the provider adds from a stored response.
func (req *request) promptSize(model *rules.Model) wire.Size {
	if req.prompt == nil {
		given := req.reserve.InputTokens
		return wire.Size{Hold: pricing.Usage{InputTokens: given}, Likely: given, Least: given}
	}
	size := req.prompt.Size(readerOf(model))
	size.Hold.InputTokens += req.carried
	size.Likely += req.carried
	return size
}

// describeCall takes what only a gateway call's body shows.
func (e *estimate) describeCall(call *wire.Request, targets []*rules.Target) {
	e.choices = 0
	if call.Route.TakesCap() {
		e.choices = call.Choices
	}
	best := targets[0]
	for _, other := range targets[1:] {
		hasSameDiscount := other.Provider.PercentOff == best.Provider.PercentOff
		if other.Rates != best.Rates || other.Regional != best.Regional || !hasSameDiscount {
			e.others = append(e.others, e.quoteAt(other, call))
		}
	}
	e.quote = e.quoteAt(best, call)
}

// quoteAt is the same call's quote at another target.
func (q *quote) quoteAt(target *rules.Target, call *wire.Request) quote {
	fixed := q.fixed
	if call.Route.Output == pricing.Images && target.Rates.PricesOutput() {
		fixed.OutputTokens = call.ImageTokens
	}
	// Such a provider writes any prompt of this length to its cache, and some of its models charge for that.
	const shortestCached = 1024
	plain := fixed.InputTokens - fixed.AudioInputTokens - fixed.ImageInputTokens
	if call.Route.CachesUnasked && plain >= shortestCached && target.Rates.ChargesForCacheWrites() {
		fixed.InputTokens -= plain
		fixed.CacheWriteTokens += plain
	}
	call.Detail(&fixed)
	if call.Route.Hold != nil {
		fixed = call.Route.Hold(call, target.Rates, fixed)
	}
	terms := pricing.Terms{Discount: target.Provider.PercentOff, Markup: q.terms.Markup}
	return quote{rates: target.Rates, terms: terms, fixed: fixed, serviceTier: heldTier(target, call.ServiceTier)}
}

// heldTier leaves out a cheap service tier that was asked for, since a provider may answer in a more expensive one.
func heldTier(target *rules.Target, asked string) string {
	if !target.Rates.CostsMoreIn(asked) {
		asked = ""
	}
	return target.TierOf(asked)
}
