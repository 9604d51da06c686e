package pooler

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// planLife is how long the plan of a lookup is kept. A table cannot outgrow a plan by much in that time.
	planLife = 5 * time.Second
	// plannedAt is the key under which a connection notes when it last discarded its plans.
	plannedAt = "weir.planned_at"
)

// KeepPlan returns the mode for a statement whose plan is worth keeping, if the connection can keep one.
func KeepPlan(conn *pgx.Conn) pgx.QueryExecMode {
	if isPooled(conn) {
		return pgx.QueryExecModeCacheDescribe
	}
	return pgx.QueryExecModeCacheStatement
}

// LookUp runs queries in one read-only snapshot, and keeps their plans for a while. It is for queries that find few
// rows by an index whatever their parameters are, and so take longer to plan than to run.
func LookUp(ctx context.Context, pool *pgxpool.Pool, read func(pgx.Tx) error) error {
	return pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error {
		options := pgx.TxOptions{BeginQuery: beginLookup(conn.Conn())}
		return pgx.BeginTxFunc(ctx, conn, options, func(tx pgx.Tx) error { return read(lookup{tx}) })
	})
}

func beginLookup(conn *pgx.Conn) string {
	const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	const beginKeeping = begin + "; SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off"
	if isPooled(conn) {
		return begin
	}

	notes := conn.PgConn().CustomData()
	if last, _ := notes[plannedAt].(time.Time); time.Since(last) < planLife {
		return beginKeeping
	}
	notes[plannedAt] = time.Now()
	return beginKeeping + "; DISCARD PLANS"
}

type lookup struct{ pgx.Tx }

func (l lookup) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return l.Tx.Query(ctx, sql, append([]any{KeepPlan(l.Conn())}, args...)...)
}
