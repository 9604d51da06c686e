package wire

import (
	"cmp"
	"hash/maphash"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/wire/tokens"
)

const (
	// A model with no public tokenizer is held at half as much again as o200k_base counts.
	// It is taken to need at least three quarters of that count.
	marginOver, marginUnder = 150, 75
	// Below deepest, a prompt is counted as the JSON that it is.
	deepest = 8

	encryptedBytesPerToken = 6
)

// Reader is how a model reads a prompt.
type Reader struct {
	// Encoding is empty for a model with no public tokenizer.
	Encoding string
	Model    string
}

// Size is how large a prompt is.
type Size struct {
	// Hold is what to reserve, in the class that the request asks for.
	Hold pricing.Usage
	// Likely is the best guess, for a call whose provider never says.
	Likely int64
	// Least is what must fit the model's window. A call that may fit is left to the provider.
	Least int64
	// namesFiles is set when the prompt names a file that it does not bring.
	namesFiles bool
}

// Add puts more tokens in the prompt, in the class that it asks for.
func (s *Size) Add(held, likely int64) {
	s.Likely += likely
	switch {
	case s.Hold.CacheWrite1hTokens > 0:
		s.Hold.CacheWrite1hTokens += held
	case s.Hold.CacheWriteTokens > 0:
		s.Hold.CacheWriteTokens += held
	default:
		s.Hold.InputTokens += held
	}
}

func withMargin(words int64) int64 { return (words*marginOver + 99) / 100 }

type knownSize struct {
	Reader
	Size
}

// Size counts the prompt, once for each reader.
func (r *Request) Size(reader Reader) Size {
	for _, known := range r.sizes {
		if known.Reader == reader {
			return known.Size
		}
	}

	size := r.Route.Size(r, reader)
	if !r.Route.TakesCap() {
		// A window is for each of an embedding's inputs, not for their sum.
		size.Least = 0
	}
	r.sizes = append(r.sizes, knownSize{Reader: reader, Size: size})
	return size
}

// SizeCommon is the Size of a route whose prompt is a conversation and no more.
func SizeCommon(r *Request, reader Reader) Size {
	counter := r.NewCounter(reader)
	counter.Conversation(r)
	return counter.Size()
}

// HeldFor is what one message adds, at most, to the tokens held for the request.
func (r *Request) HeldFor(reader Reader, message string) int64 {
	counter := r.NewCounter(reader)
	r.Route.Protocol.CountMessage(&counter, gjson.Parse(message))
	return counter.Size().Hold.PromptTokens()
}

// HeldFor is the same for some text.
func (reader Reader) HeldFor(text string) int64 {
	counter := Counter{reader: reader, encoding: tokens.Named(reader.Encoding)}
	counter.Text(text)
	return counter.Size().Hold.InputTokens
}

// Counting is how a provider counts the parts of a prompt that are not plain text.
type Counting struct {
	Image func(picture tokens.Picture, model string) int64
	// Function counts a function that the model is offered. If it is nil, the function counts as the JSON that it is.
	Function func(function gjson.Result, reader Reader) int64
	// A list of tools adds about ToolList tokens of text, and a prompt of the provider's own of HiddenToolPrompt.
	ToolList, HiddenToolPrompt int64
}

// Counter adds up a prompt. It walks any JSON, and knows the parts of messages that are not text by their names.
type Counter struct {
	reader   Reader
	encoding *tokens.Encoding
	counting Counting
	// salt sets apart what is remembered for this reader and route.
	salt uint64
	counts
}

// counts are what a Counter has found.
type counts struct {
	// text is counted as the model will. rough is text that the provider rewrites first, and other is not text.
	text, rough, other, audio int64
	namesFiles                bool
	// cacheFor is the longest that the request asks for its prompt to be cached: "", "5m" or "1h".
	cacheFor string
	// loadedTools has the hashes of the names of the deferred tools that the conversation has brought in.
	loadedTools map[uint64]bool
}

// NewCounter returns an empty counter for the request's route.
func (r *Request) NewCounter(reader Reader) Counter {
	return Counter{
		reader: reader, encoding: tokens.Named(reader.Encoding), counting: r.Route.Counting,
		salt: maphash.Comparable(seed, [...]string{reader.Encoding, reader.Model, r.Route.Path}),
	}
}

// Size is that of all that has been counted.
func (c *Counter) Size() Size {
	words := c.text + c.rough
	size := Size{Likely: words + c.other + c.audio, Least: c.text, namesFiles: c.namesFiles}
	if c.reader.Encoding == "" {
		words = withMargin(words)
		size.Least = c.text * marginUnder / 100
	}

	switch held := words + c.other; c.cacheFor {
	case "":
		size.Hold.InputTokens = held
	case "1h":
		size.Hold.CacheWrite1hTokens = held
	default:
		size.Hold.CacheWriteTokens = held
	}
	size.Hold.InputTokens += c.audio
	size.Hold.AudioInputTokens = c.audio
	return size
}

// Text counts plain text.
func (c *Counter) Text(text string) { c.text += c.encoding.Count(text) }

// Tokens adds tokens that are known exactly.
func (c *Counter) Tokens(count int64) { c.other += count }

