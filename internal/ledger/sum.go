package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/platform/outage"
	"github.com/weir/weir/internal/platform/pooler"
)

// Probe asks what some calls add up to.
type Probe struct {
	// Filter may use the dimensions that rollups have, or else one tag.
	domain.Filter
	Period calendar.Period
	// Slot, if set, splits the sum into slots of this length, numbered from the Unix epoch.
	Slot time.Duration
	// Unit names the one unit to add up, if any.
	Unit string
	// Through is the last entry to count.
	Through int64
}

// Subtotal is a part of the answer to a probe. Prompt tokens of every class are in InputTokens.
type Subtotal struct {
	Model string
	Slot  int64
	Charge
}

// MaxSum is where a sum stops: four times the largest limit, and small enough to add two.
const MaxSum = 4 * int64(money.Max)

// AllTime holds every entry.
func AllTime() calendar.Period {
	return calendar.Period{Start: time.Unix(0, 0), End: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// A statement takes longer to start than a short sum takes to add up, so tenants share one. A sum is short if it has
// at most fewProbes, reads only rollups, and comes before entry number shortLedger.
const (
	fewProbes   = 16
	shortLedger = 1_000_000
)

// tenantSum is one tenant's probes, and then their answers.
type tenantSum struct {
	tenantID int64
	zone     *time.Location
	probes   []Probe
	answers  [][]Subtotal
}

// Sum answers each probe as of its entry, whatever has been booked since.
func (l *Ledger) Sum(ctx context.Context, tenantID int64, zone *time.Location, probes []Probe) ([][]Subtotal, error) {
	sum := &tenantSum{tenantID: tenantID, zone: zone, probes: probes}
	isLong := func(p Probe) bool { return p.Slot > 0 || p.Through > shortLedger || len(p.Tags()) > 0 }
	if len(probes) > 0 && len(probes) <= fewProbes && !slices.ContainsFunc(probes, isLong) {
		// Any other failure may be another tenant's fault.
		if err := l.sums.Do(sum); err == nil || outage.Is(err) {
			return sum.answers, err
		}
	}
	err := l.sumAll(ctx, []*tenantSum{sum})
	return sum.answers, err
}

// errSharedSumSlow is no outage, so each tenant then tries alone.
var errSharedSumSlow = errors.New("a shared sum took too long")

func (l *Ledger) sumShared(sums []*tenantSum) error {
	ctx, cancel := context.WithTimeout(context.Background(), sharedTimeout)
	defer cancel()
	err := l.sumAll(ctx, sums)
	if err != nil && ctx.Err() != nil {
		return errSharedSumSlow
	}
	return err
}

// sumAll takes probes of tags only from a lone tenant.
func (l *Ledger) sumAll(ctx context.Context, sums []*tenantSum) error {
	var (
		// Each way of filtering has its own statement, so that it can use its index.
		queries []*sumQuery
		ofTags  []int
		// Probes are numbered through all the tenants.
		probes  []*Probe
		answers []*[]Subtotal
	)
	for _, sum := range sums {
		sum.answers = make([][]Subtotal, len(sum.probes))
		for i := range sum.probes {
			number, probe := len(probes), &sum.probes[i]
			probes, answers = append(probes, probe), append(answers, &sum.answers[i])
			if len(probe.Tags()) > 0 {
				ofTags = append(ofTags, number)
				continue
			}

			filtered := probe.Dimensions()
			place := slices.IndexFunc(queries, func(q *sumQuery) bool { return slices.Equal(q.filtered, filtered) })
			if place < 0 {
				place = len(queries)
				queries = append(queries, &sumQuery{filtered: filtered, names: make([][]string, len(filtered))})
			}
			queries[place].add(number, probe, sum)
		}
	}

	read := func(rows pgx.Rows) error {
		var probe int
		var part Subtotal
		var quantity int64
		targets := []any{
			&probe, &part.Model, &part.Slot, &part.Requests, &part.Usage.InputTokens, &part.Usage.OutputTokens,
			(*int64)(&part.Cost), &quantity,
		}
		_, err := pgx.ForEachRow(rows, targets, func() error {
			part.Usage.Units = nil
			if quantity != 0 {
				part.Usage.Units = map[string]int64{probes[probe].Unit: quantity}
			}
			*answers[probe] = append(*answers[probe], part)
			return nil
		})
		return err
	}

	if err := l.runSums(ctx, queries, read); err != nil || len(ofTags) == 0 {
		return err
	}
	return l.sumTags(ctx, sums[0].tenantID, sums[0].probes, ofTags, read)
}

func (l *Ledger) runSums(ctx context.Context, queries []*sumQuery, read func(pgx.Rows) error) error {
	if len(queries) == 0 {
		return nil
	}
	return pooler.LookUp(ctx, l.pool, func(tx pgx.Tx) error {
		for _, q := range queries {
			rows, _ := tx.Query(ctx, q.sql(), q.args()...) // Reading the rows returns its error.
			if err := read(rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// sumQuery is the spans of all the probes that filter by the same dimensions, as the arrays that sumSQL takes.
type sumQuery struct {
	filtered        []domain.Dimension
	tenantIDs       []int64
	probes          []int32
	levels          []int16
	sinces, untils  []time.Time
	slots, throughs []int64
	units           []string
	// names has an array for each of the dimensions.
	names [][]string
}

func (q *sumQuery) add(index int, probe *Probe, sum *tenantSum) {
	spans := []Span{{Level: Entries, Period: probe.Period}}
	if probe.Slot <= 0 {
		spans = Cover(probe.Period, sum.zone, Grain{ByUser: NeedsUserRollups(q.filtered)})
	}

	for _, span := range spans {
		q.tenantIDs = append(q.tenantIDs, sum.tenantID)
		q.probes = append(q.probes, int32(index))
		q.levels = append(q.levels, int16(span.Level))
		q.sinces = append(q.sinces, span.Start)
		q.untils = append(q.untils, span.End)
		q.slots = append(q.slots, probe.Slot.Milliseconds())
		q.units = append(q.units, probe.Unit)
		q.throughs = append(q.throughs, probe.Through)
		for i, d := range q.filtered {
			name, _ := probe.Name(d)
			q.names[i] = append(q.names[i], name)
		}
	}
}

func (q *sumQuery) args() []any {
	args := []any{q.tenantIDs, q.probes, q.levels, q.sinces, q.untils, q.slots, q.units, q.throughs}
	for _, names := range q.names {
		args = append(args, names)
	}
	return args
}

func (q *sumQuery) sql() string {
	const firstName = 9
	var arrays, columns, conditions string
	for i, d := range q.filtered {
		arrays += fmt.Sprintf(", $%d::text[]", firstName+i)
		columns += ", " + d.Column()
		conditions += " AND " + MatchSQL("x.", d, "s."+d.Column()+` COLLATE "C"`)
	}

	partialIndex, quarters := "", TeamQuarters
	if NeedsUserRollups(q.filtered) {
		partialIndex, quarters = "AND x.level >= 3", UserQuarters
	}
	shared, rollups := "", "rollups AS x WHERE x.start >= s.since AND x.start < s.until"
	if slices.Equal(q.filtered, []domain.Dimension{domain.ByTeam}) {
		shared, rollups = sumsOfTeamsSQL, "of_teams AS x WHERE x.team = s.team AND x.start = s.since AND x.until = s.until"
	}
	return strings.NewReplacer(
		"{shared}", shared, "{rollups of the span}", rollups,
		"{name arrays}", arrays, "{name columns}", columns, "{filter}", conditions, "{partial index}", partialIndex,
		"{quarters}", fmt.Sprint(quarters), "{max}", fmt.Sprint(MaxSum), "{measures}", sumMeasures,
	).Replace(sumSQL)
}

const sumMeasures = `x.model, x.requests, x.output_tokens, x.cost,
	x.input_tokens + x.cache_read_tokens + x.cache_write_tokens + x.cache_write_1h_tokens AS prompt`

// sumsOfTeamsSQL reads each span once for all of the teams, because no index finds the rollups of one.
const sumsOfTeamsSQL = `, of_teams AS MATERIALIZED (
    SELECT s.tenant_id, s.level, s.since AS start, s.until, counted.team, x.model, x.unit, sum(x.quantity) AS quantity,
        sum(x.requests) AS requests, sum(x.output_tokens) AS output_tokens, sum(x.cost) AS cost,
        sum(x.input_tokens) AS input_tokens, sum(x.cache_read_tokens) AS cache_read_tokens,
        sum(x.cache_write_tokens) AS cache_write_tokens, sum(x.cache_write_1h_tokens) AS cache_write_1h_tokens
    FROM (SELECT DISTINCT tenant_id, level, since, until FROM span WHERE level > 0) AS s, LATERAL (
        SELECT * FROM rollups WHERE tenant_id = s.tenant_id AND level = s.level AND start >= s.since AND start < s.until
            AND (team = ANY($9::text[]) OR strpos(team, chr(65535)) > 0 AND teams_in(team) && $9::text[]) OFFSET 0
    ) AS x, unnest(CASE WHEN x.team = '' THEN ARRAY[x.team] ELSE teams_in(x.team) END) AS counted (team)
    GROUP BY 1, 2, 3, 4, 5, 6, 7
)`

// sumSQL reads rollups as they are now and takes away the entries after the one asked for.
// Where retention has dropped the entries that a span wants, it takes quarter hours, each as of its last moment.
const sumSQL = `
WITH span AS (
    SELECT * FROM unnest($1::bigint[], $2::int[], $3::smallint[], $4::timestamptz[], $5::timestamptz[], $6::bigint[],
        $7::text[], $8::bigint[] {name arrays})
        AS s (tenant_id, probe, level, since, until, slot_ms, unit, through {name columns})
), head AS MATERIALIZED (
    SELECT t.tenant_id, t.through, h.last_entry, h.kept_from
    FROM (SELECT tenant_id, min(through) AS through FROM span GROUP BY 1) AS t,
        LATERAL (SELECT * FROM heads WHERE tenant_id = t.tenant_id OFFSET 0) AS h
), later AS MATERIALIZED (
    SELECT e.* FROM head, LATERAL (
        SELECT * FROM entries
        WHERE tenant_id = head.tenant_id AND seq > head.through AND seq <= head.last_entry OFFSET 0
    ) AS e WHERE head.through < head.last_entry
){shared}
SELECT s.probe, f.model, CASE WHEN s.slot_ms = 0 THEN 0 ELSE (extract(epoch FROM f.at) * 1000)::bigint / s.slot_ms END,
    sum(f.sign * f.requests)::bigint, least(sum(f.sign * f.prompt), {max})::bigint,
    least(sum(f.sign * f.output_tokens), {max})::bigint, least(sum(f.sign * f.cost), {max})::bigint,
    least(coalesce(sum(f.sign * f.quantity), 0), {max})::bigint
FROM head JOIN span AS s USING (tenant_id), LATERAL (
    SELECT 1 AS sign, x.start AS at, {measures}, CASE WHEN x.unit = s.unit THEN x.quantity END AS quantity
    FROM {rollups of the span}
        AND s.level > 0 AND x.tenant_id = s.tenant_id AND x.level = s.level {filter} {partial index}
    UNION ALL
    SELECT -1, x.at, {measures}, (x.units ->> s.unit)::bigint FROM later AS x
    WHERE s.level > 0 AND x.tenant_id = s.tenant_id AND x.seq > s.through
        AND x.at >= s.since AND x.at < s.until {filter}
    UNION ALL
    SELECT 1, x.at, {measures}, (x.units ->> s.unit)::bigint FROM entries AS x
    WHERE s.level = 0 AND x.tenant_id = s.tenant_id AND x.seq + 0 <= s.through
        AND x.at >= greatest(s.since, head.kept_from) AND x.at < s.until {filter}
    UNION ALL
    SELECT 1, x.start + '899.999 seconds', {measures}, CASE WHEN x.unit = s.unit THEN x.quantity END FROM rollups AS x
    WHERE s.level = 0 AND s.since < head.kept_from AND x.tenant_id = s.tenant_id AND x.level = {quarters}
        AND x.start >= date_bin('15 minutes', s.since, 'epoch') AND x.start < least(s.until, head.kept_from) {filter}
    UNION ALL
    SELECT -1, date_bin('15 minutes', x.at, 'epoch') + '899.999 seconds', {measures}, (x.units ->> s.unit)::bigint
    FROM later AS x
    WHERE s.level = 0 AND s.since < head.kept_from AND x.tenant_id = s.tenant_id AND x.seq > s.through
        AND x.at >= date_bin('15 minutes', s.since, 'epoch') AND x.at < least(s.until, head.kept_from) {filter}
    OFFSET 0
) AS f
GROUP BY 1, 2, 3`
