package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

func TestLostAnswersNeverHoldOrChargeTwice(t *testing.T) {
	s := newShop(t)
	for _, path := range []string{"/v1/reserve", "/v1/settle", "/v1/consume"} {
		s.spoil(path, dropped, cutShort, badGateway)
	}
	hold := s.reserve(unitCall)
	s.wantBudget("0", "0.01")
	if got, err := s.weir.Settle(t.Context(), client.SettleRequest{ID: hold.ID, Usage: unitUsage}); err != nil || got != (client.Settlement{Cost: "0.01", Duplicate: true}) {
		t.Errorf("settled %+v, %v", got, err)
	}
	// The second is a call of its own, under another key.
	for range 2 {
		if got, err := s.weir.Consume(t.Context(), client.ConsumeRequest{Model: "m", Usage: unitUsage}); err != nil || got.Cost != "0.01" {
			t.Errorf("consumed %+v, %v", got, err)
		}
	}
	s.wantBudget("0.03", "0")
	s.wantTries("/v1/reserve", 4)
	s.wantTries("/v1/consume", 5)
}

func TestTriesAreBoundedAndAnOwnKeyResumesThem(t *testing.T) {
	s, call := newShop(t), unitCall
	call.IdempotencyKey = "order-17"
	s.spoil("/v1/reserve", dropped, dropped, dropped, dropped, dropped)
	if _, err := s.weir.Reserve(t.Context(), call); err == nil {
		t.Error("five lost answers made a reservation")
	}
	for i, pause := range s.pauses {
		if most := 100 * time.Millisecond << i; pause < most/2 || pause >= most {
			t.Errorf("pause %d was %s", i, pause)
		}
	}
	s.reserve(call)
	s.wantBudget("0", "0.01")
	if sent := s.requests("/v1/reserve"); len(sent) != 6 || sent[0].key != "order-17" {
		t.Errorf("sent %v", sent)
	}
}

func TestAReserveIsNotRepeatedOnceItsKeyMayBeForgotten(t *testing.T) {
	s := newShop(t)
	s.spoil("/v1/reserve", func(w http.ResponseWriter, answer *httptest.ResponseRecorder) {
		s.Clock.Advance(10 * time.Minute)
		dropped(w, answer)
	})
	if _, err := s.weir.Reserve(t.Context(), unitCall); err == nil {
		t.Error("the reserve succeeded")
	}
	s.wantTries("/v1/reserve", 1)
}

func TestRetryAfterIsWaitedOutWithJitter(t *testing.T) {
	s := newShop(t)
	s.limit("rpm", `"meter": "requests", "amount": "1", "window": "bucket", "per": "20s"`)
	for range 4 {
		s.reserve(unitCall)
	}
	s.wantTries("/v1/reserve", 7)
	distinct := map[time.Duration]bool{}
	for _, pause := range s.pauses {
		if distinct[pause] = true; pause < 20*time.Second || pause > 25*time.Second {
			t.Errorf("paused for %s", pause)
		}
	}
	if len(distinct) < 2 {
		t.Errorf("the pauses are %v", s.pauses)
	}
}

func TestWhatAShortWaitCannotCureIsSentOnce(t *testing.T) {
	for name, c := range map[string]struct {
		limit string
		want  error
	}{
		"a spent quota":           {`"meter": "cost", "amount": "0.01", "window": "calendar", "per": "day"`, client.ErrQuotaExceeded},
		"a spent total":           {`"meter": "requests", "amount": "1", "window": "total"`, client.ErrQuotaExceeded},
		"a wait over the longest": {`"meter": "requests", "amount": "1", "window": "bucket", "per": "1h"`, client.ErrRateLimited},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.limit("tight", c.limit)
			if _, err := s.weir.Do(t.Context(), unitCall, succeed); err != nil {
				t.Fatal(err)
			}
			// A quota is not waited for even when its reset is seconds away.
			if errors.Is(c.want, client.ErrQuotaExceeded) {
				s.Clock.Advance(12*time.Hour - 5*time.Second)
			}
			_, err := s.weir.Do(t.Context(), unitCall, succeed)
			refusal, ok := errors.AsType[*client.Error](err)
			if !ok || refusal.Limit != "tight" || !errors.Is(err, c.want) || !errors.Is(err, client.ErrLimited) || errors.Is(err, client.ErrOverCapacity) {
				t.Errorf("got %#v", err)
			}
			s.wantTries("/v1/reserve", 2)
		})
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	s := newShop(t)
	s.limit("rph", `"meter": "requests", "amount": "1", "window": "bucket", "per": "1h"`)
	s.reserve(unitCall)
	patient := s.weir.WithRetry(client.Retry{Attempts: 5, MaxRetryAfter: 2 * time.Hour})

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Minute)
	defer cancel()
	if _, err := patient.Reserve(ctx, unitCall); !errors.Is(err, client.ErrRateLimited) || len(s.pauses) > 0 {
		t.Errorf("with a deadline before the retry: %v after %v", err, s.pauses)
	}

	ctx, cancel = context.WithCancel(t.Context())
	defer cancel()
	patient.SetClock(s.Clock.Now, func(ctx context.Context, _ time.Duration) error {
		cancel()
		return ctx.Err()
	})
	if _, err := patient.Reserve(ctx, unitCall); !errors.Is(err, context.Canceled) || !errors.Is(err, client.ErrRateLimited) {
		t.Errorf("cancelled while waiting: %v", err)
	}
}
