package gateway_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/demo/fakeprovider"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/testkit/webtest"
)

func TestWhatAProvidersFailureComesTo(t *testing.T) {
	s := start(t)
	released := []string{"kind=release", "reason=provider_error", "cost=0"}
	quoting := `{"error": {"message": "Bad thing with ` + providerKey + `"}}`

	s.replies(http.StatusBadRequest, quoting, "X-Request-Id", "req_1", "X-Echo", providerKey, "Openai-Organization", "the-operator")
	s.chat("").Want(http.StatusBadRequest, "error.message=Bad thing with [redacted]", "X-Request-Id=req_1", "X-Echo=", "Openai-Organization=")
	s.booked(released...)
	s.replies(http.StatusInternalServerError, `{"error": {}, "usage": {"prompt_tokens": 1000, "completion_tokens": 800}}`)
	s.chat("").Want(http.StatusInternalServerError)
	s.booked("kind=settle", "cost=0.01")
	s.replies(http.StatusOK, "data: "+quoting+"\n\n")
	if got := s.chat(`, "stream": true`).Want(http.StatusOK); !strings.Contains(got.Body, "with [redacted]") {
		t.Errorf("the client got %s", got.Body)
	}
	s.booked(released...)
	s.replies(http.StatusOK, `{"choices": [{"message": {"content": "one two three"}}]}`)
	s.chat("").Want(http.StatusOK)
	s.booked("input_tokens=12", "output_tokens=3", "estimated_cost=0.000054", "reason=no_usage")

	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTemporaryRedirect} {
		before := len(s.requests())
		s.replies(status, quoting, "Location", s.upstream.URL+"/elsewhere")
		s.chat("").Want(http.StatusBadGateway, "error.code=provider_error", "Location=")
		if s.booked(released...); len(s.requests()) != before+1 {
			t.Errorf("a %d was followed by another request", status)
		}
	}
	s.replies(http.StatusTooManyRequests, `{"error": {"message": "Request too large for m"}}`)
	s.chat("").Want(http.StatusTooManyRequests, "X-Should-Retry=false")
	s.booked(released...)
	s.replies(http.StatusTooManyRequests, quoting, "Retry-After", "17")
	s.chat("").Want(http.StatusServiceUnavailable, "error.code=over_capacity", "Retry-After=17", "error.retryable=true")
	s.booked("kind=release", "cost=0")

	s.Clock.Advance(time.Minute)
	s.provider(`"timeout_seconds": 1, "credentials": [{"name": "main"}]`)
	s.answers(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	s.chat(`, "max_tokens": 100`).Want(http.StatusGatewayTimeout, "error.code=provider_error")
	s.booked("kind=settle", "reason=no_answer", "output_tokens=100")
	s.chat(`, "stream": true`).Want(http.StatusGatewayTimeout)
	s.booked("kind=settle", "reason=no_answer", "input_tokens=12", "output_tokens=0", "estimated_cost=0.000024")
	// The third in a row shows a provider that answers nobody, and so is not at work.
	s.chat("").Want(http.StatusGatewayTimeout)
	s.booked("kind=release", "reason=timeout")
	s.upstream.Close()
	s.chat("").Want(http.StatusBadGateway, "error.retryable=true")
	s.booked(released...)

	var stored string
	must(t, s.Pool.QueryRow(t.Context(), "SELECT (SELECT string_agg(a::text, '') FROM audit_entries a) || string_agg(document::text || encode(keys, 'escape'), '') FROM providers").Scan(&stored))
	if shown := s.Admin(http.MethodGet, "/providers", "").Body; strings.Contains(stored+shown+s.Log(), providerKey) || strings.Contains(s.Log(), "Say this") {
		t.Error("the provider's key or a prompt is stored, shown or logged")
	}
}

func TestWhatPassesThroughToTheProvider(t *testing.T) {
	s := start(t)
	s.Call("sk-ant-another", http.MethodPost, messagesPath+"?beta=true", `{"model": "c", "max_tokens": 5, "novel": {"a": 1.50}}`,
		"X-Api-Key", s.key, "Anthropic-Beta", "new-thing", "X-Weir-User", "ana", "Cookie", "a=b", "Idempotency-Key", "1").Want(http.StatusOK)
	got := s.last()
	if headers := fmt.Sprint(got.Header); got.URL.String() != "/v1/messages?beta=true" || got.body != `{"model": "c", "max_tokens": 5, "novel": {"a": 1.50}}` ||
		got.Header.Get("X-Api-Key") != providerKey || got.Header.Get("Anthropic-Beta") != "new-thing" ||
		strings.Contains(strings.ToLower(headers), "weir") || got.Header.Get("Cookie")+got.Header.Get("Authorization")+got.Header.Get("Idempotency-Key") != "" {
		t.Errorf("the provider got %s %s %s", got.URL, headers, got.body)
	}
}

