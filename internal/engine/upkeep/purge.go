package upkeep

import (
	"context"
	"fmt"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/platform/english"
)

const (
	// DefaultPurgeDays leaves time to close the quarter in which a tenant was deleted.
	DefaultPurgeDays = 90
	// A pass deletes purgedAtOnce rows in a statement, and leaves the rest to the next pass after purgeBudget.
	purgedAtOnce = 5000
	purgeBudget  = 4 * time.Minute
)

// purgedRows are the rows that outlive their tenant, other than its ledger's entries and the owners of its stored
// items. Its other tables go with it, by their foreign keys.
var purgedRows = []string{
	"rollups WHERE level < 4 AND", "late_costs WHERE", "receipts WHERE", "tag_quarters WHERE", "tag_rollups WHERE",
	"rollup_cursors WHERE", "refusals WHERE", "refusal_counts WHERE", "alert_cursors WHERE", "audit_entries WHERE",
}

// PurgeTenants is the job that deletes what is left of the tenants that were deleted at least so many days ago.
// With 0 days it keeps them all.
func (s *Service) PurgeTenants(ctx context.Context, days int) (summary string, _ error) {
	q, now := s.books.Queries, s.books.Now()
	if err := q.PurgeFindDeleted(ctx, now); err != nil {
		return "", err
	}
	waiting, err := q.PurgeWaiting(ctx)
	if err != nil {
		return "", err
	}
	if days == 0 {
		return "Deleted tenants’ data is kept, because WEIR_PURGE_DAYS is never.", nil
	}

	budget, cancel := context.WithTimeout(ctx, purgeBudget)
	defer cancel()
	purged := 0
	for _, tenant := range waiting {
		if due := tenant.FoundAt.Add(time.Duration(days) * day); due.After(now) {
			const next = "Purged %s. Waiting: %d, the first until %s."
			return fmt.Sprintf(next, english.Count(purged, "tenant"), len(waiting)-purged, due.UTC().Format(time.DateOnly)), nil
		}

		err := s.purge(budget, tenant.ID)
		if err != nil && budget.Err() != nil && ctx.Err() == nil {
			return "Purged " + english.Count(purged, "tenant") + ", and left part of another for the next run.", nil
		}
		if err != nil {
			return "", fmt.Errorf("purge the deleted tenant %d: %w", tenant.ID, err)
		}
		s.purged.Inc()
		purged++
	}
	return "Purged " + english.Count(purged, "tenant") + ". None is waiting.", nil
}

// purge is safe to cut short and to repeat. The head stays, with nothing but numbers, since nodes still read it.
func (s *Service) purge(ctx context.Context, tenantID int64) error {
	q := s.books.Queries
	// The ledger would delete all of the runs in one statement.
	if err := s.purgeRows(ctx, tenantID, "runs WHERE"); err != nil {
		return err
	}
	if err := s.books.Ledger.Purge(ctx, tenantID); err != nil {
		return err
	}
	if err := q.PurgeOperatorsAudit(ctx, tenantID); err != nil {
		return err
	}

	for _, rows := range purgedRows {
		if err := s.purgeRows(ctx, tenantID, rows); err != nil {
			return err
		}
	}
	err := untilNoneLeft(func() (int64, error) {
		return q.PurgeStoredOwners(ctx, db.PurgeStoredOwnersParams{TenantID: tenantID, Most: purgedAtOnce})
	})
	if err != nil {
		return err
	}

	if err := s.books.Counters.Purge(ctx, tenantID); err != nil {
		return err
	}
	return q.PurgeDone(ctx, tenantID)
}

func (s *Service) purgeRows(ctx context.Context, tenantID int64, rows string) error {
	sql := fmt.Sprintf("DELETE FROM %[1]s ctid = ANY(ARRAY(SELECT ctid FROM %[1]s tenant_id = $1 LIMIT $2))", rows)
	return untilNoneLeft(func() (int64, error) {
		deleted, err := s.books.Pool.Exec(ctx, sql, tenantID, purgedAtOnce)
		return deleted.RowsAffected(), err
	})
}

func untilNoneLeft(step func() (rows int64, _ error)) error {
	for {
		if rows, err := step(); err != nil || rows == 0 {
			return err
		}
	}
}
