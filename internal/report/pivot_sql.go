package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/ledger"
)

// statement writes the query that adds up the pivot's rows. Its text is made of fixed words only.
// It sums by group and unit, and then folds each group's units into one JSON object.
func (p pivot) statement(after *position, limit int) (string, params) {
	var args params
	var groups, groupValues []string
	for _, d := range p.groupBy {
		groups = append(groups, d.column())
		if d.isTime() {
			starts := args.add(p.starts[d], "timestamptz[]")
			groupValues = append(groupValues, fmt.Sprintf("(%s)[width_bucket(start, %[1]s)] AS %s", starts, d.column()))
		} else {
			groupValues = append(groupValues, d.column())
		}
	}
	byUnit := fmt.Sprintf("SELECT %s FROM (%s) AS parts GROUP BY %s",
		list(groupValues, []string{"unit", "sum(quantity) AS quantity"}, forAmounts("sum(%[1]s) AS %[1]s")),
		p.parts(&args), list(groups, []string{"unit"}))

	units := "jsonb_object_agg(unit, " + saturated("quantity") + ") FILTER (WHERE quantity <> 0) AS units"
	byGroup := fmt.Sprintf("SELECT %s FROM (%s) AS by_unit", list(groups, forAmounts(saturated("sum(%[1]s)")+" AS %[1]s"), []string{units}), byUnit)
	if len(groups) > 0 {
		if after != nil && p.sort == "" {
			byGroup += fmt.Sprintf(" WHERE (%s) > (%s)", list(groups), list(after.placeholders(&args)))
		}
		byGroup += " GROUP BY " + list(groups)
	}
	byGroup += " HAVING bool_or(quantity <> 0 OR " + strings.Join(forAmounts("%s <> 0"), " OR ") + ")"

	sql, order := "SELECT * FROM ("+byGroup+") AS by_group", groups
	if p.sort != "" {
		order = slices.Concat([]string{"-" + p.sort.expression() + "::numeric"}, groups)
		if after != nil {
			sql += fmt.Sprintf(" WHERE (%s) > (-%s::numeric, %s)", list(order), args.add(after.Rank, "bigint"), list(after.placeholders(&args)))
		}
	}
	if len(order) > 0 {
		sql += " ORDER BY " + list(order)
	}
	if limit > 0 {
		sql += " LIMIT " + args.add(limit, "bigint")
	}
	return sql, args
}

// parts selects every rollup and entry that covers the range, all in the form of a rollup.
func (p pivot) parts(args *params) string {
	where := "tenant_id = " + args.add(p.tenantID, "bigint") + p.filter.conditions(args) + p.among.condition(args)
	var names []string
	for _, d := range p.groupBy {
		if !d.isTime() {
			names = append(names, d.column())
		}
	}

	var selects []string
	var starts, ends [ledger.UserDays + 1][]time.Time
	for _, span := range p.spans() {
		if span.Level != ledger.Entries {
			starts[span.Level], ends[span.Level] = append(starts[span.Level], span.Start), append(ends[span.Level], span.End)
			continue
		}
		within := fmt.Sprintf("%s AND at >= %s AND at < %s", where, args.add(span.Start, "timestamptz"), args.add(span.End, "timestamptz"))
		selects = append(selects,
			fmt.Sprintf("SELECT %s FROM entries WHERE %s",
				list(names, []string{"at AS start", `'' COLLATE "C" AS unit`, "0 AS quantity"}, amountColumns), within),
			fmt.Sprintf("SELECT %s FROM entries, jsonb_each_text(units) AS counted WHERE units IS NOT NULL AND %s",
				list(names, []string{"at", `counted.key COLLATE "C"`, "counted.value::bigint"}, forAmounts("0 AS %s")), within))
	}
	for level := range starts {
		if len(starts[level]) == 0 {
			continue
		}
		// OFFSET keeps this one index scan for each span.
		selects = append(selects, fmt.Sprintf(`SELECT found.* FROM unnest(%s, %s) AS span (since, until),
			LATERAL (SELECT %s FROM rollups WHERE %s AND level = %d AND start >= since AND start < until OFFSET 0) AS found`,
			args.add(starts[level], "timestamptz[]"), args.add(ends[level], "timestamptz[]"),
			list(names, []string{"start", "unit", "quantity"}, amountColumns), where, level))
	}
	return strings.Join(selects, "\nUNION ALL ")
}

func saturated(numeric string) string {
	return fmt.Sprintf("greatest(-%d, least(%[1]d, %s))::bigint", int64(math.MaxInt64), numeric)
}

// forAmounts fills a format with each of the amountColumns.
func forAmounts(format string) []string {
	filled := make([]string, len(amountColumns))
	for i, column := range amountColumns {
		filled[i] = fmt.Sprintf(format, column)
	}
	return filled
}

func list(parts ...[]string) string { return strings.Join(slices.Concat(parts...), ", ") }
