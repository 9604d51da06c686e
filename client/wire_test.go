package client_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// answering gives every request one answer, and describes the last request in *got.
func answering(t *testing.T, status int, answer string, got *string) *client.Client {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		*got = fmt.Sprintf("%s %s [%s] [%s] %s", r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key"), body)
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "18")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	return client.New(server.URL+"/", "k", server.Client()).WithRetry(client.Retry{})
}

func TestWireFormat(t *testing.T) {
	ctx, july := t.Context(), time.Date(2026, 7, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		call            func(*client.Client) (any, error)
		request, answer string
		want            any
	}{{
		func(c *client.Client) (any, error) {
			return c.Reserve(ctx, client.ReserveRequest{Caller: client.Caller{User: "ana"}, Model: "m", InputTokens: 1000, MaxOutputTokens: new(int64(0)), IdempotencyKey: "once"})
		},
		`POST /v1/reserve [Bearer k] [once] {"user":"ana","model":"m","input_tokens":1000,"max_output_tokens":0}`,
		`{"id":"r1","model":"small","max_output_tokens":8,"expires_at":"2026-07-01T00:00:00Z","reserved":{"tokens":1008,"cost":"0.00208"},
		  "notices":[{"code":"near_limit","percent":80,"remaining":"2","resets_at":null}],"features":{"ads":true},"added_later":1}`,
		client.Reservation{
			ID: "r1", Model: "small", MaxOutputTokens: 8, ExpiresAt: july, Reserved: client.Reserved{Tokens: 1008, Cost: "0.00208"},
			Notices: []client.Notice{{Code: "near_limit", Percent: 80, Remaining: "2"}}, Features: map[string]bool{"ads": true},
		},
	}, {
		func(c *client.Client) (any, error) {
			return c.Settle(ctx, client.SettleRequest{ID: "r1", Usage: client.Usage{InputTokens: 1, CacheWrite1hTokens: 2, OutputTokens: 3}})
		},
		`POST /v1/settle [Bearer k] [] {"id":"r1","usage":{"input_tokens":1,"cache_write_1h_tokens":2,"output_tokens":3}}`,
		`{"cost":"0.000000001","duplicate":true}`, client.Settlement{Cost: "0.000000001", Duplicate: true},
	}, {
		func(c *client.Client) (any, error) {
			return c.Release(ctx, client.ReleaseRequest{ID: "r1", Reason: client.ReasonNotSent})
		},
		`POST /v1/release [Bearer k] [] {"id":"r1","reason":"not_sent"}`, `{"duplicate":true}`, client.Released{Duplicate: true},
	}, {
		func(c *client.Client) (any, error) {
			return c.Extend(ctx, client.ExtendRequest{ID: "r1", TTLSeconds: 60})
		},
		`POST /v1/extend [Bearer k] [] {"id":"r1","ttl_seconds":60}`, `{"expires_at":"2026-07-01T00:00:00Z"}`, client.Extension{ExpiresAt: july},
	}, {
		func(c *client.Client) (any, error) {
			return c.Consume(ctx, client.ConsumeRequest{Usage: client.Usage{Units: map[string]int64{"images": 2}}, IdempotencyKey: "once"})
		},
		`POST /v1/consume [Bearer k] [once] {"usage":{"units":{"images":2}}}`, `{"cost":"0.08"}`, client.Consumption{Cost: "0.08"},
	}, {
		func(c *client.Client) (any, error) { return c.Quota(ctx, client.QuotaRequest{User: "a&b c", Run: "r"}) },
		`GET /v1/quota?run=r&user=a%26b+c [Bearer k] [] `,
		`{"limits":[{"name":"monthly","meter":"cost","amount":"40","remaining":"0.5","resets_at":"2026-07-01T00:00:00Z"}]}`,
		client.Quota{Limits: []client.LimitStatus{{Name: "monthly", Meter: "cost", Amount: "40", Remaining: "0.5", ResetsAt: july}}},
	}} {
		var request string
		got, err := c.call(answering(t, http.StatusOK, c.answer, &request))
		if request != c.request {
			t.Errorf("sent %s\nwant %s", request, c.request)
		}
		if err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("read %+v, %v\nwant %+v", got, err, c.want)
		}
	}
}

func TestRefusalsAreTyped(t *testing.T) {
	for answer, want := range map[string]client.Error{
		`{"error":{"code":"rate_limited","message":"Slow down.","retryable":true,"trace_id":"7f","limit":"rpm","subject":"user:ana",
		  "amount":"30","used":"29","held":"1","requested":"2"}}`: {
			Status: 429, RetryAfter: 18 * time.Second, Code: client.CodeRateLimited, Message: "Slow down.", Retryable: true,
			TraceID: "7f", Limit: "rpm", Subject: "user:ana", Amount: "30", Used: "29", Held: "1", Requested: "2",
		},
		`<h1>A proxy's page</h1>`: {Status: 502, Message: "Bad Gateway", Retryable: true},
	} {
		_, err := answering(t, want.Status, answer, new(string)).Reserve(t.Context(), client.ReserveRequest{Model: "m"})
		if got, ok := errors.AsType[*client.Error](err); !ok || *got != want {
			t.Errorf("got %#v, want %#v", err, want)
		}
	}
}

func TestAnotherServersPageIsNotAnAdmission(t *testing.T) {
	for _, page := range []string{"<html>", `{"status":"ok"}`} {
		_, err := answering(t, http.StatusOK, page, new(string)).Reserve(t.Context(), client.ReserveRequest{Model: "m"})
		if err == nil || !strings.Contains(err.Error(), "is not Weir's") {
			t.Errorf("%s: got %v", page, err)
		}
	}
}
