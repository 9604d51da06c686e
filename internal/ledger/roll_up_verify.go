package ledger

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain/calendar"
)

// derivedRows are some of a table that RollUp writes, and how to work them out again.
// Its SQL takes the arguments of Cursor.argsOf.
type derivedRows struct {
	name, table, columns string
	// stored is the condition that picks them in the table, and wanted selects what they should be.
	stored, wanted string
}

const (
	inStretch     = "start >= @since AND start < @until"
	rolledEntries = "SELECT * FROM entries WHERE tenant_id = @tenant_id AND seq + 0 <= @through"
	// everyTag lets the primary key of tag_rollups be used, whose second column is the tag.
	everyTag = "tag = ANY(ARRAY(SELECT name FROM policy_changes WHERE tenant_id = @tenant_id AND kind = 'tag'))"
	// keptRuns are those that began in the stretch. One that has lost calls to retention began before any stretch.
	keptRuns = "first_at >= @since AND first_at < @until"
)

var (
	tagQuarters = derivedRows{
		name: "tags by quarter hour", table: "tag_quarters", columns: statement("tag quarter columns"), stored: inStretch,
		wanted: "WITH e AS (" + rolledEntries + " AND at >= @since AND at < @until AND tags <> '') " +
			statement("tag quarters"),
	}
	tagTeamDays = derivedRows{
		name: "tags by team and day", table: "tag_rollups", columns: statement("tag rollup columns"),
		stored: everyTag + " AND level = 5 AND " + inStretch,
		wanted: "WITH quarters AS (SELECT * FROM tag_quarters WHERE tenant_id = @tenant_id AND " + inStretch + ") " +
			statement("tag team days"),
	}
	tagPeriods = derivedRows{
		name: "tags by day, week and month", table: "tag_rollups", columns: statement("tag rollup columns"),
		stored: everyTag + " AND level IN (6, 7, 8) AND " + inStretch,
		wanted: "WITH days AS (SELECT * FROM tag_rollups WHERE tenant_id = @tenant_id AND " + tagTeamDays.stored + ") " +
			statement("tag periods"),
	}
	runRows = derivedRows{
		name: "runs", table: "runs", columns: statement("run columns"), stored: "last_at >= @since AND " + keptRuns,
		wanted: `WITH e AS (` + rolledEntries + ` AND run <> '' AND run IN (
				SELECT run FROM entries WHERE tenant_id = @tenant_id AND at >= @since AND at < @until AND run <> ''))
			SELECT * FROM (` + statement("runs") + `) AS whole WHERE ` + keptRuns + ` AND NOT EXISTS (
				SELECT FROM runs r WHERE r.tenant_id = @tenant_id AND r.first_at < @kept_from
					AND (r.run, r.user_name, r.team) = (whole.run, whole.user_name, whole.team))`,
	}
)

// compareSQL counts the rows that are missing, wrong or too many. A wrong one counts twice.
func (d derivedRows) compareSQL() string {
	// A sum of zero means the same as no row, and an erasure deletes some of those.
	counted := isNotZero
	if d.table == runRows.table {
		counted = "true"
	}
	return fmt.Sprintf(`WITH wanted AS (%s), stored AS (SELECT %s FROM %s WHERE tenant_id = @tenant_id AND %s)
		SELECT count(*) FROM ((TABLE wanted EXCEPT TABLE stored) UNION ALL (TABLE stored EXCEPT TABLE wanted)) AS differing
		WHERE %s`, d.wanted, d.columns, d.table, d.stored, counted)
}

func (d derivedRows) deleteSQL() string {
	return fmt.Sprintf("DELETE FROM %s WHERE tenant_id = @tenant_id AND %s", d.table, d.stored)
}

// insertSQL passes over a run whose row has a wrong start in another stretch. Repairing that stretch deletes the row.
func (d derivedRows) insertSQL() string {
	return fmt.Sprintf("INSERT INTO %s (tenant_id, %s) SELECT @tenant_id, * FROM (%s) AS wanted ON CONFLICT DO NOTHING",
		d.table, d.columns, d.wanted)
}

