package wire

import (
	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/platform/errs"
)

// MaxParts bounds the inferences of one call. Any more are added to the last.
const MaxParts = 64

// These say why a call was booked at an estimate. The ledger stores them.
const (
	CallerLeft       = "caller_left"
	StreamBroke      = "stream_broke"
	NoAnswer         = "no_answer"
	NoUsage          = "no_usage"
	ImplausibleUsage = "implausible_usage"
)

// Part is one inference within a call.
type Part struct {
	// Model is empty for the call's own.
	Model string
	Usage pricing.Usage
	// Untiered is set for a part that the call's service tier does not apply to, such as the image tool's.
	Untiered bool
}

// Bill is what a provider will charge for.
type Bill struct {
	// Parts has at least one, and the first has the units.
	Parts       []Part
	ServiceTier string
	// Estimated is set when Weir counted, because the provider did not.
	Estimated bool
	// PromptCounted is set when the prompt is Weir's count of the request, which lacks any stored history.
	PromptCounted bool
	// Cost is the whole call's, if the provider said what it charged.
	Cost *money.Amount
}

// ReadUsage checks and reads a provider's own usage object.
func ReadUsage(format UsageReader, raw []byte) (Bill, error) {
	usage := gjson.ParseBytes(raw)
	if err := format.CheckUsage(usage); err != nil {
		return Bill{}, err
	}
	return format.ReadUsage(usage), nil
}

// CheckCounts is a Protocol's CheckUsage. isCount says which members of the usage are counts of tokens.
func CheckCounts(usage gjson.Result, hasCounts bool, isCount func(name string) bool) (err error) {
	if !hasCounts {
		return errs.Invalid("usage", "must be the usage object of the provider's reply, with its token counts")
	}

	usage.ForEach(func(name, value gjson.Result) bool {
		if isCount(name.Str) {
			_, err = WholeNumber("usage."+name.Str[:min(len(name.Str), 100)], value, 0, maxReported)
		}
		return err == nil
	})
	return err
}

// TierOf returns the service tier that one of the bill's parts is priced in.
func (b *Bill) TierOf(part Part) string {
	if part.Untiered {
		return ""
	}
	return b.ServiceTier
}

// Total adds up the parts.
func (b *Bill) Total() (total pricing.Usage) {
	for _, part := range b.Parts {
		total = total.Plus(1, part.Usage)
	}
	return total
}

// SetUnit says how much of a unit the call used. It ignores a count of 0.
func (b *Bill) SetUnit(unit string, count int64) {
	if count <= 0 {
		return
	}
	usage := &b.Parts[0].Usage
	if usage.Units == nil {
		usage.Units = map[string]int64{}
	}
	usage.Units[unit] = count
}

// setVariants says, for some units, that all of that unit in the usage is of one variant.
func setVariants(usage *pricing.Usage, variants map[string]string) {
	for unit, variant := range variants {
		name := unit + ":" + variant
		if usage.Units[unit] == 0 || !pricing.IsVariant(name) {
			continue
		}
		if usage.UnitVariants == nil {
			usage.UnitVariants = map[string]int64{}
		}
		usage.UnitVariants[name] = usage.Units[unit]
	}
}

// KeepCounts fills the zeros of a later report from an earlier one of the same call.
func KeepCounts(later *pricing.Usage, earlier pricing.Usage) {
	lostCache := later.InputTokens == earlier.PromptTokens() && later.InputTokens > earlier.InputTokens
	if later.PromptTokens() == 0 || lostCache {
		later.InputTokens = earlier.InputTokens
		later.AudioInputTokens, later.ImageInputTokens = earlier.AudioInputTokens, earlier.ImageInputTokens
		later.CacheReadTokens = earlier.CacheReadTokens
		later.CacheWriteTokens, later.CacheWrite12hTokens = earlier.CacheWriteTokens, earlier.CacheWrite12hTokens
	}
	if later.OutputTokens == 0 {
		later.OutputTokens, later.ReasoningTokens = earlier.OutputTokens, earlier.ReasoningTokens
		later.AudioOutputTokens, later.ImageOutputTokens = earlier.AudioOutputTokens, earlier.ImageOutputTokens
	}
}
