package policy

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/platform/encrypt"
	"github.com/weir/weir/internal/platform/errs"
)

// Store reads and writes policy. It is safe for concurrent use.
type Store struct {
	pool     *pgxpool.Pool
	queries  *db.Queries
	counters *counters.Store
	box      encrypt.Box
	now      func() time.Time
	sleep    func(time.Duration)

	outlines    perVersion[TeamOutline]
	usersByTier perVersion[map[string]int64]

	collections
}

func NewStore(pool *pgxpool.Pool, counters *counters.Store, box encrypt.Box, now func() time.Time) *Store {
	s := &Store{pool: pool, queries: db.New(pool), counters: counters, box: box, now: now, sleep: time.Sleep}
	s.collections = collectionsOf(s)
	return s
}

type operatorKey struct{}

// AsOperator marks the changes that follow as the operator's. Without it they are a tenant admin's, who cannot
// write models, plans, tenants (but for some fields of a patch) or grants on a plan's limits.
func AsOperator(ctx context.Context) context.Context {
	return context.WithValue(ctx, operatorKey{}, true)
}

// IsOperator reports whether AsOperator marked the context.
func IsOperator(ctx context.Context) bool { return ctx.Value(operatorKey{}) != nil }

// InstallationID returns the id that starts every Redis key, and makes it on first use.
func InstallationID(ctx context.Context, pool *pgxpool.Pool) (string, error) {
	return lockInstallation(ctx, db.New(pool))
}

func lockInstallation(ctx context.Context, q *db.Queries) (string, error) {
	const idLength = 8
	return q.InstallationLock(ctx, strings.ToLower(rand.Text()[:idLength]))
}

// Kind names a type of resource in the audit log and in the list of changes that nodes reload from.
type Kind string

const (
	KindModel    Kind = "model"
	KindProvider Kind = "provider"
	KindPlan     Kind = "plan"
	KindTenant   Kind = "tenant"
	KindTier     Kind = "tier"
	KindTeam     Kind = "team"
	KindTag      Kind = "tag"
	KindUser     Kind = "user"
	KindKey      Kind = "key"
	KindLimit    Kind = "limit"
	KindGrant    Kind = "grant"
	KindCredit   Kind = "credit"
	KindChannel  Kind = "channel"
	// KindStoppedRun is a run whose further calls are refused.
	KindStoppedRun Kind = "stopped_run"
	// KindPriceList is an import of prices, or an update of the built-in ones.
	KindPriceList Kind = "price_list"
)

// RenewInstallation gives a database that went back in time a new id, and so an empty part of Redis.
// The old part has counted entries and policy versions whose numbers will be used again. No node may be running.
func RenewInstallation(ctx context.Context, conn *pgx.Conn) (id string, err error) {
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		q := db.New(tx)
		err := errs.First(q.InstallationForget(ctx), q.InstallationTouchHeads(ctx), q.InstallationSkipIDs(ctx))
		if err != nil {
			return err
		}
		id, err = lockInstallation(ctx, q)
		return err
	})
	return id, err
}
