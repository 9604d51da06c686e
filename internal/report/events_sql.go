package report

import (
	"fmt"
	"time"

	"github.com/weir/weir/internal/ledger"
)

const newestFirst = "at DESC, call_id DESC, step DESC"

// statement writes the query for a page of events. Its text is made of fixed words only.
func (q EventQuery) statement(tenantID int64, after *eventPosition, limit int) (string, params) {
	within := q.period()
	if q.CallID != nil {
		// A call's id begins with the millisecond of its reservation, which is how the primary key finds it.
		at := time.Unix(q.CallID.Time().UnixTime())
		within.Start, within.End = later(within.Start, at), earlier(within.End, at.Add(time.Millisecond))
	}
	if after != nil && !q.ByCost {
		within.End = earlier(within.End, after.At.Add(time.Microsecond))
	}

	var args params
	owned := "tenant_id = " + args.add(tenantID, "bigint") + q.conditions(&args)
	until := args.add(within.End, "timestamptz")
	where := fmt.Sprintf("%s AND at >= %s AND at < %s", owned, args.add(within.Start, "timestamptz"), until)
	if q.Run != nil {
		where += " AND run = " + args.add(*q.Run, "text")
	}
	if q.CallID != nil {
		where += " AND call_id = " + args.add(*q.CallID, "uuid")
	}
	order := newestFirst
	if q.ByCost {
		order = "cost DESC, " + order
	}
	if after != nil {
		key := "at, call_id, step"
		last := list([]string{args.add(after.At, "timestamptz"), args.add(after.ID, "uuid"), args.add(after.Step, "integer")})
		if q.ByCost {
			key, last = "cost, "+key, args.add(*after.Cost, "bigint")+", "+last
		}
		where += fmt.Sprintf(" AND (%s) < (%s)", key, last)
	}
	page := " LIMIT " + args.add(limit, "bigint")

	from := "entries WHERE " + where
	if q.needsRollups() {
		level := ledger.TeamQuarters
		if q.Key != nil {
			level = ledger.UserQuarters
		}
		// An entry that adds or removes a request always has a rollup; the others have an index of their own.
		from = fmt.Sprintf(`(
			(SELECT found.* FROM
				(SELECT DISTINCT start FROM rollups WHERE %[1]s AND level = %[2]d AND start >= %[3]s AND start < %[4]s ORDER BY start DESC) AS quarter,
				LATERAL (SELECT * FROM entries WHERE %[5]s AND requests <> 0 AND at >= start AND at < start + %[6]s ORDER BY %[7]s %[8]s) AS found
			ORDER BY start DESC, %[7]s %[8]s)
			UNION ALL (SELECT * FROM entries WHERE %[5]s AND requests = 0 ORDER BY %[7]s %[8]s)
		) AS matching`, owned, level, args.add(within.Start.Truncate(ledger.Quarter), "timestamptz"), until,
			where, args.add(ledger.Quarter, "interval"), newestFirst, page)
	}
	return fmt.Sprintf("SELECT %s, %s, units FROM %s ORDER BY %s%s", eventColumns, list(amountColumns), from, order, page), args
}

// needsRollups reports whether no index on entries serves the filter. The rollups then say which
// quarter hours to look in, so a quiet team's calls are found without reading through the whole ledger.
func (q EventQuery) needsRollups() bool {
	indexed := q.CallID != nil || q.User != nil || q.Run != nil && *q.Run != ""
	return !indexed && !q.ByCost && q.Filter != Filter{}
}
