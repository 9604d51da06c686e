package engine

import (
	"errors"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/engine/stored"
	"github.com/weir/weir/internal/wire"
)

// This file sizes the documents that a call names and does not bring. Weir measured those that were uploaded through
// it. The provider can count the others, and also a measured one whose call would be refused.

// ErrUncounted asks the gateway to have the provider count a call's documents, and then to reserve again.
var ErrUncounted = errors.New("the provider must count the call's documents")

// documents is what is known of those that one call names.
type documents struct {
	// measured is the sum of those that Weir has measured.
	measured      wire.FileSize
	hasUnmeasured bool
	// counted is the provider's count of them all, or 0.
	counted int64
	// mayBeCounted is set while the provider could still be asked.
	mayBeCounted bool
	// standIn is what the size of the prompt already has for the documents that are measured or counted.
	standIn int64
}

// takeReferences counts the prompt, and notes what the provider will add to it.
func (req *request) takeReferences(named *stored.Referenced) {
	req.storedItem, req.carried = named.Previous, named.Previous.Tokens
	countPrompt(req.tenant, req.prompt, req.prompt.Model)
	all := req.prompt.Documents()
	if len(all) == 0 {
		return
	}

	d := &req.documents
	asked := req.prompt.CountedDocuments
	if asked != nil && *asked > 0 {
		d.counted, d.standIn = *asked, int64(len(all))*wire.LeastFileTokens
		return
	}
	_, canCount := req.prompt.Route.Protocol.(wire.DocumentCounter)
	d.mayBeCounted = canCount && asked == nil

	sizes := make(map[string]wire.FileSize, len(named.Items))
	for i := range named.Items {
		item := &named.Items[i]
		sizes[item.ID] = wire.FileSize{Text: item.TextTokens, Media: item.MediaTokens}
	}
	for _, document := range all {
		size := sizes[document.ID]
		if size == (wire.FileSize{}) {
			d.hasUnmeasured = true
			continue
		}
		d.measured.Text += size.Text
		d.measured.Media += size.Media
		d.standIn += wire.LeastFileTokens
	}
}

// wholePromptSize is promptSize with the documents. They never take it past the model's window.
func (req *request) wholePromptSize(model *rules.Model) wire.Size {
	size, d := req.promptSize(model), &req.documents
	if d.standIn == 0 {
		return size
	}

	held := d.counted + d.measured.HeldFor(readerOf(model)) - d.standIn
	likely := d.counted + d.measured.Text + d.measured.Media - d.standIn
	if window := model.ContextWindow; window != nil {
		held, likely = min(held, *window-size.Hold.PromptTokens()), min(likely, *window-size.Likely)
	}
	size.Add(max(held, 0), max(likely, 0))
	return size
}

// countMayAdmit reports whether a call may have been refused only because Weir's measure of a document is too large.
func (req *request) countMayAdmit(result *outcome) bool {
	isInTheWay := func(limit *limitCheck) bool { return limit.boundsPrompt() && limit.Refuses() }
	return !result.admitted && req.documents.mayBeCounted && result.anyLimit(isInTheWay)
}

// boundsPrompt reports whether the limit blocks calls, and counts their prompts.
func (l *limitCheck) boundsPrompt() bool {
	meter := l.Kind.Meter
	return l.Binding && (meter == domain.MeterCost || meter == domain.MeterTokens || meter == domain.MeterInputTokens)
}
