package gateway_test

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/demo/fakeprovider"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/testkit/webtest"
)

const (
	maxWait, priority = "X-Weir-Max-Wait", "X-Weir-Priority"
	eastAndWest       = `"credentials": [{"name": "east", "api_key": "sk-east", "rpm": 1000}, {"name": "west", "api_key": "sk-west", "rpm": 100}]`
	oneAMinute        = `"credentials": [{"name": "main", "api_key": "sk-main", "rpm": 1}]`
	tenADay           = `{"scope": "tenant", "meter": "requests", "amount": "10", "window": "calendar", "per": "day"}`
)

func (s *site) reserve(more string) webtest.Answer {
	s.t.Helper()
	return s.Call(s.key, http.MethodPost, "/v1/reserve", `{"model": "m", "input_tokens": 1000, "max_output_tokens": 800`+more+`}`)
}

func (s *site) awaitHolds(count string) {
	s.t.Helper()
	webtest.Await(s.t, count+" holds", func() bool { return s.Admin(http.MethodGet, acme+"/holds", "").Get("items.#") == count })
}

func TestNoCallerSeesThatOneOfTwoCredentialsIsThrottled(t *testing.T) {
	s := start(t)
	s.provider(eastAndWest)
	s.answers(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer sk-east" {
			w.Header().Set("Retry-After", "30")
			http.Error(w, `{"error": {"type": "rate_limit_error"}}`, http.StatusTooManyRequests)
			return
		}
		s.fake.ServeHTTP(w, r)
	})
	chat := func(node *webtest.Node) func(int) webtest.Answer {
		return func(i int) webtest.Answer {
			body := `{"model": "m", "messages": [{"role": "user", "content": "` + strings.Repeat("hi ", i+1) + `"}]}`
			return node.Call(s.key, http.MethodPost, chatPath, body, fakeprovider.ScriptHeader, unit, maxWait, "60")
		}
	}
	if statuses := atOnce(20, chat(s.Node)); statuses[http.StatusOK] != 20 || len(s.requests()) == 20 {
		t.Fatalf("the callers got %v from %d requests; want 20 successes, some at the second try", statuses, len(s.requests()))
	}
	other, before := s.AddNode(), len(s.requests())
	must(t, other.Capacity.Sync(t.Context()))
	if statuses := atOnce(20, chat(other)); statuses[http.StatusOK] != 20 || len(s.requests()) != before+20 {
		t.Errorf("another node's callers got %v from %d requests; want none sent to the resting credential", statuses, len(s.requests())-before)
	}
	other.Books.Drain()
	s.Books.Drain()
	s.Admin(http.MethodGet, acme+"/limits/budget/status", "").Want(http.StatusOK, "used=0.4", "held=0")
}

func TestOverCapacityCostsTheTenantNothing(t *testing.T) {
	s := start(t)
	s.provider(oneAMinute)
	s.Put(acme+"/limits/daily", tenADay)
	s.chat("").Want(http.StatusOK)
	s.chat("").Want(http.StatusServiceUnavailable, "error.code=over_capacity", "Retry-After=61")
	s.reserve("").Want(http.StatusServiceUnavailable, "error.code=over_capacity", "Retry-After=61")

	s.Books.Drain()
	s.Admin(http.MethodGet, acme+"/holds", "").Want(http.StatusOK, "items.#=0")
	s.Admin(http.MethodGet, acme+"/limits/budget/status", "").Want(http.StatusOK, "used=0.01", "held=0")
	s.Admin(http.MethodGet, acme+"/limits/daily/status", "").Want(http.StatusOK, "used=1", "held=0")
	if got := len(s.requests()); got != 1 {
		t.Errorf("the provider got %d requests; want 1", got)
	}
	s.Clock.Advance(61 * time.Second)
	s.reserve("").Want(http.StatusOK, "credential=main")
}

func TestAReplyThatTheHeadersCountIsPacedOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ stream, limit, left string }{
		"whole":    {"false", "100000", "30000"},
		"streamed": {"true", "100000", "30010"},
		// These headers say nothing of the operator's lower limit, so the correction counts the whole prompt.
		"streamed under a lower limit": {"true", "1000000", "930010"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			s.provider(`"credentials": [{"name": "main", "api_key": "sk-main", "tpm": 100000}]`)
			s.answers(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("X-Ratelimit-Limit-Tokens", c.limit)
				w.Header().Set("X-Ratelimit-Remaining-Tokens", c.left)
				s.fake.ServeHTTP(w, r)
			})
			long := fakeprovider.Script{Usage: &pricing.Usage{InputTokens: 69_990, OutputTokens: 10}}
			body := `{"model": "m", "max_tokens": 10, "stream": ` + c.stream + `, ` + hello + `}`
			s.Call(s.key, http.MethodPost, chatPath, body, fakeprovider.ScriptHeader, long.String()).Want(http.StatusOK)

			// The next call waits for the step that tells of this one.
			s.booked()
			s.Call(s.key, http.MethodPost, "/v1/reserve", `{"model": "m", "max_output_tokens": 0}`).Want(http.StatusOK)
			used, err := strconv.Atoi(s.Admin(http.MethodGet, "/capacity", "").Get("models.0.limits.0.used"))
			// The bucket refills while the call runs.
			if err != nil || used < 60_000 || used > 70_000 {
				t.Errorf("%d tokens are used; want nearly 70,000 (%v)", used, err)
			}
		})
	}
}

