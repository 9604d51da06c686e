package provider

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/pricing"
	"github.com/weir/weir/internal/tokens"
)

// pendingOutput is how much output text waits before it is counted.
const pendingOutput = 4096

// Meter follows one reply, whole or event by event, and says what it will be billed.
type Meter struct {
	route  Route
	asked  map[string]int64
	prompt pricing.Usage
	// hidesUsage is set when Weir asked for the usage and the client did not.
	hidesUsage, alwaysSearches bool

	// reported is set once there are counts, and final once they are the last word.
	reported, final bool
	openAI          Bill
	anthropic       anthropicUsage
	tier            string
	used            map[string]int64

	encoding *tokens.Encoding
	text     []byte
	counted  int64
	// hasOutput is set by any content, text or not.
	hasOutput, refused, failed bool

	// Stored are the ids of what the provider has stored, as they become known. The caller takes them away.
	Stored []string
	stores bool
}

// Meter is for a reply from a model that reads as the reader does.
func (r *Request) Meter(reader Reader) *Meter {
	return &Meter{
		route: r.Route, asked: r.Units, prompt: pricing.Usage{InputTokens: r.Size(reader).Likely}, encoding: tokens.Named(reader.Encoding),
		hidesUsage: r.Route == Chat && !r.wantsUsage, stores: r.Stores,
		alwaysSearches: r.Route == Chat && r.Units[UnitWebSearches] > 0 && !present(r.fields[fTools]),
	}
}

// Verdict says what to do with an event.
type Verdict int

const (
	Pass Verdict = iota
	// Hide is for the chunk that only Weir asked for.
	Hide
	// Last is for the event at which a client takes the reply to be over.
	Last
)

// Body reads a reply that is not a stream.
func (m *Meter) Body(body []byte) {
	reply := gjson.Parse(view(body))
	if !reply.IsObject() {
		return
	}
	switch m.route {
	case Responses:
		m.response(reply)
	case Messages:
		m.message(reply)
		m.stop(reply)
		m.final = m.reported
	default:
		m.chunk(reply, "message")
		m.final = m.reported
	}
}

// Event reads the data of one event of a stream.
func (m *Meter) Event(data []byte) Verdict {
	text := strings.TrimSpace(view(data))
	event := gjson.Parse(text)
	switch {
	case text == "[DONE]":
		m.final = m.reported
		return Last
	case !event.IsObject():
		return Pass
	case m.route == Responses:
		return m.responsesEvent(event)
	case m.route == Messages:
		return m.messagesEvent(event)
	default:
		return m.chunk(event, "delta")
	}
}

func (m *Meter) output(text string) {
	if text == "" {
		return
	}
	if m.hasOutput, m.text = true, append(m.text, text...); len(m.text) >= pendingOutput {
		counted, rest := m.encoding.CountStart(view(m.text))
		m.counted, m.text = m.counted+counted, append(make([]byte, 0, len(rest)), rest...)
	}
}

func (m *Meter) outputAt(object gjson.Result, names ...string) {
	for _, name := range names {
		m.output(object.Get(name).Str)
	}
}

func (m *Meter) use(unit string) {
	if m.used == nil {
		m.used = map[string]int64{}
	}
	m.used[unit]++
	m.hasOutput = true
}

func (m *Meter) store(id gjson.Result) {
	if id.Str != "" && len(m.Stored) < MaxReferences && fault.CheckName("", id.Str) == nil {
		m.Stored = append(m.Stored, strings.Clone(id.Str))
	}
}

func (m *Meter) openAIUsage(usage gjson.Result) bool {
	if !hasCounts(usage) {
		return false
	}
	// Some servers send zeros until the end.
	if bill := openAIBill(usage); bill.Total().TotalTokens() > 0 {
		m.openAI, m.reported = bill, true
	}
	return true
}

// chunk reads a chat's, an embedding's or an image's reply or event. A choice's content is in the member named part.
func (m *Meter) chunk(chunk gjson.Result, part string) Verdict {
	var choices, hasUsage, failed, running bool
	verdict := Pass
	chunk.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "usage":
			hasUsage = m.openAIUsage(value) || hasUsage
		case "x_groq":
			hasUsage = m.openAIUsage(value.Get("usage")) || hasUsage
		case "service_tier":
			m.tier = cmp.Or(label(value), m.tier)
		case "error":
			failed = present(value)
		case "choices":
			each(value, func(choice gjson.Result) {
				choices, running = true, running || !present(choice.Get("finish_reason"))
				m.choice(choice.Get(part))
			})
		case "data":
			if m.hasOutput = m.hasOutput || value.IsArray(); m.route == Images {
				each(value, func(gjson.Result) { m.use(UnitImages) })
			}
		case "type":
			m.hasOutput = m.hasOutput || strings.HasSuffix(value.Str, ".partial_image")
			if strings.HasSuffix(value.Str, ".completed") && m.route == Images {
				if m.use(UnitImages); m.used[UnitImages] >= m.asked[UnitImages] {
					verdict = Last
				}
			}
		}
		return true
	})
	// Usage beside a choice that goes on is a running total.
	m.failed, m.final = m.failed || failed, m.final || hasUsage && m.reported && (!running || failed)
	if hasUsage && !choices && !failed && m.hidesUsage {
		return Hide
	}
	return verdict
}

