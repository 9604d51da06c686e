package provider

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/pricing"
)

// maxParts bounds the inferences of one call. Any more are added to the last.
const maxParts = 64

// Part is one inference within a call.
type Part struct {
	// Model is empty for the call's own.
	Model string
	Usage pricing.Usage
}

// Bill is what a provider will charge for.
type Bill struct {
	// Parts has at least one, and the first has the units.
	Parts       []Part
	ServiceTier string
	// Estimated is set when Weir counted, because the provider did not.
	Estimated bool
}

// Total adds up the parts.
func (b *Bill) Total() (total pricing.Usage) {
	for _, part := range b.Parts {
		total = total.Plus(1, part.Usage)
	}
	return total
}

func (b *Bill) setUnit(unit string, count int64) {
	if usage := &b.Parts[0].Usage; count > 0 {
		if usage.Units == nil {
			usage.Units = map[string]int64{}
		}
		usage.Units[unit] = count
	}
}

// count reads the first of the members that is a number, within what a call may have.
func count(object gjson.Result, paths ...string) int64 {
	for _, path := range paths {
		if value := object.Get(path); value.Type == gjson.Number {
			return int64(min(max(value.Num, 0), pricing.MaxCount/maxParts/4))
		}
	}
	return 0
}

func hasCounts(usage gjson.Result) bool {
	for _, name := range [...]string{"prompt_tokens", "input_tokens", "completion_tokens", "output_tokens", "total_tokens"} {
		if usage.IsObject() && usage.Get(name).Type == gjson.Number {
			return true
		}
	}
	return false
}

// ReadUsage reads a provider's own usage object.
func ReadUsage(protocol policy.Protocol, raw []byte) (bill Bill, err error) {
	usage := gjson.ParseBytes(raw)
	if !hasCounts(usage) {
		return bill, fault.Invalid("usage", "must be the usage object of the provider's reply, with its token counts")
	}
	usage.ForEach(func(name, value gjson.Result) bool {
		if strings.HasSuffix(name.Str, "_tokens") {
			_, err = number("usage."+name.Str[:min(len(name.Str), 100)], value, 0, pricing.MaxCount/maxParts/4)
		}
		return err == nil
	})
	if protocol == policy.OpenAI {
		return openAIBill(usage), err
	}
	var counts anthropicUsage
	counts.merge(usage)
	return counts.bill(), err
}

// openAIBill reads the usage of any of OpenAI's routes, and of the servers that imitate them.
// Their parts can exceed the whole, so each is cut to what is left.
func openAIBill(usage gjson.Result) Bill {
	in, out := usage.Get("prompt_tokens_details"), usage.Get("completion_tokens_details")
	if !in.IsObject() {
		in = usage.Get("input_tokens_details")
	}
	if !out.IsObject() {
		out = usage.Get("output_tokens_details")
	}
	var u pricing.Usage
	prompt, total := count(usage, "prompt_tokens", "input_tokens"), count(usage, "total_tokens")
	u.OutputTokens = count(usage, "completion_tokens", "output_tokens")
	if prompt == 0 && u.OutputTokens == 0 {
		prompt = total
	}
	// Gemini and xAI leave thinking out of the completion, but not out of the total.
	hidden := max(total-prompt-u.OutputTokens, 0)
	u.OutputTokens += hidden
	u.CacheReadTokens = min(max(count(in, "cached_tokens"), count(usage, "prompt_cache_hit_tokens")), prompt)
	u.CacheWriteTokens = min(count(in, "cache_write_tokens"), prompt-u.CacheReadTokens)
	u.InputTokens = prompt - u.CacheReadTokens - u.CacheWriteTokens
	u.AudioInputTokens = min(count(in, "audio_tokens"), u.InputTokens)
	u.ReasoningTokens = min(max(count(out, "reasoning_tokens"), hidden), u.OutputTokens)
	u.AudioOutputTokens = min(count(out, "audio_tokens"), u.OutputTokens)
	bill := Bill{Parts: []Part{{Usage: u}}}
	bill.setUnit(UnitWebSearches, count(usage, "server_tool_use_details.web_search_requests", "server_tool_use.web_search_requests"))
	return bill
}