func TestACallWaitsForCapacity(t *testing.T) {
	s := start(t)
	s.provider(oneAMinute)
	s.reserve("").Want(http.StatusOK)
	answered := make(chan webtest.Answer, 1)
	go func() { answered <- s.chat("", maxWait, "200") }()
	s.awaitHolds("2")
	s.Clock.Advance(61 * time.Second)
	(<-answered).Want(http.StatusOK)
}

func TestABatchCallWaitsForItsTenantsRateLimit(t *testing.T) {
	s := start(t)
	s.Put(acme+"/limits/pace", `{"scope": "tenant", "meter": "requests", "amount": "1", "window": "bucket", "per": "1m", "batch_share": 100}`)
	s.chat("").Want(http.StatusOK)
	s.chat("").Want(http.StatusTooManyRequests, "error.code=rate_limited")
	s.chat("", priority, "batch", maxWait, "5").Want(http.StatusTooManyRequests, "error.code=rate_limited")

	answered := make(chan webtest.Answer, 1)
	go func() { answered <- s.chat("", priority, "batch") }()
	// Nothing shows that it waits, so it is given many chances to be refused.
	webtest.Await(t, "the batch call", func() bool { s.Clock.Advance(time.Second); return len(answered) > 0 })
	(<-answered).Want(http.StatusOK)
	if passed := s.Clock.Now().Sub(webtest.Start); passed < time.Minute {
		t.Errorf("it went after %s; want a minute", passed)
	}
}

func TestACallerWhoLeavesTheQueueFreesItsHold(t *testing.T) {
	s := start(t)
	s.provider(oneAMinute)
	s.Put(acme+"/limits/daily", tenADay)
	s.chat("").Want(http.StatusOK)
	s.awaitHolds("0")
	for path, body := range map[string]string{chatPath: hello, "/v1/reserve": `"input_tokens": 10, "max_wait_seconds": 200`} {
		ctx, leave := context.WithCancel(t.Context())
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+path, strings.NewReader(`{"model": "m", `+body+`}`))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+s.key)
		request.Header.Set(maxWait, "200")
		go func() {
			if response, err := http.DefaultClient.Do(request); err == nil {
				_ = response.Body.Close()
			}
		}()
		webtest.Await(t, "the call to join the queue", func() bool {
			return s.Admin(http.MethodGet, "/capacity", "").Get("models.0.interactive.waiting") == "1"
		})
		s.awaitHolds("1")
		leave()
		s.awaitHolds("0")
	}
	s.Admin(http.MethodGet, acme+"/limits/daily/status", "").Want(http.StatusOK, "used=1", "held=0")
	s.Clock.Advance(61 * time.Second)
	s.chat("").Want(http.StatusOK)
}

func TestAReleaseWithARetryAfterRestsTheCredential(t *testing.T) {
	s := start(t)
	s.provider(eastAndWest)
	id := s.reserve("").Want(http.StatusOK, "credential=east").Get("id")
	s.Call(s.key, http.MethodPost, "/v1/release", `{"id": "`+id+`", "reason": "provider_error", "retry_after_seconds": 20}`).Want(http.StatusOK)
	s.reserve("").Want(http.StatusOK, "credential=west")
	s.Clock.Advance(20 * time.Second)
	s.reserve("").Want(http.StatusOK, "credential=east")
}

func TestOnlyAnthropicLeavesCacheReadsOutOfItsCapacity(t *testing.T) {
	s := start(t)
	const limited = `"credentials": [{"api_key": "sk-main", "input_tpm": 10000}]`
	s.provider(limited)
	s.Put("/providers/anthropic", `{"protocol": "anthropic", "base_url": "`+s.upstream.URL+`", `+limited+`}`)
	cached := fakeprovider.Script{Usage: &pricing.Usage{InputTokens: 100, CacheReadTokens: 50_000, OutputTokens: 10}}.String()
	for _, c := range []struct {
		path, model string
		next        int
	}{{messagesPath, "c", http.StatusOK}, {chatPath, "m", http.StatusServiceUnavailable}} {
		s.Call(s.key, http.MethodPost, c.path, `{"model": "`+c.model+`", "max_tokens": 10, `+hello+`}`, fakeprovider.ScriptHeader, cached).Want(http.StatusOK)
		s.Call(s.key, http.MethodPost, "/v1/reserve", `{"model": "`+c.model+`", "input_tokens": 9900, "max_wait_seconds": 0}`).Want(c.next)
	}
}