func (c Cursor) argsOf(tenantID int64, stretch calendar.Period) pgx.NamedArgs {
	args := c.periodArgs(stretch)
	args["tenant_id"], args["through"] = tenantID, c.LastEntry
	args["since"], args["until"] = stretch.Start, stretch.End
	return args
}

func (c Cursor) monthsOf(within calendar.Period) (months []calendar.Period) {
	for p := c.periodOf(TagMonths, within.Start); p.Start.Before(within.End); p = c.periodOf(TagMonths, p.End) {
		months = append(months, p)
	}
	return months
}

// derivedCheck is one statement's worth of verifying.
type derivedCheck struct {
	derivedRows
	stretch calendar.Period
}

// checksOf puts each kind of row after the kind that it is worked out from, so that a repair builds on repaired rows.
func (c Cursor) checksOf(within calendar.Period) (checks []derivedCheck) {
	for _, stretch := range split(within, week) {
		checks = append(checks, derivedCheck{tagQuarters, stretch}, derivedCheck{runRows, stretch})
	}
	for at := within.Start; at.Before(within.End); {
		days := calendar.Period{Start: c.periodOf(TagDays, at).Start, End: c.periodOf(TagWeeks, at).End}
		checks = append(checks, derivedCheck{tagTeamDays, days})
		at = days.End
	}
	for _, month := range c.monthsOf(within) {
		checks = append(checks, derivedCheck{tagPeriods, month})
	}
	return checks
}

var readingRolledUp = pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off;
	SET LOCAL work_mem = '64MB'; SET LOCAL plan_cache_mode = force_custom_plan`}

// verifyRolledUp is verifyWithin for the tables that RollUp writes. The period is made of UTC days that are kept.
func (l *Ledger) verifyRolledUp(
	ctx context.Context, tenantID int64, within calendar.Period, repair bool,
) (differences []string, _ error) {
	planned, err := ReadCursor(ctx, l.pool, tenantID)
	if err != nil {
		return nil, err
	}

	for _, check := range planned.checksOf(within) {
		var differing int64
		err := pgx.BeginTxFunc(ctx, l.pool, readingRolledUp, func(tx pgx.Tx) error {
			cursor, err := ReadCursor(ctx, tx, tenantID)
			if err != nil {
				return err
			}
			return check.run(ctx, tx, tenantID, planned, cursor, func(args pgx.NamedArgs) error {
				return tx.QueryRow(ctx, check.compareSQL(), args).Scan(&differing)
			})
		})
		if err == nil && differing > 0 && repair {
			err = l.withCursorLocked(ctx, tenantID, func(tx pgx.Tx, cursor Cursor) error {
				return check.run(ctx, tx, tenantID, planned, cursor, func(args pgx.NamedArgs) error {
					if _, err := tx.Exec(ctx, check.deleteSQL(), args); err != nil {
						return err
					}
					_, err := tx.Exec(ctx, check.insertSQL(), args)
					return err
				})
			})
		}
		if err != nil {
			return nil, fmt.Errorf("verify the rollups of %s: %w", check.name, err)
		}

		if differing > 0 {
			differences = append(differences, fmt.Sprintf("the rollups of %s from %s to %s differ from the ledger", check.name,
				check.stretch.Start.UTC().Format(time.DateOnly), check.stretch.End.UTC().Format(time.DateOnly)))
		}
	}
	return differences, nil
}

// run gives do the check's arguments, unless the zone has changed or retention has reached it since it was planned.
func (c derivedCheck) run(
	ctx context.Context, tx pgx.Tx, tenantID int64, planned, now Cursor, do func(pgx.NamedArgs) error,
) error {
	keptFrom, err := db.New(tx).RetentionKeptFrom(ctx, tenantID)
	readsEntries := c.table != tagPeriods.table
	if err != nil || now.Zone.String() != planned.Zone.String() || readsEntries && c.stretch.Start.Before(keptFrom) {
		return err
	}

	args := now.argsOf(tenantID, c.stretch)
	args["kept_from"] = keptFrom
	return do(args)
}
