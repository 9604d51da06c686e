package admin

import (
	"testing"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/refusal"
)

func TestRefusalsAreFoundByTraceIDAndCaller(t *testing.T) {
	a := newReportAPI(t)
	acme := a.tenant("acme").ID
	a.Refusals.Record(acme, refusal.Refusal{
		TraceID: "first", Code: fault.RateLimited, Retryable: true, Limit: "chat-rpm", Subject: "user:ana", Meter: "requests",
		Amount: "30", Used: "30", Held: "0", Requested: "1", User: "ana", Key: "app",
	})
	a.Refusals.Record(acme, refusal.Refusal{TraceID: "second", Code: fault.QuotaExceeded, Limit: "trial", Team: "ml", Observed: true})
	for query, want := range map[string][]string{
		"": {"second", "first"}, "user=ana": {"first"}, "key=app": {"first"}, "team=ml": {"second"}, "limit_name=trial": {"second"},
	} {
		a.expect(query, a.column("acme/refusals?limit=1&"+query, "trace_id"), want...)
	}
	a.expect("fields", a.column("acme/refusals?trace_id=first", "at", "code", "retryable", "observed", "limit", "subject", "amount", "used", "held", "requested"),
		"2026-06-18T09:30:00Z rate_limited true false chat-rpm user:ana 30 30 0 1")
}