const word = `data: {"choices":[{"delta":{"content":" word"}}]}` + "\n\n"

// openStream has 1,000 tokens of prompt.
func (s *site) openStream(ctx context.Context) *http.Response {
	s.t.Helper()
	body := `{"model": "m", "stream": true, "messages": [{"role": "user", "content": "` + strings.Repeat(" a", 993) + `"}]}`
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+chatPath, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.key)
	response, err := http.DefaultClient.Do(request)
	must(s.t, err)
	return response
}

func gatewayGoroutines() int {
	stacks := make([]byte, 4<<20)
	return strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "web/gateway.(")
}

// This test counts goroutines, so it runs alone.
func TestADroppedStreamLeavesNothingBehind(t *testing.T) {
	s := open(t)
	s.Put(acme+"/limits/two", `{"scope": "tenant", "meter": "requests", "amount": 2, "window": "concurrent"}`)
	cancelled := make(chan struct{}, 1)
	s.answers(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat(word, 200))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		cancelled <- struct{}{}
	})
	for range 20 {
		ctx, leave := context.WithCancel(t.Context())
		response := s.openStream(ctx)
		// The provider has not finished, so a gateway that buffered would never give these.
		_, err := io.ReadFull(response.Body, make([]byte, 200*len(word)))
		must(t, err)
		if gatewayGoroutines() == 0 {
			t.Fatal("an open stream has no goroutine to count")
		}
		leave()
		response.Body.Close()
		<-cancelled
		s.booked("cost=0.004", "estimated_cost=0.004", "reason=caller_left")
	}
	s.Admin(http.MethodGet, acme+"/limits/two/status", "").Want(http.StatusOK, "held=0")
	webtest.Await(t, "the gateway's goroutines to end", func() bool { return gatewayGoroutines() == 0 })
}

func TestABrokenStreamBreaksForTheClientToo(t *testing.T) {
	s := start(t)
	s.answers(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, strings.Repeat(word, 200), "data: {")
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	response := s.openStream(t.Context())
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err == nil || string(got) != strings.Repeat(word, 200) {
		t.Errorf("the client got %d bytes and %v", len(got), err)
	}
	s.booked("estimated_cost=0.004", "reason=stream_broke")
}

func TestAPlaceIsFreeBeforeTheStreamEnds(t *testing.T) {
	s := start(t)
	s.Put(acme+"/limits/one", `{"scope": "tenant", "meter": "requests", "amount": 1, "window": "concurrent"}`)
	for range 20 {
		response := s.openStream(t.Context())
		if response.StatusCode != http.StatusOK {
			t.Fatal(response.Status)
		}
		for lines := bufio.NewScanner(response.Body); lines.Scan() && lines.Text() != "data: [DONE]"; {
			continue
		}
		response.Body.Close()
	}
	s.usage("total.requests=20", "total.estimated_cost=0")
}

func TestACallIsBookedWhenItsCallerOrItsKeyHasGone(t *testing.T) {
	s := start(t)
	ctx, leave := context.WithCancel(t.Context())
	s.answers(func(w http.ResponseWriter, r *http.Request) {
		s.Admin(http.MethodDelete, acme+"/keys/app", "").Want(http.StatusNoContent)
		leave()
		r.Header.Set(fakeprovider.ScriptHeader, fakeprovider.Script{Usage: &pricing.Usage{InputTokens: 1000, OutputTokens: 800}, Takes: 300 * time.Millisecond}.String())
		s.fake.ServeHTTP(w, r)
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+chatPath, strings.NewReader(`{"model": "m"}`))
	must(t, err)
	request.Header.Set("X-Api-Key", s.key)
	if response, err := http.DefaultClient.Do(request); err == nil {
		response.Body.Close()
		t.Fatal("the caller did not leave")
	}
	s.booked("cost=0.01", "estimated_cost=0")
}

func TestProvidersKeepTheirKeys(t *testing.T) {
	s := start(t)
	shown := s.Admin(http.MethodGet, "/providers/openai", "").Want(http.StatusOK, "credentials.0.hint=ator", "credentials.0.api_key=")
	s.Admin(http.MethodPut, "/providers/openai", shown.Body).Want(http.StatusOK)
	if s.chat("").Want(http.StatusOK); s.last().Header.Get("Authorization") != "Bearer "+providerKey {
		t.Error("putting a provider back lost its key")
	}
	s.Admin(http.MethodPatch, "/providers/openai", `{"base_url": "https://other.example/v1"}`).Want(http.StatusBadRequest, "error.field=credentials[0].api_key")
	s.Admin(http.MethodDelete, "/providers/openai", "").Want(http.StatusNoContent)
	s.chat("").Want(http.StatusBadRequest, "error.code=unknown_model")
}
