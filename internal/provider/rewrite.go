package provider

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/policy"
)

// leastThinking is Anthropic's smallest budget, which must also be below the cap.
const leastThinking = 1024

// Terms are what a call was admitted on.
type Terms struct {
	// Model is the name that the provider knows.
	Model     string
	MaxOutput int64
	// CapField is the chat field that the provider obeys.
	CapField string
}

// Rewrite returns the body to send: the client's own, with the members that the terms decide in their places.
func (r *Request) Rewrite(terms Terms) []byte {
	// An empty value takes a member out.
	changes := map[field]string{}
	if r.fields[fModel].Str != terms.Model {
		name, _ := json.Marshal(terms.Model) // A string always encodes.
		changes[fModel] = string(name)
	}
	if r.Route.HasCap() {
		r.cap(terms, changes)
	}
	if r.Route == Chat && r.Stream {
		changes[fStreamOptions] = withMember(r.fields[fStreamOptions], "include_usage", "true")
	}
	return r.patch(changes)
}

func (r *Request) cap(terms Terms, changes map[field]string) {
	most, fields := strconv.FormatInt(terms.MaxOutput, 10), r.Route.capFields()
	given := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !present(r.fields[f]) })
	switch {
	case r.Route == Chat && terms.CapField == policy.MaxTokens:
		// Such a server ignores the newer field.
		changes[fMaxCompletionTokens], changes[fMaxTokens] = "", most
	case len(given) == 0:
		changes[fields[0]] = most
	default:
		for _, f := range given {
			changes[f] = strconv.FormatInt(min(int64(r.fields[f].Num), terms.MaxOutput), 10)
		}
	}

	thinking := r.fields[fThinking]
	budget := thinking.Get("budget_tokens").Int()
	if r.Route != Messages || budget < max(terms.MaxOutput, 1) || r.MaxOutput != nil && *r.MaxOutput == terms.MaxOutput {
		return
	}
	if changes[fThinking] = `{"type":"disabled"}`; terms.MaxOutput > leastThinking {
		// A quarter is left for the answer.
		changes[fThinking] = withMember(thinking, "budget_tokens", strconv.FormatInt(max(terms.MaxOutput*3/4, leastThinking), 10))
	}
}

// withMember sets a member of an object, in place of any other spelling of its name.
func withMember(object gjson.Result, name, value string) string {
	var text strings.Builder
	text.WriteString("{")
	if object.IsObject() {
		object.ForEach(func(key, member gjson.Result) bool {
			if !strings.EqualFold(key.Str, name) {
				text.WriteString(key.Raw + ":" + member.Raw + ",")
			}
			return true
		})
	}
	return text.String() + `"` + name + `":` + value + "}"
}

// patch writes the body with members replaced, added or taken out. Every other value keeps its bytes and its place.
func (r *Request) patch(changes map[field]string) []byte {
	body := append(make([]byte, 0, len(r.body)+128), '{')
	write := func(key, value string) {
		if value != "" {
			body = append(append(append(append(body, key...), ':'), value...), ',')
		}
	}
	gjson.Parse(r.body).ForEach(func(key, member gjson.Result) bool {
		value := member.Raw
		for f, changed := range changes {
			if fieldNames[f] == key.Str {
				value = changed
			}
		}
		write(key.Raw, value)
		return true
	})
	for f := range field(len(fieldNames)) {
		if !r.fields[f].Exists() && changes[f] != "" {
			write(`"`+fieldNames[f]+`"`, changes[f])
		}
	}
	// There is always a model, and so a last comma.
	body[len(body)-1] = '}'
	return body
}
