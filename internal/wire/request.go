package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/wire/audio"
)

const (
	// MaxBody bounds a request, after any decompression.
	MaxBody = 32 << 20
	// MaxChoices bounds the outputs that one request asks for.
	MaxChoices = 128
)

// The units that the gateway counts.
const (
	UnitImages       = "images"
	UnitWebSearches  = "web_searches"
	UnitReasoning    = "reasoning"
	UnitFileSearches = "file_searches"
	UnitContainers   = "containers"
)

// Request is a call as a client wrote it.
type Request struct {
	Route  Route
	Model  string
	Stream bool
	// MaxOutput is nil if the request has no cap of its own. It bounds each of the Choices.
	MaxOutput *int64
	Choices   int64
	// User is whom the body says the call is for.
	User        string
	ServiceTier string
	// Units are the most that the request shows it may use.
	Units map[string]int64
	// OtherModels may be billed within the call: advisors and fallbacks.
	OtherModels []string
	// ImageTokens is the most that an image model with token prices puts out for the request.
	ImageTokens int64
	// Audio is the length of the file to be transcribed.
	Audio audio.Length
	// CachesFor12h is set when the request asks for the cache that lasts twelve hours.
	CachesFor12h bool
	// Stores is set when the provider will keep the reply, for later calls to go on from.
	Stores bool
	// InBackground is set when the provider answers at once, and goes on with the call afterwards.
	InBackground bool
	// ProviderTruncates is set when the request asks the provider to drop what does not fit the model's window.
	ProviderTruncates bool
	// AsItIs is set when the request is not to be shortened, or not again.
	AsItIs bool
	// CountedDocuments is nil until the provider has been asked to count the Documents, and 0 if it would not.
	CountedDocuments *int64

	// pathModel is the model that the call's path names, if it names one.
	pathModel string

	// form is nil for JSON. Otherwise body has those of its fields that are members.
	form    *form
	body    string
	members []member
	// turns are the items of the conversation, if that is a list.
	turns []string
	sizes []knownSize
	// variants has the variant of each unit that is not the plain one.
	variants map[string]string
	sides    []SideCall
}

// Parse takes over the body. It refuses JSON that a provider might read otherwise than Weir does.
func Parse(route Route, body []byte) (*Request, error) { return ParseFor(route, "", body) }

// ParseFor is Parse for a call whose path names a model. That counts in place of any that the body names.
func ParseFor(route Route, model string, body []byte) (*Request, error) {
	text := view(bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))))
	r := &Request{Route: route, Choices: 1, Model: model, pathModel: model, body: text}
	if err := r.findMembers(); err != nil {
		return nil, err
	}
	return r, route.Read(r)
}

// ParsePrompt makes a request of a conversation's parts, so that they can be counted. system and tools may be nil.
func ParsePrompt(route Route, model string, messages, system, tools []byte) (*Request, error) {
	body, err := json.Marshal(map[string]json.RawMessage{
		"model": json.RawMessage(Quote(model)), route.Turns: messages, cmp.Or(route.System, "system"): system, "tools": tools,
	})
	if err != nil {
		return nil, err
	}
	return Parse(route, body)
}

// changed is the same call with some other members.
func (r *Request) changed(changes Changes) (*Request, error) {
	return ParseFor(r.Route, r.pathModel, r.Patch(changes))
}

// Get returns a member at the top of the body. The name must be among the protocol's Members.
func (r *Request) Get(name string) gjson.Result {
	for i := range r.members {
		if r.members[i].name == name {
			return r.members[i].value
		}
	}
	return gjson.Result{}
}

// EachMember visits everything at the top of the body, be it among the protocol's Members or not.
func (r *Request) EachMember(visit func(name string, value gjson.Result)) {
	for i := range r.members {
		visit(r.members[i].key, r.members[i].value)
	}
}

// EachTurn visits the items of the conversation, if that is a list.
func (r *Request) EachTurn(visit func(gjson.Result)) {
	for _, turn := range r.turns {
		visit(gjson.Parse(turn))
	}
}

// Has reports whether a member is there and is not null.
func (r *Request) Has(name string) bool { return Present(r.Get(name)) }

// Text reads a member that is a name, or is absent.
func (r *Request) Text(name string) (string, error) {
	value := r.Get(name)
	if Present(value) && value.Type != gjson.String {
		return "", errs.Invalid(name, "must be a string")
	}
	// It is a copy, so that it does not keep the whole body in memory.
	return strings.Clone(value.Str), errs.CheckName(name, value.Str)
}

// Flag reads a member that is true or false.
func (r *Request) Flag(name string, ifAbsent bool) (bool, error) {
	switch value := r.Get(name); {
	case !Present(value):
		return ifAbsent, nil
	case value.IsBool():
		return value.Bool(), nil
	default:
		return false, errs.Invalid(name, "must be true or false")
	}
}

// Use adds to what the request may use of a unit.
func (r *Request) Use(unit string, count int64) {
	if r.Units == nil {
		r.Units = map[string]int64{}
	}
	r.Units[unit] = min(r.Units[unit]+count, pricing.MaxCount)
}

// SetVariant says which variant of a unit the request asks for.
func (r *Request) SetVariant(unit, variant string) {
	if r.variants == nil {
		r.variants = map[string]string{}
	}
	r.variants[unit] = variant
}

// Detail marks the parts of a hold that have prices of their own. The hold must have its tokens and units.
func (r *Request) Detail(hold *pricing.Usage) {
	setVariants(hold, r.variants)
	if r.Route.Output == pricing.Images {
		hold.ImageOutputTokens = hold.OutputTokens
	}
	if r.CachesFor12h {
		written := hold.InputTokens - hold.AudioInputTokens - hold.ImageInputTokens
		hold.InputTokens -= written
		hold.CacheWriteTokens += written
		hold.CacheWrite12hTokens = hold.CacheWriteTokens
	}
}

// NeedsCap reports whether the request has a cap, or its provider would refuse it without one.
func (r *Request) NeedsCap() bool { return r.MaxOutput != nil || r.Route.RequiresCap }

// Ultrafast is the service tier whose replies give rate limits of its own.
const Ultrafast = "ultrafast"

// ThrottledTier is the request's service tier if a provider can throttle that while it serves ordinary calls.
// Otherwise it is empty.
func (r *Request) ThrottledTier() string {
	switch asked, _, _ := strings.Cut(r.ServiceTier, "+"); asked {
	case "fast", "priority":
		return "fast"
	case Ultrafast, "flex":
		return asked
	default:
		return ""
	}
}

// Forget lets go of the body, once nothing more will be sent. Sizes that were asked for are kept.
func (r *Request) Forget() { r.body, r.form, r.members, r.turns, r.sides = "", nil, nil, nil, nil }
