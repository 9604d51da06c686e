package enforce

import (
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/overflow"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/provider"
	"github.com/weir/weir/internal/rules"
)

// checkOverflow fails, because of an *overflow.Need, if the tier shortens calls and this one is too long.
func (in *intent) checkOverflow(r *rules.Rules, model *rules.Model, tier *rules.Tier) error {
	call := in.prompt
	if call.AsItIs || !call.Route.HasCap() || model.ContextWindow == nil || tier.Overflow == "" || tier.Overflow == policy.OverflowReject {
		return nil
	}
	window, output := *model.ContextWindow-in.carried, cappedOutput(call.MaxOutput, model, tier)
	least := output
	if call.MaxOutput == nil {
		// A cap that Weir chose gives way to the prompt.
		least, output = 1, min(output, window/4)
	}
	if call.Size(readerOf(model)).Likely+least <= window {
		return nil
	}
	need := &overflow.Need{How: tier.Overflow, Reader: readerOf(model), Room: window - output}
	if writer, err := r.Model(tier.SummaryModel); err == nil && writer.Via != nil {
		need.Summarizer = &overflow.Summarizer{Name: writer.Name, Route: chatRouteOf(writer), Reader: readerOf(writer), Window: writer.ContextWindow}
	}
	return fault.New(fault.ContextWindowExceeded, "The call does not fit the window of %q.", model.Name).Because(need)
}

func chatRouteOf(model *rules.Model) provider.Route {
	if model != nil && model.Via != nil && model.Via.Protocol == policy.Anthropic {
		return provider.Messages
	}
	return provider.Chat
}