// anthropicUsage takes in the usage objects of a stream. Their counts are running totals, so each replaces the last.
type anthropicUsage struct {
	input, output, read, written, forAnHour, thinking, searches int64
	tier, speed, region                                         string
	iterations                                                  []Part
}

func (a *anthropicUsage) merge(usage gjson.Result) {
	for path, into := range map[string]*int64{
		"input_tokens": &a.input, "output_tokens": &a.output, "cache_read_input_tokens": &a.read, "cache_creation_input_tokens": &a.written,
		"cache_creation.ephemeral_1h_input_tokens": &a.forAnHour, "output_tokens_details.thinking_tokens": &a.thinking,
		"server_tool_use.web_search_requests": &a.searches,
	} {
		if usage.Get(path).Type == gjson.Number {
			*into = count(usage, path)
		}
	}
	if !present(usage.Get("cache_creation_input_tokens")) && usage.Get("cache_creation").IsObject() {
		a.written = a.forAnHour + count(usage, "cache_creation.ephemeral_5m_input_tokens")
	}
	a.tier, a.speed, a.region = cmp.Or(label(usage.Get("service_tier")), a.tier), cmp.Or(label(usage.Get("speed")), a.speed), cmp.Or(label(usage.Get("inference_geo")), a.region)
	if list := usage.Get("iterations"); list.Get("0").IsObject() {
		a.iterations = readIterations(list)
	}
}

// label copies a short name out of a reply, or is empty if it is none that could be stored.
func label(value gjson.Result) string {
	if fault.CheckText("", value.Str, 64) != nil {
		return ""
	}
	return strings.Clone(value.Str)
}

func readIterations(list gjson.Result) (parts []Part) {
	declined := false
	each(list, func(iteration gjson.Result) {
		var counts anthropicUsage
		if iteration.Get("iterations").Exists() {
			return
		}
		counts.merge(iteration)
		kind := iteration.Get("type").Str
		if declined && kind == "fallback_message" {
			// An attempt that declined before any output is reported, and not billed.
			parts = parts[:len(parts)-1]
		}
		declined = counts.output == 0 && (kind == "message" || kind == "fallback_message")
		if len(parts) < maxParts {
			parts = append(parts, Part{Model: label(iteration.Get("model")), Usage: counts.usage()})
		} else if last := &parts[maxParts-1].Usage; last.TotalTokens() < pricing.MaxCount/maxParts {
			*last, declined = last.Plus(1, counts.usage()), false
		}
	})
	return parts
}

func (a *anthropicUsage) usage() pricing.Usage {
	forAnHour := min(a.forAnHour, a.written)
	return pricing.Usage{
		InputTokens: a.input, CacheReadTokens: a.read, CacheWriteTokens: a.written - forAnHour, CacheWrite1hTokens: forAnHour,
		OutputTokens: a.output, ReasoningTokens: min(a.thinking, a.output),
	}
}

// bill prefers the iterations, since the counts at the top leave out compaction, advisors and earlier attempts.
func (a *anthropicUsage) bill() Bill {
	bill := Bill{Parts: a.iterations, ServiceTier: anthropicTier(a.tier, a.speed, a.region)}
	if len(bill.Parts) == 0 {
		bill.Parts = []Part{{Usage: a.usage()}}
	}
	bill.setUnit(UnitWebSearches, a.searches)
	return bill
}

// anthropicTier joins what stacks, as prices read it: "priority+fast+us".
func anthropicTier(tier, speed, region string) string {
	if speed == "fast" {
		tier += "+fast"
	}
	if region == "us" {
		tier += "+us"
	}
	return strings.TrimPrefix(tier, "+")
}
