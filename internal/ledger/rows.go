package ledger

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/platform/pooler"
)

// row is one row of the arrays that append.sql takes. A row with a unit is not an entry: it carries that unit's
// quantity into the rollups.
type row struct {
	*Entry
	tenantID int64
	localDay time.Time
	// change is the entry's, or nothing in a row with a unit.
	change         *Charge
	costAfter      money.Amount
	units, details string
	unit           string
	quantity       int64
}

// column is one of those arrays. Its type is one that pgx encodes without converting it first.
type column[T comparable] struct {
	name  string
	value func(*row) T
}

var (
	numberColumns = []column[int64]{
		{"tenant_id", func(r *row) int64 { return r.tenantID }},
		{"ordinal", func(r *row) int64 { return r.Seq }},
		{"step", func(r *row) int64 { return int64(r.Step) }},
		{"price_id", func(r *row) int64 { return r.PriceID }},
		{"requests", func(r *row) int64 { return r.change.Requests }},
		{"input_tokens", func(r *row) int64 { return r.change.Usage.InputTokens }},
		{"cache_read_tokens", func(r *row) int64 { return r.change.Usage.CacheReadTokens }},
		{"cache_write_tokens", func(r *row) int64 { return r.change.Usage.CacheWriteTokens }},
		{"cache_write_1h_tokens", func(r *row) int64 { return r.change.Usage.CacheWrite1hTokens }},
		{"output_tokens", func(r *row) int64 { return r.change.Usage.OutputTokens }},
		{"reasoning_tokens", func(r *row) int64 { return r.change.Usage.ReasoningTokens }},
		{"audio_input_tokens", func(r *row) int64 { return r.change.Usage.AudioInputTokens }},
		{"audio_output_tokens", func(r *row) int64 { return r.change.Usage.AudioOutputTokens }},
		{"cost", func(r *row) int64 { return int64(r.change.Cost) }},
		{"estimated_cost", func(r *row) int64 { return int64(r.change.EstimatedCost) }},
		{"cache_savings", func(r *row) int64 { return int64(r.change.CacheSavings) }},
		{"markup", func(r *row) int64 { return int64(r.change.Markup) }},
		{"discount", func(r *row) int64 { return int64(r.change.Discount) }},
		{"cost_after", func(r *row) int64 { return int64(r.costAfter) }},
		{"quantity", func(r *row) int64 { return r.quantity }},
	}
	textColumns = append(nameColumns(), []column[string]{
		{"tags", func(r *row) string { return string(r.Tags) }},
		{"kind", func(r *row) string { return string(r.Kind) }},
		{"reason", func(r *row) string { return r.Reason }},
		{"author", func(r *row) string { return r.Author }},
		{"service_tier", func(r *row) string { return r.ServiceTier }},
		{"units", func(r *row) string { return r.units }},
		{"details", func(r *row) string { return r.details }},
		{"unit", func(r *row) string { return r.unit }},
	}...)
	timeColumns = []column[pgtype.Timestamptz]{
		{"at", func(r *row) pgtype.Timestamptz { return timestamp(r.At) }},
		{"local_day", func(r *row) pgtype.Timestamptz { return timestamp(r.localDay) }},
		{"booked_at", func(r *row) pgtype.Timestamptz { return timestamp(r.BookedAt) }},
	}
	idColumns   = []column[[16]byte]{{"call_id", func(r *row) [16]byte { return r.ID }}}
	flagColumns = []column[bool]{{"metered", func(r *row) bool { return r.Metered }}}
)

func nameColumns() (columns []column[string]) {
	for _, d := range domain.Dimensions() {
		columns = append(columns, column[string]{name: d.Column(), value: func(r *row) string { return r.stored(d) }})
	}
	return columns
}

func timestamp(at time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: at, Valid: true} }

// selectRows writes the query that reads the arrays of appendArrays, which are the parameters from first on.
func selectRows(first int) string {
	query := rowsQuery{parameter: first}
	addColumns(&query, numberColumns, "bigint", "0")
	addColumns(&query, textColumns, "text", "''")
	addColumns(&query, timeColumns, "timestamptz", "NULL")
	addColumns(&query, idColumns, "uuid", "NULL")
	addColumns(&query, flagColumns, "boolean", "false")
	return fmt.Sprintf("SELECT %s FROM (SELECT %s) AS sent",
		strings.Join(query.values, ", "), strings.Join(query.arrays, ", "))
}

