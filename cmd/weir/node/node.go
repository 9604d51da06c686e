// Package node wires one Weir by hand, for the command and for tests that run it in their own process.
package node

import (
	"context"
	"log/slog"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/account"
	"github.com/weir/weir/internal/audit"
	"github.com/weir/weir/internal/enforce"
	"github.com/weir/weir/internal/health"
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/refusal"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/web"
	"github.com/weir/weir/web/admin"
	"github.com/weir/weir/web/console"
)

// Config is a node's settings.
type Config struct {
	DatabaseURL, RedisURL string
	Secret                string
	OperatorToken         string
	PublicURL             string
	// RedisTimeout is zero for the default.
	RedisTimeout time.Duration
	// Clock, if set, takes the place of every other clock.
	Clock func() time.Time
	Log   *slog.Logger
}

// Node is one Weir, connected and migrated.
type Node struct {
	Handler  *echo.Echo
	Enforce  *enforce.Service
	Policy   *policy.Store
	Accounts *account.Service
	Reports  *report.Reports
	Refusals *refusal.Log

	stores *stores
	jobs   *jobs.Runner
}

// Open connects to Postgres and Redis and migrates. Nothing runs in the background until Run.
func Open(ctx context.Context, config Config) (*Node, error) {
	stores, err := openStores(ctx, config)
	if err != nil {
		return nil, err
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	pool, now := stores.general, stores.limiter.Now
	n := &Node{
		stores: stores, jobs: jobs.NewRunner(pool, config.Log, metrics),
		Policy: policy.NewStore(pool, stores.limiter, now), Accounts: account.New(pool, now),
		Reports: report.New(pool, now), Refusals: refusal.NewLog(pool, config.Log, metrics, now),
	}
	n.Enforce = enforce.New(enforce.Config{
		Pool: stores.calls, Limiter: stores.limiter, Refusals: n.Refusals, Secret: config.Secret, Log: config.Log, Metrics: metrics,
	})
	auditLog, checker := audit.NewLog(pool), health.New(pool, stores.limiter)
	n.Handler = web.New(web.Deps{
		Log: config.Log, Metrics: metrics,
		Admin: admin.Deps{
			OperatorToken: config.OperatorToken, Policy: n.Policy, Audit: auditLog,
			Reports: n.Reports, Refusals: n.Refusals, Enforce: n.Enforce,
			Accounts: n.Accounts, Health: checker, PublicURL: config.PublicURL,
		},
		Console: console.Deps{
			Accounts: n.Accounts, Policy: n.Policy, Reports: n.Reports, Enforce: n.Enforce, Refusals: n.Refusals, Audit: auditLog,
			Health: checker, PublicURL: config.PublicURL, Now: now,
		},
	})
	return n, nil
}

// Run does the node's background work until ctx ends. End it after the last request has been answered.
func (n *Node) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { n.Enforce.Run(ctx); return nil })
	group.Go(func() error { n.Refusals.Run(ctx); return nil })
	group.Go(func() error {
		return n.jobs.Run(ctx, []jobs.Job{
			{Name: "close-holds", Every: time.Second, Pass: n.Enforce.CloseDue},
			{Name: "prune-receipts", Every: 10 * time.Minute, Pass: n.Enforce.PruneReceipts},
			{Name: "prune-refusals", Every: 10 * time.Minute, Pass: n.Refusals.Prune},
			{Name: "prune-sessions", Every: 10 * time.Minute, Pass: n.Accounts.Prune},
		})
	})
	return group.Wait()
}

// Close ends the node's connections.
func (n *Node) Close() { n.stores.close() }