// Value counts the text and the media in any JSON.
func (c *Counter) Value(value gjson.Result) { c.value(value, "", 0) }

// ShallowValue is Value for JSON that should be little more than a string.
func (c *Counter) ShallowValue(value gjson.Result) { c.value(value, "", deepest-3) }

// Conversation counts a request's turns, instructions, tools and output format.
func (c *Counter) Conversation(r *Request) {
	turns := r.Get(r.Route.Turns)
	if turns.Type == gjson.String && r.Route.TextIsTurn {
		c.turn("user", turns)
	}
	c.Turns(r)
	// Every reply is primed with three tokens.
	c.text += 3
	c.Part(r, "system", (*Counter).instructions)
	c.Part(r, "instructions", (*Counter).instructions)

	// The tools come after the messages, which say which deferred ones are loaded.
	c.Part(r, "tools", (*Counter).tools)
	c.Part(r, "functions", (*Counter).tools)

	c.JSON(r.Get("response_format").Get("json_schema"))
	c.JSON(r.Get("text").Get("format"))
	c.JSON(r.Get("output_config").Get("format"))
	c.JSON(r.Get("prediction"))
	c.cacheMark(r.Get("cache_control"))
}

// Encrypted counts reasoning that only the provider can read.
func (c *Counter) Encrypted(value gjson.Result) {
	c.other += int64(len(value.Raw) / encryptedBytesPerToken)
}

// File counts a file that the request names but does not bring.
func (c *Counter) File() {
	c.namesFiles = true
	c.other += max(c.picture(tokens.Unseen), LeastFileTokens)
}

// JSON counts a value as it is written.
func (c *Counter) JSON(value gjson.Result) { c.rough += c.encoding.Count(value.Raw) }

func (c *Counter) turn(role string, content gjson.Result) {
	if Present(content) {
		c.text += 3 + c.encoding.Count(role)
		c.value(content, "", 0)
	}
}

func (c *Counter) instructions(content gjson.Result) { c.turn("system", content) }

func (c *Counter) message(message gjson.Result) {
	c.text += 3
	c.value(message, "", 0)
}

// value counts the text in a part of a message, whatever its members are called, and its media as media.
func (c *Counter) value(part gjson.Result, name string, depth int) {
	switch {
	case part.Type == gjson.String && isInlineMedia(name, part.Str):
		c.media(part.Str, unknownMedia)
	case part.Type == gjson.String:
		c.Text(part.Str)
		if name == "name" && depth == 1 {
			c.text++
		}
	case part.Type != gjson.JSON:
	case depth >= deepest:
		c.JSON(part)
	case part.IsArray():
		Each(part, func(item gjson.Result) { c.value(item, name, depth+1) })
	default:
		part.ForEach(func(key, member gjson.Result) bool {
			if !c.special(part, key.Str, member) {
				c.value(member, key.Str, depth+1)
			}
			return true
		})
	}
}

// special counts a member of a part that is not plain text, and reports whether it was one.
func (c *Counter) special(part gjson.Result, name string, member gjson.Result) bool {
	switch name {
	case "type", "id", "call_id", "tool_call_id", "tool_use_id", "status", "detail", "signature",
		"annotations", "citations":
		// The model does not read these.
	case "cache_control", "prompt_cache_breakpoint":
		c.cacheMark(member)
	case "image_url":
		c.image(cmp.Or(member.Str, member.Get("url").Str), cmp.Or(member.Get("detail").Str, part.Get("detail").Str))
	case "file_id", "file_url":
		if Present(member) {
			c.File()
		}
	case "file_data":
		c.media(member.Str, documentMedia)
	case "input_audio":
		c.media(cmp.Or(member.Str, member.Get("data").Str), audioMedia)
	case "encrypted_content", "thought_signature":
		c.Encrypted(member)
	case "input":
		c.JSON(member)
	case "tools":
		return c.toolsItem(part.Get("type").Str, member)
	case "tool_name":
		c.loadTool(member.Str)
		return false
	case "source":
		return c.source(part.Get("type").Str, member)
	case "result", "data":
		switch part.Get("type").Str {
		case "image_generation_call":
			c.other += c.picture(tokens.Measure(member.Str))
		case "text":
			c.value(member, "text", deepest)
		case "redacted_thinking", "reasoning.encrypted":
			c.Encrypted(member)
		default:
			return false
		}
	default:
		return false
	}
	return true
}

// source counts the source of an image or a document, and reports whether it was media.
func (c *Counter) source(kind string, source gjson.Result) bool {
	switch how := source.Get("type").Str; {
	case kind == "image":
		c.other += c.picture(tokens.Measure(source.Get("data").Str))
	case kind == "document" && how != "text" && how != "content":
		c.namesFiles = c.namesFiles || how != "base64"
		c.media(source.Get("data").Str, documentMedia)
	default:
		return false
	}
	return true
}

func (c *Counter) cacheMark(mark gjson.Result) {
	switch {
	case !mark.IsObject(), c.cacheFor == "1h":
	case mark.Get("ttl").Str == "1h":
		c.cacheFor = "1h"
	default:
		c.cacheFor = "5m"
	}
}