func (m *Meter) choice(content gjson.Result) {
	content.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "content", "refusal", "reasoning", "reasoning_content":
			m.output(value.Str)
		case "audio":
			m.outputAt(value, "transcript")
			m.hasOutput = m.hasOutput || value.IsObject()
		case "function_call":
			m.outputAt(value, "name", "arguments")
		case "tool_calls":
			each(value, func(call gjson.Result) { m.outputAt(call, "function.name", "function.arguments", "custom.input") })
		}
		return true
	})
}

func (m *Meter) responsesEvent(event gjson.Result) Verdict {
	switch kind := event.Get("type").Str; kind {
	case "response.created":
		if m.stores {
			m.store(event.Get("response.id"))
		}
	case "response.output_item.done":
		m.item(event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		m.response(event.Get("response"))
		m.failed = kind == "response.failed"
		return Last
	case "error":
		m.failed = true
	default:
		if strings.HasSuffix(kind, ".delta") && kind != "response.audio.delta" {
			m.outputAt(event, "delta")
		}
	}
	return Pass
}

func (m *Meter) item(item gjson.Result) {
	if unit := unitOfTool(item.Get("type").Str); unit != "" && item.Get("status").Str != "failed" {
		m.use(unit)
	}
}

// response reads a whole response, which takes the place of whatever its events said.
func (m *Meter) response(response gjson.Result) {
	output, streamed := response.Get("output"), m.counted > 0 || len(m.text) > 0
	if output.Get("0").Exists() {
		m.used = nil
	}
	if m.stores {
		m.store(response.Get("id"))
	}
	each(output, func(item gjson.Result) {
		m.item(item)
		if m.store(item.Get("container_id")); m.stores {
			m.store(item.Get("id"))
		}
		if !streamed {
			m.outputAt(item, "arguments", "input")
			each(item.Get("content"), func(part gjson.Result) { m.outputAt(part, "text", "refusal") })
		}
	})
	m.final = m.openAIUsage(response.Get("usage")) && m.reported
	m.tier = cmp.Or(label(response.Get("service_tier")), m.tier)
	if searches := response.Get("tool_usage.web_search"); searches.Get("num_requests").Type == gjson.Number {
		// Opening a page is an item too, and no search.
		delete(m.used, UnitWebSearches)
		if m.reported {
			m.openAI.setUnit(UnitWebSearches, count(searches, "num_requests"))
		}
	}
}

func (m *Meter) messagesEvent(event gjson.Result) Verdict {
	switch event.Get("type").Str {
	case "message_start":
		m.message(event.Get("message"))
	case "content_block_start":
		m.block(event.Get("content_block"))
	case "content_block_delta":
		m.outputAt(event.Get("delta"), "text", "thinking", "partial_json", "content")
	case "message_delta":
		m.stop(event.Get("delta"))
		if usage := event.Get("usage"); hasCounts(usage) {
			m.anthropic.merge(usage)
			m.reported, m.final = true, true
		}
	case "message_stop":
		return Last
	case "error":
		m.failed = true
	}
	return Pass
}

func (m *Meter) message(message gjson.Result) {
	each(message.Get("content"), m.block)
	if usage := message.Get("usage"); hasCounts(usage) {
		m.anthropic.merge(usage)
		m.reported = true
	}
}

func (m *Meter) block(block gjson.Result) {
	m.outputAt(block, "text", "thinking", "name")
	kind := block.Get("type").Str
	if m.hasOutput = m.hasOutput || kind != "text" && kind != "thinking"; kind == "server_tool_use" {
		if name := block.Get("name").Str; name == "web_search" {
			m.use(UnitWebSearches)
		} else if strings.Contains(name, "code_execution") {
			m.use(UnitContainers)
		}
	}
}

func (m *Meter) stop(end gjson.Result) {
	m.refused = end.Get("stop_reason").Str == "refusal"
	m.store(end.Get("container.id"))
}

// Failed reports whether the provider sent an error within the reply.
func (m *Meter) Failed() bool { return m.failed }

// Confirmed reports whether the provider has said what the whole call used.
func (m *Meter) Confirmed() bool { return m.final }

// HasOutput reports whether the model has put out anything.
func (m *Meter) HasOutput() bool { return m.hasOutput }

// Bill is the provider's own if it is Confirmed. Otherwise it is the prompt and the output so far.
func (m *Meter) Bill() Bill {
	bill := Bill{Parts: []Part{{Usage: m.prompt}}}
	switch {
	case m.route == Messages && m.refused && !m.hasOutput && len(m.anthropic.iterations) < 2:
		// Anthropic reports a refusal before any output, and does not bill it.
		return Bill{Parts: []Part{{}}}
	case m.route == Messages && m.reported:
		bill = m.anthropic.bill()
	case m.reported:
		bill = m.openAI
		bill.ServiceTier = m.tier
	default:
		bill.ServiceTier = m.tier
	}
	if first := &bill.Parts[0].Usage; !m.final {
		bill.Estimated = true
		first.OutputTokens = max(first.OutputTokens, m.counted+m.encoding.Count(view(m.text)))
	}
	for unit, used := range m.used {
		switch {
		case unit == UnitContainers:
			bill.setUnit(unit, 1)
		case unit == UnitWebSearches && (m.route == Messages && m.final || bill.Parts[0].Usage.Units[unit] > 0):
		default:
			bill.setUnit(unit, used)
		}
	}
	if m.alwaysSearches && bill.Parts[0].Usage.Units[UnitWebSearches] == 0 {
		bill.setUnit(UnitWebSearches, 1)
	}
	for _, unit := range askedUnits {
		bill.setUnit(unit, m.asked[unit])
	}
	return bill
}
