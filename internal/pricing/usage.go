package pricing

import (
	"maps"
	"regexp"
	"slices"

	"github.com/weir/weir/internal/fault"
)

const (
	// MaxCount bounds each count of one call.
	MaxCount = 1_000_000_000_000
	// MaxUnits bounds how many kinds of unit a call or a price list names.
	MaxUnits = 32
)

// Usage is what one call used. The five token classes never overlap;
// the reasoning and audio counts are parts of them.
type Usage struct {
	InputTokens        int64            `json:"input_tokens"`
	CacheReadTokens    int64            `json:"cache_read_tokens"`
	CacheWriteTokens   int64            `json:"cache_write_tokens"`
	CacheWrite1hTokens int64            `json:"cache_write_1h_tokens"`
	OutputTokens       int64            `json:"output_tokens"`
	ReasoningTokens    int64            `json:"reasoning_tokens,omitempty"`
	AudioInputTokens   int64            `json:"audio_input_tokens,omitempty"`
	AudioOutputTokens  int64            `json:"audio_output_tokens,omitempty"`
	Units              map[string]int64 `json:"units,omitempty"`
}

// PromptTokens is the whole prompt, cached or not.
func (u Usage) PromptTokens() int64 {
	return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens + u.CacheWrite1hTokens
}

func (u Usage) TotalTokens() int64 { return u.PromptTokens() + u.OutputTokens }

// Plus returns u + sign × other.
func (u Usage) Plus(sign int64, other Usage) Usage {
	u.InputTokens += sign * other.InputTokens
	u.CacheReadTokens += sign * other.CacheReadTokens
	u.CacheWriteTokens += sign * other.CacheWriteTokens
	u.CacheWrite1hTokens += sign * other.CacheWrite1hTokens
	u.OutputTokens += sign * other.OutputTokens
	u.ReasoningTokens += sign * other.ReasoningTokens
	u.AudioInputTokens += sign * other.AudioInputTokens
	u.AudioOutputTokens += sign * other.AudioOutputTokens
	if len(other.Units) > 0 {
		units := make(map[string]int64, len(u.Units)+len(other.Units))
		maps.Copy(units, u.Units)
		for name, count := range other.Units {
			if units[name] += sign * count; units[name] == 0 {
				delete(units, name)
			}
		}
		u.Units = units
	}
	return u
}

// Validate checks usage that a caller reported.
func (u Usage) Validate() error {
	if err := fault.First(
		CheckCount("input_tokens", u.InputTokens),
		CheckCount("cache_read_tokens", u.CacheReadTokens),
		CheckCount("cache_write_tokens", u.CacheWriteTokens),
		CheckCount("cache_write_1h_tokens", u.CacheWrite1hTokens),
		CheckCount("output_tokens", u.OutputTokens),
		CheckCount("reasoning_tokens", u.ReasoningTokens),
		CheckCount("audio_input_tokens", u.AudioInputTokens),
		CheckCount("audio_output_tokens", u.AudioOutputTokens),
	); err != nil {
		return err
	}
	switch {
	case u.ReasoningTokens > u.OutputTokens:
		return fault.Invalid("reasoning_tokens", "is a part of output_tokens and must not be above it")
	case u.AudioOutputTokens > u.OutputTokens:
		return fault.Invalid("audio_output_tokens", "is a part of output_tokens and must not be above it")
	case u.AudioInputTokens > u.InputTokens:
		return fault.Invalid("audio_input_tokens", "is a part of input_tokens and must not be above it")
	case len(u.Units) == 0:
		return nil
	case len(u.Units) > MaxUnits:
		return fault.Invalid("units", "must name at most %d units", MaxUnits)
	}
	for _, name := range slices.Sorted(maps.Keys(u.Units)) {
		if err := fault.First(CheckUnitName("units", name), CheckCount("units."+name, u.Units[name])); err != nil {
			return err
		}
	}
	return nil
}

// CheckCount checks one count of one call.
func CheckCount(field string, count int64) error {
	if count < 0 || count > MaxCount {
		return fault.Invalid(field, "must be between 0 and %d", int64(MaxCount))
	}
	return nil
}

var unitName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// CheckUnitName checks the name of something counted that is not a token, such as "images".
func CheckUnitName(field, name string) error {
	if !unitName.MatchString(name) {
		return fault.Invalid(field, "must name a unit in 1 to 64 letters, digits, dots, dashes or underscores, not %.70q", name)
	}
	return nil
}
