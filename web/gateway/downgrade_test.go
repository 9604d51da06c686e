package gateway_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestADowngradeOnEveryRoute(t *testing.T) {
	s := start(t)
	for name, model := range map[string]string{
		"mini":        `"provider": "openai", "prices": {"input": "0.2", "output": "1"}`,
		"nano":        `"provider": "openai", "prices": {"input": "0.05", "output": "0.4"}`,
		"c-mini":      `"provider": "anthropic", "prices": {"input": "0.2", "output": "1"}`,
		"vectors":     `"provider": "openai", "prices": {"input": "0.13"}`,
		"vectors-low": `"provider": "openai", "prices": {"input": "0.02"}`,
		"painter":     `"provider": "openai", "prices": {"units": {"images": "0.04"}}`,
		"sketcher":    `"provider": "openai", "prices": {"units": {"images": "0.02"}}`,
	} {
		s.Put("/models/"+name, "{"+model+"}")
	}

	const embeddings, images = "/v1/embeddings", "/v1/images/generations"
	rest := map[string]string{
		chatPath: hello, "/v1/responses": `"input": "Hi"`, messagesPath: hello + `, "max_tokens": 100`,
		embeddings: `"input": "Hi"`, images: `"prompt": "A weir"`, "/v1/reserve": `"input_tokens": 1000`,
	}
	for _, c := range []struct {
		path, asked, target string
		moves               bool
	}{
		{chatPath, "m", "mini", true},
		{"/v1/responses", "m", "mini", true},
		{messagesPath, "c", "c-mini", true},
		{embeddings, "vectors", "vectors-low", true},
		{images, "painter", "sketcher", true},
		{"/v1/reserve", "m", "mini", true},

		{embeddings, "vectors", "nano", false},
		{images, "painter", "nano", false},
		{chatPath, "m", "vectors-low", false},
		{chatPath, "m", "sketcher", false},
		{messagesPath, "c", "mini", false},
		{"/v1/reserve", "vectors", "nano", false},

		{chatPath, "nano", "mini", false},
		{embeddings, "vectors-low", "vectors", false},
		{images, "sketcher", "painter", false},
		{"/v1/reserve", "nano", "mini", false},
	} {
		s.Put(acme+"/limits/soft", `{"scope": "tenant", "meter": "cost", "amount": "0", "window": "total", "action": "downgrade", "downgrade_to": "`+c.target+`"}`)
		answer := s.Call(s.key, http.MethodPost, c.path, `{"model": "`+c.asked+`", `+rest[c.path]+`}`)
		switch {
		case !c.moves:
			answer.Want(http.StatusTooManyRequests, "error.limit=soft")
		case c.path == "/v1/reserve":
			answer.Want(http.StatusOK, "model="+c.target)
		default:
			answer.Want(http.StatusOK, "X-Weir-Model="+c.target)
			if sent := s.sent("model"); sent != `"`+c.target+`"` {
				t.Errorf("on %s the provider was asked for %s", c.path, sent)
			}
		}
	}

	// Counting tokens is free, so it is neither moved nor refused.
	s.Call(s.key, http.MethodPost, messagesPath+"/count_tokens", `{"model": "c", `+hello+`}`).Want(http.StatusOK)
	if sent := s.sent("model"); sent != `"c"` {
		t.Errorf("the tokens of %s were counted", sent)
	}
}

func TestARefusalSaysWhyItsDowngradeWasSkipped(t *testing.T) {
	s := start(t)
	const cheap = `"prices": {"input": "0.2", "output": "1"}`
	s.Put("/models/banned", `{"provider": "anthropic", `+cheap+`}`)
	s.Put("/models/tiny", `{"provider": "anthropic", "context_window": 20, `+cheap+`}`)
	s.Put("/models/elsewhere", `{"provider": "openai", `+cheap+`}`)
	s.Put("/models/dear", `{"provider": "anthropic", "prices": {"input": "20", "output": "100"}}`)
	s.Admin(http.MethodPatch, acme+"/keys/app", `{"models": ["*", "!banned"]}`).Want(http.StatusOK)

	for target, why := range map[string]string{
		"banned":    `The key "app" does not allow the model "banned".`,
		"tiny":      "That model has no room for so many tokens.",
		"elsewhere": "That model does not take this route.",
		"dear":      "It would cost more there.",
	} {
		s.Put(acme+"/limits/soft", `{"scope": "tenant", "meter": "cost", "amount": "0", "window": "total", "action": "downgrade", "downgrade_to": "`+target+`"}`)
		answer := s.Call(s.key, http.MethodPost, messagesPath, `{"model": "c", "max_tokens": 100, `+hello+`}`)
		want := `The budget "soft" allows no spending. The call was not moved to "` + target + `". ` + why
		if got := answer.Want(http.StatusTooManyRequests).Get("error.message"); !strings.HasPrefix(got, want) {
			t.Errorf("the refusal says %q; want %q", got, want)
		}
	}
}
