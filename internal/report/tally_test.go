package report

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/weir/weir/internal/auth"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/paging"
	"github.com/weir/weir/internal/testkit"
)

func TestRepeatedReportsEqualFreshOnes(t *testing.T) {
	t.Parallel()
	w := newTenant(t, testkit.New(t), "America/New_York")
	random := dice{rand.New(rand.NewPCG(7, 1)), instant("2026-03-05T00:00:00Z")}
	w.declare("a", "b")
	march := Range{From: instant("2026-03-01T00:07:00Z"), To: instant("2026-03-09T00:00:00Z")}
	queries := []Query{
		{GroupBy: []Dimension{domain.ByUser}, Sort: Cost, PageSize: 2},
		{GroupBy: []Dimension{domain.ByUser}, Sort: Requests, PageSize: 1},
		{GroupBy: []Dimension{domain.ByUser}, PageSize: 3},
		{GroupBy: []Dimension{TopTeam}, Sort: Tokens, PageSize: 2, Filter: Filter{Team: new("top")}},
		{GroupBy: []Dimension{tagA}, Sort: Cost, PageSize: 1},
		{GroupBy: []Dimension{domain.ByKey}, Sort: Cost, PageSize: 1, Filter: Filter{}.With(tagB, "")},
	}
	timeline := TimelineQuery{Range: march, By: Day, Split: TopTeam, Names: []string{"top", "ana"}}

	var booked []ledger.Booking
	for round := range 20 {
		// A refund comes alone, and takes back a call of an earlier round.
		bookings := random.bookings(6)
		if round%4 == 3 {
			bookings = []ledger.Booking{ended(pick(random, booked...), ledger.Refund, ledger.Charge{})}
		}
		w.book(bookings...)
		booked = append(booked, bookings...)
		if round == 9 {
			w.rollUp()
		}

		for _, viewer := range []auth.Viewer{auth.WholeTenant(w.ID), auth.OneTeam(w.ID, "ana")} {
			fresh := New(w.env.Pool, w.now)
			for _, q := range queries {
				q.Range = march
				got, err := w.Usage(t.Context(), viewer, q)
				check(t, err)
				want, err := fresh.Usage(t.Context(), viewer, q)
				check(t, err)
				same(t, "usage", got, want)
			}
			got, err := w.Timeline(t.Context(), viewer, timeline)
			check(t, err)
			want, err := fresh.Timeline(t.Context(), viewer, timeline)
			check(t, err)
			same(t, "the timeline", got, want)
		}
	}
}

func TestARepeatedReportReadsOnlyNewEntries(t *testing.T) {
	t.Parallel()
	w := newTenant(t, testkit.New(t), "UTC")
	const cent, at = money.Dollar / 100, "2026-06-16T10:00:00Z"
	wantCost := func(when string, want money.Amount) {
		t.Helper()
		total, err := w.Total(t.Context(), auth.WholeTenant(w.ID), Range{}, Filter{})
		check(t, err)
		same(t, "the cost "+when, total.Cost, want)
	}
	spoilRollups := func() {
		_, err := w.env.Pool.Exec(t.Context(), "UPDATE rollups SET cost = cost + 1")
		check(t, err)
	}

	w.book(unitCall(at, "ml"))
	spoilRollups()
	wantCost("from spoilt rollups", cent+1)
	_, err := w.ledger.VerifyRollups(t.Context(), w.ID, true)
	check(t, err)
	wantCost("after a repair", cent)

	spoilRollups()
	w.book(unitCall(at, "ml"))
	wantCost("from the tally and one entry", 2*cent)
}

func TestTalliesAreBounded(t *testing.T) {
	t.Parallel()
	var kept tallies
	for i := range 40 {
		kept.put(tallyKey{byte(i % 20)}, tally{rows: make([]placedRow, maxRowsOfTally-1)})
	}
	same(t, "the tallies kept", len(kept.byKey), maxTalliedRows/maxRowsOfTally)
}

func TestCostsCountATeamWithThoseUnderIt(t *testing.T) {
	t.Parallel()
	w := newTenant(t, testkit.New(t), "UTC")
	const cent, at = money.Dollar / 100, "2026-06-16T10:00:00Z"
	nested := unitCall(at, "ml")
	nested.Parents = "research"
	w.book(nested, unitCall(at, "ml"), unitCall(at, "research"), unitCall(at, "sales"))

	names := []string{"research", "ml", "idle"}
	costs, err := w.Costs(t.Context(), auth.WholeTenant(w.ID), Range{}, domain.ScopeTeam, names)
	check(t, err)
	same(t, "costs", costs, map[string]money.Amount{"research": 2 * cent, "ml": 2 * cent, "idle": 0})
	costs, err = w.Costs(t.Context(), auth.OneTeam(w.ID, "research"), Range{}, domain.ScopeTeam, names)
	check(t, err)
	same(t, "a team's view", costs, map[string]money.Amount{"research": 2 * cent, "ml": cent, "idle": 0})
}

func TestALargeTenantIsComparedByItsWholeMonths(t *testing.T) {
	t.Parallel()
	w := newTenant(t, testkit.New(t), "UTC")
	const cent = money.Dollar / 100
	bookings := []ledger.Booking{unitCall("2026-04-30T10:00:00Z", "ml"), unitCall("2026-05-31T10:00:00Z", "ml")}
	for team := range manyRollups {
		bookings = append(bookings, unitCall("2026-06-16T10:00:00Z", fmt.Sprint("team-", team)))
	}

	for _, more := range [][]ledger.Booking{bookings, {unitCall("2026-06-16T11:00:00Z", "ml")}} {
		w.book(more...)
		_, err := w.Tenants(t.Context(), "", paging.Request{})
		check(t, err)
	}
	spend, err := w.Tenants(t.Context(), "", paging.Request{})
	check(t, err)
	same(t, "the months", spend.Total, Months{ThisMonth: (manyRollups + 1) * cent, LastMonth: cent})
}