type rowsQuery struct {
	parameter      int
	arrays, values []string
}

// addColumns reads an empty array as the zero value in every row.
func addColumns[T comparable](query *rowsQuery, columns []column[T], sqlType, zero string) {
	for _, c := range columns {
		query.arrays = append(query.arrays, fmt.Sprintf("unnest($%d::%s[]) AS %s", query.parameter, sqlType, c.name))
		query.values = append(query.values, fmt.Sprintf("coalesce(%s, %s) AS %[1]s", c.name, zero))
		query.parameter++
	}
}

func appendArrays(args []any, rows []row) []any {
	args = appendColumns(args, rows, numberColumns)
	args = appendColumns(args, rows, textColumns)
	args = appendColumns(args, rows, timeColumns)
	args = appendColumns(args, rows, idColumns)
	return appendColumns(args, rows, flagColumns)
}

// appendColumns leaves an array empty if all of its values are zero, as half of them usually are.
func appendColumns[T comparable](args []any, rows []row, columns []column[T]) []any {
	var zero T
	for _, c := range columns {
		values := []T{}
		for i := range rows {
			value := c.value(&rows[i])
			if value == zero {
				continue
			}
			if len(values) == 0 {
				values = make([]T, len(rows))
			}
			values[i] = value
		}
		args = append(args, values)
	}
	return args
}

// appendParams collects the parameters of append.sql.
type appendParams struct {
	tenantIDs, counts, zoneVersions, policyVersions []int64
	oldests                                         []time.Time

	receiptTenants            []int64
	receiptKeys, receiptMemos [][]byte
	receiptCalls              []uuid.UUID
	receiptExpiries           []time.Time

	rows []row
}

func (p *appendParams) args(conn *pgx.Conn, wait bool) []any {
	// The append's plan takes longer to make than to run and does not depend on the data, so it is made once.
	const room = 64
	args := append(make([]any, 0, room), pooler.KeepPlan(conn),
		wait, p.tenantIDs, p.counts, p.zoneVersions, p.policyVersions, p.oldests,
		p.receiptTenants, p.receiptKeys, p.receiptCalls, p.receiptMemos, p.receiptExpiries)
	return appendArrays(args, p.rows)
}

func (p *appendParams) addTenant(b *tenantBatch) {
	p.tenantIDs = append(p.tenantIDs, b.tenant.ID)
	p.counts = append(p.counts, b.count)
	p.zoneVersions = append(p.zoneVersions, b.tenant.ZoneVersion)
	p.policyVersions = append(p.policyVersions, b.tenant.PolicyVersion)
	p.oldests = append(p.oldests, b.oldest)

	var day calendar.Period
	for i := range b.results {
		entry := b.results[i].Entry
		if entry == nil {
			continue
		}
		if !day.Contains(entry.At) {
			day = calendar.Calendar{Zone: b.tenant.Zone}.Period(calendar.Day, entry.At)
		}

		p.addEntry(row{Entry: entry, tenantID: b.tenant.ID, localDay: day.Start, costAfter: b.results[i].Total.Cost})
		if receipt := b.bookings[i].Receipt; receipt != nil {
			p.addReceipt(b.tenant.ID, receipt)
		}
	}
}

// addEntry adds the entry's own row, and one for each of its units.
func (p *appendParams) addEntry(shared row) {
	own := shared
	own.change = &own.Change
	own.details = detailsColumn(own.Entry)
	if len(own.Change.Usage.Units) > 0 {
		units, _ := json.Marshal(own.Change.Usage.Units) // A map of numbers always encodes.
		own.units = string(units)
	}
	p.rows = append(p.rows, own)

	for shared.unit, shared.quantity = range own.Change.Usage.Units {
		shared.change = &Charge{}
		p.rows = append(p.rows, shared)
	}
}

func (p *appendParams) addReceipt(tenantID int64, receipt *Receipt) {
	p.receiptTenants = append(p.receiptTenants, tenantID)
	p.receiptKeys = append(p.receiptKeys, receipt.Key[:])
	p.receiptCalls = append(p.receiptCalls, receipt.CallID)
	p.receiptMemos = append(p.receiptMemos, receipt.Memo)
	p.receiptExpiries = append(p.receiptExpiries, receipt.ExpiresAt)
}
