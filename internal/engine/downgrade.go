package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/platform/errs"
)

// checkDowngrade fails if the target cannot serve the call, or would cost more than the model that was asked for.
// The limit then refuses the call.
func (req *request) checkDowngrade(r *rules.Rules, target *rules.Model, tier *rules.Tier, onTarget estimate) error {
	asked, err := r.Model(req.Model)
	if err != nil {
		return err
	}
	askedTargets, err := req.targetsOf(asked)
	if err != nil {
		return err
	}
	onAsked, err := req.estimate(r, asked, askedTargets, tier)
	if err != nil {
		return err
	}

	kind := req.kindOfCall(asked)
	switch {
	case kindOf(target) != kind:
		return errs.New(errs.ModelNotAllowed, "That model does not make what this call asks for.")
	case req.carried > 0 && !sharesProvider(target, askedTargets[0]):
		return errs.New(errs.ModelNotAllowed, "Another provider has the stored response that it goes on from.")
	case costsMore(onTarget, onAsked, kind):
		return errs.New(errs.ModelNotAllowed, "It would cost more there.")
	}
	return nil
}

// skippedDowngrade is a limit whose cheaper model cannot take a call, and what the refusal says of that.
type skippedDowngrade struct{ limit, why string }

func whyNotDowngraded(model string, cause error) string {
	why := errs.From(cause).Message
	switch {
	case errs.Is(cause, errs.ContextWindowExceeded):
		// The usual words would make an agent compact a history that fits the model which it asked for.
		why = "That model has no room for so many tokens."
	case errors.Is(cause, errNoRoute) && errs.Is(cause, errs.InvalidRequest):
		why = "That model does not take this route."
	}
	return fmt.Sprintf("The call was not moved to %q. %s", model, why)
}

func sharesProvider(model *rules.Model, other *rules.Target) bool {
	return slices.ContainsFunc(model.Targets, func(target *rules.Target) bool { return target.Provider == other.Provider })
}

func kindOf(model *rules.Model) pricing.Kind {
	return model.Rates.KindOf(model.Name + " " + model.Upstream)
}

func (req *request) kindOfCall(asked *rules.Model) pricing.Kind {
	switch {
	case !req.viaGateway:
		// A text model may have been given no output price, but only its calls ask for output.
		kind, output := kindOf(asked), req.reserve.MaxOutputTokens
		if kind == pricing.Embeddings && output != nil && *output > 0 {
			return pricing.Text
		}
		return kind
	default:
		return req.prompt.Route.Output
	}
}

func costsMore(onTarget, onAsked estimate, kind pricing.Kind) bool {
	if kind != pricing.Images && !kind.IsAudio() {
		// The same tokens are priced on both, since one model's count may have a margin that the other's has not.
		onTarget.fixed = onAsked.fixed
		onTarget.others = slices.Clone(onTarget.others)
		for i := range onTarget.others {
			onTarget.others[i].fixed = onAsked.fixed
		}
	}
	output := onAsked.cap.floor
	return onTarget.at(output).Cost > onAsked.at(output).Cost
}
