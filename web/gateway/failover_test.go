package gateway_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/demo/fakeprovider"
	"github.com/weir/weir/internal/testkit/webtest"
)

// place is a provider of its own, which works until it is given a fault.
type place struct {
	*httptest.Server
	fake  fakeprovider.Provider
	fault atomic.Pointer[http.HandlerFunc]
	calls atomic.Int64
}

func (s *site) addPlace(name, protocol, members string) *place {
	p := &place{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.calls.Add(1)
		if fault := p.fault.Load(); fault != nil {
			_, _ = io.Copy(io.Discard, r.Body)
			(*fault)(w, r)
			return
		}
		p.fake.ServeHTTP(w, r)
	}))
	s.t.Cleanup(func() { p.CloseClientConnections(); p.Close() })
	base := map[string]string{"openai": p.URL + "/v1", "anthropic": p.URL}[protocol]
	s.Put("/providers/"+name, `{"protocol": "`+protocol+`", "base_url": "`+base+`", "credentials": [{}]`+members+`}`)
	return p
}

func (p *place) fails(fault http.HandlerFunc) { p.fault.Store(&fault) }

func (p *place) mends() { p.fault.Store(nil) }

func says(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if w.Header().Set("Content-Type", "application/json"); !strings.HasPrefix(body, "{") {
			w.Header().Set("Content-Type", "text/event-stream")
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

// thenDrops cuts the connection after another handler has written.
func thenDrops(first http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		first(w, r)
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	}
}

func hangs(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func drops(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

var serverError = says(http.StatusInternalServerError, `{"error": {"message": "Oops"}}`)

// twoTargets gives the model m the targets east and west. A unit call costs $0.01 at east, and $0.02 at west.
func (s *site) twoTargets(westOrder int) (east, west *place) {
	east, west = s.addPlace("east", "openai", `, "first_byte_seconds": 1`), s.addPlace("west", "openai", "")
	s.Put("/models/m", fmt.Sprintf(`{"encoding": "o200k_base", "prices": {"input": "2", "output": "10"}, "targets": [{"provider": "east"},
		{"provider": "west", "upstream_model": "m-west", "order": %d, "prices": {"input": "4", "output": "20"}}]}`, westOrder))
	return east, west
}

// recovers makes a call to east that succeeds, so that the next failure is its first in a row.
func (s *site) recovers(east *place) {
	s.t.Helper()
	east.mends()
	s.Clock.Advance(time.Hour)
	s.chat("").Want(http.StatusOK, "X-Weir-Provider=east")
	s.booked("provider=east", "cost=0.01", "attempts=")
}

func TestACallMovesFromEachFailure(t *testing.T) {
	s := start(t)
	east, _ := s.twoTargets(1)
	const stream = `, "stream": true`
	headersOnly := func(w http.ResponseWriter, r *http.Request) {
		says(http.StatusOK, "")(w, r)
		w.(http.Flusher).Flush()
		hangs(w, r)
	}

	for _, c := range []struct {
		fault                 http.HandlerFunc
		more, failure, status string
		// unseen is the estimate for an attempt that the provider had taken on.
		unseen string
	}{
		{serverError, "", "server_error", "500", "0"},
		{says(http.StatusBadGateway, "<html>"), stream, "server_error", "502", "0"},
		{says(http.StatusTooManyRequests, `{}`), "", "throttled", "429", "0"},
		{says(http.StatusUnauthorized, `{}`), "", "bad_key", "401", "0"},
		{says(http.StatusNotFound, `{"error": {"code": "DeploymentNotFound"}}`), "", "missing_model", "404", "0"},
		{drops, "", "connection_failed", "", "0"},
		{hangs, "", "timed_out", "", "0.008024"},
		{headersOnly, stream, "timed_out", "200", "0.000024"},
		{thenDrops(says(http.StatusOK, `{"choices": [`)), "", "connection_failed", "200", "0.008024"},
		{thenDrops(says(http.StatusOK, ": working\n\n")), stream, "connection_failed", "200", "0"},
		{says(http.StatusOK, ""), stream, "connection_failed", "200", "0"},
		{says(http.StatusOK, `{"error": {"code": 502}}`), "", "server_error", "200", "0"},
		{says(http.StatusOK, `data: {"error": {"type": "server_error", "message": "Oops"}}`+"\n\ndata: [DONE]\n\n"), stream, "server_error", "200", "0"},
	} {
		east.fails(c.fault)
		if got := s.chat(c.more).Want(http.StatusOK, "X-Weir-Provider=west"); strings.Contains(got.Body, "Oops") || !strings.Contains(got.Body, "m-west") {
			t.Errorf("after %s the client got %s", c.failure, got.Body)
		}
		cost := map[string]string{"0": "0.02", "0.008024": "0.028024", "0.000024": "0.020024"}[c.unseen]
		s.booked("provider=west", "requests=1", "cost="+cost, "estimated_cost="+c.unseen, "attempts.#=2", "attempts.0.provider=east",
			"attempts.0.failure="+c.failure, "attempts.0.status="+c.status, "attempts.1.provider=west", "attempts.1.failure=")
		s.recovers(east)
	}
}

func TestACallStaysAfterItsOwnFaultOrAnyOutput(t *testing.T) {
	s := start(t)
	east, west := s.twoTargets(1)

	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity} {
		east.fails(says(status, `{"error": {"message": "Your fault"}}`))
		s.chat("").Want(status, "error.message=Your fault", "X-Weir-Provider=east")
		s.booked("kind=release", "provider=east", "attempts=")
	}
	east.fails(says(http.StatusOK, word+`data: {"error": {"type": "server_error"}}`+"\n\n"))
	if got := s.chat(`, "stream": true`).Want(http.StatusOK, "X-Weir-Provider=east"); !strings.HasPrefix(got.Body, word) {
		t.Errorf("the client got %s", got.Body)
	}
	s.booked("provider=east", "output_tokens=1", "attempts.0.failure=server_error")

	east.fails(thenDrops(says(http.StatusOK, word)))
	response := s.openStream(t.Context())
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err == nil || string(got) != word {
		t.Errorf("the client got %q and %v", got, err)
	}
	s.booked("provider=east", "reason=stream_broke")
	if west.calls.Load() != 0 {
		t.Error("a call moved")
	}
}

func TestAClaudeStreamThatOpensOverloadedMoves(t *testing.T) {
	s := start(t)
	east := s.addPlace("east", "anthropic", "")
	s.Put("/models/c", `{`+prices+`, "targets": [{"provider": "east"}, {"provider": "anthropic", "order": 1}]}`)
	east.fails(says(http.StatusOK, "event: message_start\n"+`data: {"type":"message_start","message":{"id":"lost","usage":{"input_tokens":9}}}`+
		"\n\nevent: error\n"+`data: {"type":"error","error":{"type":"overloaded_error"}}`+"\n\n"))

	got := s.Call(s.key, http.MethodPost, messagesPath, `{"model": "c", "max_tokens": 900, "stream": true, `+hello+`}`, fakeprovider.ScriptHeader, unit)
	if got.Want(http.StatusOK, "X-Weir-Provider=anthropic"); strings.Contains(got.Body, "lost") {
		t.Errorf("the client got %s", got.Body)
	}
	s.booked("cost=0.01", "attempts.0.failure=throttled")

	east.fails(drops)
	s.Clock.Advance(time.Minute)
	s.Call(s.key, http.MethodPost, messagesPath+"/count_tokens", `{"model": "c", `+hello+`}`).Want(http.StatusOK, "X-Weir-Provider=anthropic")
}

func TestAFailedAttemptsUsageIsBookedAtItsOwnPrices(t *testing.T) {
	s := start(t)
	east, west := s.twoTargets(1)
	east.fails(says(http.StatusInternalServerError, `{"error": {}, "usage": {"prompt_tokens": 1000, "completion_tokens": 300}}`))
	s.chat("").Want(http.StatusOK)
	s.booked("provider=west", "requests=1", "cost=0.025", "input_tokens=2000", "output_tokens=1100", "attempts.0.cost=0.005")

	west.fails(serverError)
	s.chat("").Want(http.StatusInternalServerError, "error.message=Oops")
	s.booked("kind=settle", "requests=1", "cost=0.005", "attempts.#=2")
}

func TestAttemptsAreBounded(t *testing.T) {
	s := start(t)
	east, west := s.twoTargets(1)
	s.Admin(http.MethodPatch, "/providers/east", `{"credentials": [{}, {}, {}, {}, {}, {}, {}, {}]}`).Want(http.StatusOK)

	// A provider that is down with all its credentials does not use up the attempts.
	east.fails(serverError)
	s.chat("").Want(http.StatusOK)
	s.booked("attempts.#=3")

	west.fails(serverError)
	s.chat("").Want(http.StatusInternalServerError)
	s.booked("kind=release", "cost=0", "attempts.#=5")
}

func TestTheHoldIsThatOfTheMostExpensiveTarget(t *testing.T) {
	s := start(t)
	east, _ := s.twoTargets(1)
	east.fails(func(w http.ResponseWriter, r *http.Request) {
		// The prompt has 12 tokens.
		s.Admin(http.MethodGet, acme+"/holds", "").Want(http.StatusOK, "items.#=1", "items.0.reserved.cost=0.020048")
		serverError(w, r)
	})
	s.chat(`, "max_tokens": 1000`).Want(http.StatusOK)
	s.booked("cost=0.02")

	// A free first target must not let the call's output escape a budget.
	east.mends()
	s.Put("/models/m", `{"prices": {"input": "0", "output": "0"}, "targets": [{"provider": "east"},
		{"provider": "west", "order": 1, "prices": {"input": "0", "output": "10"}}]}`)
	s.Put(acme+"/limits/small", `{"scope": "tenant", "meter": "cost", "amount": "0.22", "window": "total"}`)
	s.chat(`, "max_tokens": 100000`).Want(http.StatusOK, "X-Weir-Max-Output=10000")
}

func TestACallWhoseNodeDiesExpiresAtTheTargetThatItMovedTo(t *testing.T) {
	s := start(t)
	east, west := s.twoTargets(1)
	east.fails(serverError)
	west.fails(func(w http.ResponseWriter, r *http.Request) {
		tenant, err := s.Books.Tenant(1)
		must(t, err)
		webtest.Await(t, "the hold to move", func() bool {
			s.Clock.Advance(time.Hour)
			holds, err := s.Books.Counters.Due(t.Context(), tenant.ID, 1)
			return err == nil && len(holds) == 1 && strings.Contains(string(holds[0].Reservation), "west")
		})
		must(t, tenant.Sweep())
		s.Admin(http.MethodGet, acme+"/events", "").Want(http.StatusOK, "items.0.kind=expiry", "items.0.provider=west")
		says(http.StatusOK, `{"usage": {"prompt_tokens": 1000, "completion_tokens": 800}}`)(w, r)
	})
	s.chat("").Want(http.StatusOK)
	s.Books.Drain()
	s.Admin(http.MethodGet, acme+"/usage?group_by=provider", "").Want(http.StatusOK, "rows.#=1", "rows.0.provider=west", "rows.0.cost=0.02")
}

func TestWeightsShareCallsAndFullTargetsOverflow(t *testing.T) {
	s := start(t)
	east, west := s.twoTargets(0)
	s.Admin(http.MethodPatch, "/models/m", `{"targets": [{"provider": "east", "weight": 3}, {"provider": "west"}]}`).Want(http.StatusOK)
	// Runs make the draws the same each time.
	for i := range 400 {
		s.chat("", "X-Weir-Run", strconv.Itoa(i)).Want(http.StatusOK)
	}
	if got := east.calls.Load(); got < 270 || got > 330 || got+west.calls.Load() != 400 {
		t.Errorf("east had %d of 400 calls, and west %d", got, west.calls.Load())
	}

	s.Admin(http.MethodPatch, "/models/m", `{"targets": [{"provider": "east"}, {"provider": "west", "order": 1}]}`).Want(http.StatusOK)
	s.Admin(http.MethodPatch, "/providers/east", `{"credentials": [{"rpm": 2}]}`).Want(http.StatusOK)
	for _, provider := range []string{"east", "east", "west", "west"} {
		s.chat("").Want(http.StatusOK, "X-Weir-Provider="+provider)
	}
}

func TestAConversationStaysOnItsTargetWhileThatWorks(t *testing.T) {
	s := start(t)
	other := s.AddNode()
	east, west := s.twoTargets(1)
	turn := func(node *webtest.Node, run, provider string) {
		t.Helper()
		must(t, node.Targets.Sync(t.Context()))
		node.Call(s.key, http.MethodPost, chatPath, `{"model": "m", `+hello+`}`, "X-Weir-Run", run).Want(http.StatusOK, "X-Weir-Provider="+provider)
	}

	turn(s.Node, "moves", "east")
	east.fails(serverError)
	turn(s.Node, "moves", "west")
	east.mends()
	turn(other, "moves", "west")
	turn(other, "new", "east")

	west.fails(serverError)
	turn(other, "moves", "east")
	west.mends()
	turn(s.Node, "moves", "east")
}

func TestAStoredResponseIsFoundAtItsOwnTarget(t *testing.T) {
	s := start(t)
	east, west := s.twoTargets(1)
	east.fails(serverError)
	first := s.Call(s.key, http.MethodPost, "/v1/responses", `{"model": "m", "input": "Hi"}`).Want(http.StatusOK, "X-Weir-Provider=west")
	next := `{"model": "m", "input": "More", "previous_response_id": "` + first.Get("id") + `"}`

	// Both credentials are named key-1.
	east.mends()
	s.Call(s.key, http.MethodPost, "/v1/responses", next).Want(http.StatusOK, "X-Weir-Provider=west")
	west.fails(serverError)
	s.Call(s.key, http.MethodPost, "/v1/responses", next).Want(http.StatusInternalServerError)
	if east.calls.Load() != 1 {
		t.Error("a call went to a target that does not have its history")
	}
}

func TestARepriceGoesByEachCallsTarget(t *testing.T) {
	s := start(t)
	east, _ := s.twoTargets(1)
	s.chat("").Want(http.StatusOK)
	east.fails(serverError)
	s.chat("").Want(http.StatusOK)
	s.Books.Drain()

	reprice := func(change string, fields ...string) {
		t.Helper()
		s.Admin(http.MethodPatch, "/models/m", change).Want(http.StatusOK)
		s.Admin(http.MethodPost, "/models/m/reprice", `{"from": "2026-01-01", "to": "2027-01-01"}`).Want(http.StatusOK, fields...)
	}
	reprice(`{"prices": {"input": "6", "output": "30"}}`, "calls=1", "cost_change=0.02")
	reprice(`{"targets": [{"provider": "east"}, {"provider": "west", "upstream_model": "m-west", "prices": {"input": "1", "output": "5"}}]}`, "calls=1", "cost_change=-0.015")
	s.Admin(http.MethodGet, acme+"/usage?group_by=provider", "").Want(http.StatusOK, "rows.0.provider=east", "rows.0.cost=0.03", "rows.1.cost=0.005")
}

func TestHowTargetsAreWritten(t *testing.T) {
	s := start(t)
	for targets, field := range map[string]string{
		`[{}]`:                                          "targets[0].provider",
		`[{"provider": "a"}, {"provider": "a"}]`:        "targets[1].provider",
		`[{"provider": "a", "weight": 0}]`:              "targets[0].weight",
		`[{"provider": "a", "order": -1}]`:              "targets[0].order",
		`[{"provider": "a", "prices": {"input": "x"}}]`: "targets[0].prices.input",
		`[{"provider": "a"}], "provider": "b"`:          "provider",
	} {
		s.Admin(http.MethodPut, "/models/m", `{`+prices+`, "targets": `+targets+`}`).Want(http.StatusBadRequest, "error.field="+field)
	}

	shown := s.Admin(http.MethodPatch, "/models/m", `{"targets": [{"provider": "gone"}, {"provider": "anthropic", "order": 1}, {"provider": "openai", "order": 2}]}`).
		Want(http.StatusOK, "provider=", "targets.0.weight=1", "targets.0.order=0")
	s.Admin(http.MethodPut, "/models/m", shown.Body).Want(http.StatusOK)
	// A target that is missing, or does not take the route, is passed over.
	s.Call(s.key, http.MethodPost, "/v1/responses", `{"model": "m", "input": "Hi"}`).Want(http.StatusOK, "X-Weir-Provider=openai")

	got := s.Call(s.key, http.MethodPost, "/v1/responses", `{"model": "c", "input": "Hi"}`).Want(http.StatusBadRequest, "error.field=model")
	if !strings.Contains(got.Get("error.message"), messagesPath) {
		t.Errorf("the error names no route: %s", got.Body)
	}
}

func TestACloudThatIsAFallbackBacksUpEveryModelOfItsMaker(t *testing.T) {
	s := start(t)
	spare := s.addPlace("spare", "openai", "")
	spare.fails(says(http.StatusOK, `{"usage": {"prompt_tokens": 1000, "completion_tokens": 800}}`))
	s.Admin(http.MethodPatch, "/providers/spare", `{"fallback": true}`).Want(http.StatusBadRequest, "error.field=fallback")
	s.Put("/providers/spare", `{"protocol": "openai", "hosting": "azure", "fallback": true, "base_url": "`+spare.URL+`", "credentials": [{"api_key": "made-up"}]}`)
	s.Put("/models/gpt-7", `{"provider": "openai", `+prices+`}`)

	s.chat("").Want(http.StatusOK, "X-Weir-Provider=openai")
	s.booked("provider=openai")
	s.answers(serverError)
	for _, model := range []string{"m", "gpt-7.1"} {
		s.Call(s.key, http.MethodPost, chatPath, `{"model": "`+model+`"}`).Want(http.StatusOK, "X-Weir-Provider=spare")
		s.booked("model="+model, "provider=spare", "cost=0.01")
	}
}
