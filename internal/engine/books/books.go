package books

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/batch"
	"github.com/weir/weir/internal/platform/encrypt"
	"github.com/weir/weir/internal/platform/errs"
)

// PostgresTimeout bounds a statement that a caller is waiting for.
const PostgresTimeout = 5 * time.Second

// headsPace is how far apart the reads of heads are when many tenants wait for them.
const headsPace = 2 * time.Millisecond

// Config is what the books stand on.
type Config struct {
	Pool     *pgxpool.Pool
	Counters *counters.Store
	// Box decrypts the providers' credentials.
	Box     encrypt.Box
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// WarmTenants is how many tenants stay in memory however idle they are. Zero means DefaultWarmTenants.
	WarmTenants int
}

// Books is one node's view of the tenants. It is safe for concurrent use.
type Books struct {
	Pool     *pgxpool.Pool
	Queries  *db.Queries
	Counters *counters.Store
	Ledger   *ledger.Ledger
	Rules    *rules.Source
	Log      *slog.Logger

	metrics *metrics
	// tenants maps an id to its *Tenant, for those that are in memory. loaded counts them.
	tenants   sync.Map
	loaded    atomic.Int64
	warm      int64
	heads     *batch.Queue[*headLookup]
	changes   changedHeads
	abandoned abandonedCalls
	// unbooked counts the gateway's calls that are being booked after their answers.
	unbooked *semaphore.Weighted
	// postgresFailures goes up whenever Postgres fails this node, after which holds may carry pending settlements.
	postgresFailures atomic.Int64
}

func New(config Config) *Books {
	b := &Books{
		Pool:     config.Pool,
		Queries:  db.New(config.Pool),
		Counters: config.Counters,
		Ledger:   ledger.New(config.Pool, config.Counters.Now),
		Rules:    rules.NewSource(config.Pool, config.Box),
		Log:      config.Log,
		warm:     int64(cmp.Or(config.WarmTenants, DefaultWarmTenants)),
		changes:  changedHeads{since: "0", tenants: map[*Tenant]struct{}{}},
		unbooked: semaphore.NewWeighted(allUnbooked),
	}
	b.Ledger.Box = config.Box
	b.metrics = newMetrics(config.Metrics, &b.loaded)
	b.heads = batch.New(1000, b.readHeads).Paced(headsPace)
	return b
}

// Now is the time on the clock that calls are booked by, which follows Redis's.
func (b *Books) Now() time.Time { return b.Counters.Now() }

// Head is where a tenant's policy and ledger stand in Postgres.
type Head struct {
	TenantID, LastEntry, PolicyVersion int64
}

// storedHead is a head as it was just read.
type storedHead struct {
	Head
	hasLastingCalls bool
}

type headLookup struct {
	tenantID int64
	head     storedHead
}

// head reads a tenant's head as it is after this call began. It is zero for a tenant that never was.
// Callers share one statement, so a flood of bad keys costs Postgres one connection.
func (b *Books) head(tenantID int64) (storedHead, error) {
	lookup := &headLookup{tenantID: tenantID}
	err := b.heads.Do(lookup)
	return lookup.head, err
}

func (b *Books) readHeads(lookups []*headLookup) error {
	ids := make([]int64, len(lookups))
	for i, lookup := range lookups {
		ids[i] = lookup.tenantID
	}

	ctx, cancel := context.WithTimeout(context.Background(), PostgresTimeout)
	defer cancel()
	rows, err := b.Queries.SnapshotHeads(ctx, ids)

	heads := make(map[int64]storedHead, len(rows))
	for _, row := range rows {
		head := Head{TenantID: row.TenantID, LastEntry: row.LastEntry, PolicyVersion: row.PolicyVersion}
		heads[row.TenantID] = storedHead{Head: head, hasLastingCalls: row.HasLastingCalls}
	}
	for _, lookup := range lookups {
		lookup.head = heads[lookup.tenantID]
	}
	return err
}

// Unavailable is the error of a request that a store kept Weir from deciding.
func Unavailable(cause error) error {
	if errs.Is(cause, errs.Unavailable) {
		return cause
	}
	return cannotDecide(cause)
}

func cannotDecide(cause error) error {
	return errs.New(errs.Unavailable, "Weir cannot decide right now. Try again shortly.").Because(cause)
}
