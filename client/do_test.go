package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/client"
)

func (s *shop) wantReleased(reason client.Reason) {
	s.t.Helper()
	s.wantBudget("0", "0")
	if sent := s.requests("/v1/release"); len(sent) == 0 || !strings.Contains(sent[len(sent)-1].body, fmt.Sprintf(`"reason":%q`, reason)) {
		s.t.Errorf("released with %v; want the reason %s", sent, reason)
	}
}

func TestDoSettlesThroughLostAnswersWhateverTheRetry(t *testing.T) {
	s := newShop(t)
	s.spoil("/v1/settle", dropped, badGateway, cutShort, dropped, dropped, dropped)
	got, err := s.weir.WithRetry(client.Retry{}).Do(t.Context(), unitCall, func(context.Context, client.Reservation) (client.Used, error) {
		s.wantBudget("0", "0.01")
		return client.Used{Usage: client.Usage{InputTokens: 1000, OutputTokens: 1}}, nil
	})
	if err != nil || got.Cost != "0.00201" {
		t.Errorf("got %+v, %v", got, err)
	}
	s.wantBudget("0.00201", "0")
}

func TestDoReleasesWithTheReasonOfTheError(t *testing.T) {
	s := newShop(t)
	for reason, failure := range map[client.Reason]error{
		client.ReasonProviderError: errors.New("500"),
		client.ReasonTimeout:       fmt.Errorf("reading: %w", context.DeadlineExceeded),
		client.ReasonCancelled:     context.Canceled,
		client.ReasonNotSent:       fmt.Errorf("asking: %w", &client.Failure{Err: errors.New("no prompt"), Reason: client.ReasonNotSent, RetryAfter: 1 << 62}),
	} {
		_, err := s.weir.Do(t.Context(), unitCall, func(context.Context, client.Reservation) (client.Used, error) {
			return client.Used{Format: client.FormatOpenAI}, failure
		})
		if !errors.Is(err, failure) {
			t.Errorf("got %v; want %v", err, failure)
		}
		s.wantReleased(reason)
	}
}

func TestDoClosesTheHoldAfterCancellation(t *testing.T) {
	s := newShop(t)
	cancelAfter := func(usage client.Usage) client.Decimal {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		got, err := s.weir.Do(ctx, unitCall, func(ctx context.Context, _ client.Reservation) (client.Used, error) {
			cancel()
			return client.Used{Usage: usage}, ctx.Err()
		})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		return got.Cost
	}
	cancelAfter(client.Usage{})
	s.wantReleased(client.ReasonCancelled)
	if cost := cancelAfter(client.Usage{OutputTokens: 100}); cost != "0.001" {
		t.Errorf("half a stream cost %q", cost)
	}
	s.wantBudget("0.001", "0")
}

func TestDoGivesBackAHoldTakenAsItWasCancelled(t *testing.T) {
	s := newShop(t)
	for _, deliver := range []fault{intact, dropped} {
		ctx, cancel := context.WithCancel(t.Context())
		s.spoil("/v1/reserve", func(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
			cancel()
			deliver(w, answer)
		})
		if _, err := s.weir.Do(ctx, unitCall, succeed); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		s.wantReleased(client.ReasonNotSent)
	}
}

func TestDoReleasesWhenTheFunctionNeverReturns(t *testing.T) {
	s := newShop(t)
	for want, leave := range map[any]func(){"boom": func() { panic("boom") }, nil: runtime.Goexit} {
		var running sync.WaitGroup
		running.Go(func() {
			defer func() {
				if got := recover(); got != want {
					t.Errorf("recovered %v; want %v", got, want)
				}
			}()
			_, _ = s.weir.Do(t.Context(), unitCall, func(context.Context, client.Reservation) (client.Used, error) {
				leave()
				return client.Used{}, nil
			})
		})
		running.Wait()
		s.wantReleased(client.ReasonCancelled)
	}
}

func TestDoKeepsTheHoldOpenPastItsFirstExpiry(t *testing.T) {
	s := newShop(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := s.weir.Do(ctx, unitCall, func(_ context.Context, hold client.Reservation) (client.Used, error) {
		cancel()
		for range 5 {
			s.Clock.Advance(extendEvery)
			// The second send is taken only once the first one's extension is done.
			s.extendNow <- struct{}{}
			s.extendNow <- struct{}{}
		}
		if _, err := s.weir.Extend(t.Context(), client.ExtendRequest{ID: hold.ID, TTLSeconds: 600}); err != nil || !s.Clock.Now().After(hold.ExpiresAt) {
			t.Errorf("the hold is not open after its first expiry: %v", err)
		}
		return client.Used{Usage: unitUsage}, nil
	})
	if err != nil {
		t.Error(err)
	}
	s.wantBudget("0.01", "0")
}

func TestDoHandsBackASettleThatFailed(t *testing.T) {
	s := newShop(t)
	_, err := s.weir.Do(t.Context(), unitCall, func(context.Context, client.Reservation) (client.Used, error) {
		return client.Used{Format: "misspelt", ProviderUsage: json.RawMessage(`{"input_tokens": 1000, "output_tokens": 800}`)}, nil
	})
	unclosed, ok := errors.AsType[*client.CloseError](err)
	if !ok || errors.As(err, new(*client.Error)) {
		t.Fatalf("got %#v", err)
	}
	unclosed.Settle.Format = client.FormatAnthropic
	if _, err := s.weir.Settle(t.Context(), *unclosed.Settle); err != nil {
		t.Error(err)
	}
	s.wantBudget("0.01", "0")
}
