package pricing

import (
	"encoding/json"
	"strings"
	"testing"
)

const model = `{"input": 2, "output": "10", "cache_read": "0.20", "cache_write": "2.50", "audio_input": "40",
	"long_context": {"above": 200000, "input": "4", "output": "15", "cache_read": "0.40", "cache_write": "5"},
	"units": {"images": "0.04"}, "service_tiers": {"flex": "0.5"}}`

func compile(text string) (*Rates, error) {
	var prices Prices
	if err := json.Unmarshal([]byte(text), &prices); err != nil {
		return nil, err
	}
	return prices.Compile()
}

func TestCost(t *testing.T) {
	unit := Usage{InputTokens: 1000, OutputTokens: 800}
	for _, c := range []struct {
		name, prices string
		usage        Usage
		tier, want   string
	}{
		{"unit call", model, unit, "", "0.01"},
		{"cache read", model, Usage{InputTokens: 10_000, CacheReadTokens: 90_000, OutputTokens: 1000}, "", "0.048"},
		{"cache write makes the prompt long", model, Usage{InputTokens: 10_000, CacheWriteTokens: 240_000, OutputTokens: 1000}, "", "1.255"},
		{"at the long threshold", model, Usage{InputTokens: 200_000}, "", "0.4"},
		{"above the long threshold", model, Usage{InputTokens: 200_001}, "", "0.800004"},
		{"reasoning is part of output", model, Usage{InputTokens: 1000, OutputTokens: 1050, ReasoningTokens: 50}, "", "0.0125"},
		{"absent cache price is the input price", model, Usage{CacheWrite1hTokens: 1000}, "", "0.002"},
		{"audio is part of input", model, Usage{InputTokens: 1000, AudioInputTokens: 100}, "", "0.0058"},
		{"flex", model, unit, "flex", "0.005"},
		{"tier without a factor", model, unit, "default", "0.01"},
		{"units", model, Usage{Units: map[string]int64{"images": 3, "unpriced": 9}}, "flex", "0.12"},
		{"one cheap token", `{"input": "0.02"}`, Usage{InputTokens: 1}, "", "0.00000002"},
		{"rounded up once", `{"input": "0.000001", "output": "0.000001"}`, Usage{InputTokens: 1, OutputTokens: 1}, "", "0.000000001"},
		{"largest counts", model, Usage{InputTokens: MaxCount, OutputTokens: MaxCount}, "", "19000000"},
	} {
		rates, err := compile(c.prices)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := rates.Cost(c.usage, c.tier); err != nil || got.String() != c.want {
			t.Errorf("%s: $%s, %v; want $%s", c.name, got, err, c.want)
		}
	}
}

func TestCostRefusesWhatWouldOverflow(t *testing.T) {
	rates, _ := compile(`{"units": {"gold": "1000000"}}`)
	if cost, err := rates.Cost(Usage{Units: map[string]int64{"gold": MaxCount}}, ""); err == nil {
		t.Errorf("priced at %s", cost)
	}
}

func TestCompileNamesTheField(t *testing.T) {
	for prices, field := range map[string]string{
		`{}`: "input", `{"input": -1}`: "input", `{"input": 1, "output": "0.0000001"}`: "output",
		`{"input": 1, "long_context": {"input": 2}}`:                   "long_context.above",
		`{"input": 1, "long_context": {"above": 5, "output": "much"}}`: "long_context.output",
		`{"units": {"images": 1e400}}`:                                 "units.images",
		`{"input": 1, "service_tiers": {"flex": "NaN"}}`:               "service_tiers.flex",
	} {
		if _, err := compile(prices); err == nil || !strings.HasPrefix(err.Error(), field+" ") {
			t.Errorf("%s: %v; want an error about %s", prices, err, field)
		}
	}
}

func TestValidateNamesTheField(t *testing.T) {
	for field, usage := range map[string]Usage{
		"input_tokens": {InputTokens: -1}, "output_tokens": {OutputTokens: MaxCount + 1},
		"reasoning_tokens": {OutputTokens: 1, ReasoningTokens: 2}, "audio_input_tokens": {AudioInputTokens: 1},
		"units.images": {Units: map[string]int64{"images": -1}}, "units": {Units: map[string]int64{"a\x00": 1}},
	} {
		if err := usage.Validate(); err == nil || !strings.HasPrefix(err.Error(), field+" ") {
			t.Errorf("%v; want an error about %s", err, field)
		}
	}
}
