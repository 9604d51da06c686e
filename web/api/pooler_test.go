package api_test

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/cmd/weir/node"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/webtest"
)

func TestThreeNodesBookEveryCallThroughPgBouncer(t *testing.T) {
	s := newShop(t)
	address := s.PgBouncer(t, "transaction")
	var nodes []caller
	for range 3 {
		nodes = append(nodes, s.on(s.AddNode(func(c *node.Config) { c.DatabaseURL = address })))
	}
	s.limit("budget", "tenant", "cost", "3", "total")

	wantAdmitted(t, atOnce(360, func(i int) webtest.Answer {
		through := nodes[i%3]
		if i%12 == 0 {
			through.node.Put("/tenants/acme/teams/ml", `{}`)
			through.node.Admin(http.MethodGet, "/tenants/acme/usage?from=2020-01-01", "").Want(200)
		}
		if i%2 == 0 {
			return through.post("consume", `{"model": "m", "usage": `+unitUsage+`}`)
		}
		answer := through.reserve()
		if answer.Status == http.StatusOK {
			nodes[(i+1)%3].settle(answer.Get("id"), unitUsage).Want(200, "duplicate=false")
			through.settle(answer.Get("id"), unitUsage).Want(200, "duplicate=true")
		}
		return answer
	}), 300)

	s.booked(300, "3")
	s.status("budget", "", "used=3", "held=0")
	s.verify()
	if !strings.Contains(s.Log(), "behind a pooler") {
		t.Error("the log does not say that there is a pooler")
	}
}

func TestNodesThatStartAtOnceThroughPgBouncerLeaveNoLockAndKeepTheirSettings(t *testing.T) {
	t.Parallel()
	env := testkit.New(t, testkit.Unmigrated)
	address := env.PgBouncer(t, "transaction")
	var starts sync.WaitGroup
	for range 4 {
		starts.Go(func() {
			opened, err := node.Open(t.Context(), node.Config{DatabaseURL: address, RedisURL: env.RedisURL, Secret: webtest.Secret, RedisTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)})
			if err != nil {
				t.Error(err)
				return
			}
			opened.Close()
		})
	}
	starts.Wait()

	// A session that no node has touched stands for one that PgBouncer opens later.
	env.Pool.Reset()
	const look = `SELECT current_setting('idle_in_transaction_session_timeout'),
		(SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()),
		(SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version WHERE version_id > 0)`
	var timeout string
	var locks, repeated int
	if err := env.Pool.QueryRow(t.Context(), look).Scan(&timeout, &locks, &repeated); err != nil || timeout != "30s" || locks+repeated > 0 {
		t.Errorf("the timeout is %s, %d locks are left and %d migrations ran twice: %v", timeout, locks, repeated, err)
	}
}

func TestOnlyADirectNodeKeepsThePlanOfItsBookings(t *testing.T) {
	s := newShop(t)
	address := s.PgBouncer(t, "transaction")
	pooled := s.on(s.AddNode(func(c *node.Config) { c.DatabaseURL = address + "&pool_max_conns=2" }))
	const count = "SELECT count(*), count(*) FILTER (WHERE statement LIKE '%INSERT INTO entries%') FROM pg_prepared_statements"
	for want, through := range []caller{pooled, s.caller} {
		through.spend(1)
		prepared, appends := 0, 0
		for _, conn := range through.node.Books.Pool.AcquireAllIdle(t.Context()) {
			var all, appending int
			if err := conn.QueryRow(t.Context(), count).Scan(&all, &appending); err != nil {
				t.Error(err)
			}
			prepared, appends = max(prepared, all), max(appends, appending)
			conn.Release()
		}
		if appends != want || min(prepared, 1) != want {
			t.Errorf("a session has %d prepared statements, of which %d book; want %d that book", prepared, appends, want)
		}
	}
}
