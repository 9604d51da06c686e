package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/calendar"
)

// RegroupDays rebuilds a tenant's day rollups for a new time zone. The transaction must hold the tenant's head.
func RegroupDays(ctx context.Context, tx pgx.Tx, tenantID int64, zone *time.Location) error {
	q := db.New(tx)
	extent, err := extentOf(ctx, q, tenantID)
	if err != nil {
		return err
	}
	if err := q.RollupsDropDays(ctx, tenantID); err != nil {
		return err
	}
	midnights := calendar.Calendar{Zone: zone}.Starts(calendar.Day, extent)
	return q.RollupsBuildDays(ctx, db.RollupsBuildDaysParams{TenantID: tenantID, Midnights: midnights})
}

func extentOf(ctx context.Context, q *db.Queries, tenantID int64) (calendar.Period, error) {
	row, err := q.RollupsExtent(ctx, tenantID)
	return calendar.Period{Start: row.First, End: row.Last.Add(time.Microsecond)}, err
}

// VerifyRollups compares a tenant's rollups with its entries and describes what differs.
// With repair it also makes them agree. It is safe under traffic.
func (l *Ledger) VerifyRollups(ctx context.Context, tenantID int64, repair bool) ([]string, error) {
	extent, err := extentOf(ctx, db.New(l.pool), tenantID)
	if err != nil {
		return nil, err
	}
	var differences []string
	// A week at a time bounds each statement, and how long a repair keeps settlements waiting.
	const stride, longestDay = 7 * 24 * time.Hour, 26 * time.Hour
	for from := extent.Start; from.Before(extent.End.Add(longestDay)); from = from.Add(stride) {
		for level := TeamQuarters; level <= UserDays; level++ {
			span := Span{level, calendar.Period{Start: from, End: from.Add(stride)}}
			found, err := l.compare(ctx, tenantID, span, false)
			if err == nil && repair && len(found) > 0 {
				found, err = l.compare(ctx, tenantID, span, true)
			}
			if err != nil {
				return nil, err
			}
			differences = append(differences, found...)
		}
	}
	return differences, nil
}

// compare checks the rollups of the span's level whose periods end within the span.
func (l *Ledger) compare(ctx context.Context, tenantID int64, span Span, repair bool) ([]string, error) {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead}
	if repair {
		// The lock below takes the place of the snapshot, and stops two repairs from both adding the difference.
		options.IsoLevel = pgx.ReadCommitted
	}
	var rows []db.RollupsCompareRow
	var late int64
	err := pgx.BeginTxFunc(ctx, l.pool, options, func(tx pgx.Tx) error {
		q := db.New(tx)
		if repair {
			if _, err := q.EntriesLockHead(ctx, tenantID); err != nil {
				return err
			}
		}
		zoneName, err := q.RollupsZone(ctx, tenantID)
		if err != nil {
			return err
		}
		zone, err := calendar.LoadZone(zoneName)
		if err != nil {
			return err
		}
		starts := span.starts(zone)
		const mostListed = 10
		rows, err = q.RollupsCompare(ctx, db.RollupsCompareParams{
			TenantID: tenantID, Level: int16(span.Level), Starts: starts, Since: starts[0], Until: starts[len(starts)-1],
			Repair: repair, Most: mostListed,
		})
		if err == nil && span.Level == TeamQuarters {
			late, err = q.RollupsCompareLate(ctx, db.RollupsCompareLateParams{TenantID: tenantID, Since: starts[0], Until: starts[len(starts)-1], Repair: repair})
		}
		return err
	})
	lines := describe(span.Level, rows)
	if late > 0 {
		lines = append(lines, fmt.Sprintf("%d sums of late bookings in the week from %s differ from the ledger", late, span.Start.UTC().Format(time.RFC3339)))
	}
	return lines, err
}

// starts lists where the level's periods begin, from the one that holds Start to the one that holds End.
func (s Span) starts(zone *time.Location) []time.Time {
	through := calendar.Period{Start: s.Start, End: s.End.Add(1)}
	switch s.Level {
	case TeamDays:
		return calendar.Calendar{Zone: zone}.Starts(calendar.Day, through)
	case UserDays:
		return calendar.Calendar{Zone: time.UTC}.Starts(calendar.Day, through)
	default:
		var starts []time.Time
		for t := s.Start.Truncate(Quarter); t.Before(through.End); t = t.Add(Quarter) {
			starts = append(starts, t)
		}
		return starts
	}
}

func describe(level Level, rows []db.RollupsCompareRow) []string {
	name := [...]string{TeamQuarters: "team quarter-hour", TeamDays: "team day", UserQuarters: "user quarter-hour", UserDays: "user day"}[level]
	var lines []string
	for _, row := range rows {
		gap := fmt.Sprintf("%s requests, %s tokens, $%s", row.Requests, row.Tokens, row.Cost)
		if row.Unit != "" {
			gap = row.Quantity + " " + row.Unit
		}
		lines = append(lines, fmt.Sprintf("%s rollup at %s (team %q, user %q, model %q): ledger minus rollup is %s",
			name, row.Start.UTC().Format(time.RFC3339), row.Team, row.UserName, row.Model, gap))
	}
	if len(rows) > 0 && rows[0].Differences > int64(len(rows)) {
		lines = append(lines, fmt.Sprintf("and %d more %s rollups that week", rows[0].Differences-int64(len(rows)), name))
	}
	return lines
}
