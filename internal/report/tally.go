package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/lists"
)

const (
	tallyLife = 10 * time.Minute
	// maxTalliedRows bounds all of a node's tallies together, and maxRowsOfTally each one.
	maxTalliedRows, maxRowsOfTally = 25_000, 5_000
	// A tally is brought up to date if there are only fewEntries to add, or if at timePerEntry that is the quicker way.
	fewEntries, timePerEntry = 1000, 3 * time.Microsecond
)

// tally is a pivot's first rows as they stood at one entry of the ledger. The ledger only grows, so those rows and
// the later entries make the exact answer at any later time. A tally is replaced and never changed.
type tally struct {
	head db.ReportHeadRow
	rows []placedRow
	// isCut is set if the pivot has more rows.
	isCut bool
	// readAt and took are about the last reading of the rollups.
	readAt time.Time
	took   time.Duration
}

type placedRow struct {
	Row
	at position
}

type tallyKey [sha256.Size]byte

// tallies keeps what was asked for lately. Its zero value is ready, and it is safe for concurrent use.
type tallies struct {
	mu    sync.Mutex
	byKey map[tallyKey]tally
	size  int
}

func (t *tallies) get(key tallyKey) (tally, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, isKept := t.byKey[key]
	return found, isKept && time.Since(found.readAt) < tallyLife
}

// put makes room by forgetting others at random.
func (t *tallies) put(key tallyKey, latest tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byKey == nil {
		t.byKey = map[tallyKey]tally{}
	}
	if earlier, isKept := t.byKey[key]; isKept {
		t.size -= len(earlier.rows) + 1
	}
	t.byKey[key] = latest
	t.size += len(latest.rows) + 1

	for other, forgotten := range t.byKey {
		if t.size <= maxTalliedRows {
			break
		}
		if other != key {
			t.size -= len(forgotten.rows) + 1
			delete(t.byKey, other)
		}
	}
}

// eachTallied is each for a pivot that pages ask for again and again.
func (p pivot) eachTallied(ctx context.Context, visit func(Row) error) error {
	return p.firstTallied(ctx, 0, func(row Row, _ position) error { return visit(row) })
}

// firstTallied is eachAfter from the start. If the pivot was read lately, it reads only what was booked since.
func (p pivot) firstTallied(ctx context.Context, limit int, visit func(Row, position) error) error {
	isByOneName := len(p.groupBy) == 1 && !isTime(p.groupBy[0])
	if p.isEmpty() || limit > 0 && !isByOneName {
		return p.eachAfter(ctx, nil, limit, visit)
	}
	latest, err := p.latestTally(ctx, p.rowsToKeep(limit))
	if err != nil {
		return err
	}

	rows := latest.rows
	if limit > 0 {
		rows = rows[:min(limit, len(rows))]
	}
	for _, row := range rows {
		row.Units = maps.Clone(row.Units)
		if err := visit(row.Row, row.at); err != nil {
			return err
		}
	}
	return nil
}

// rowsToKeep is the limit where an index finds the rollups of any other name. Elsewhere it is best to keep them all.
func (p pivot) rowsToKeep(limit int) int {
	if limit == 0 || ledger.NeedsUserRollups(p.groupBy) || p.groupBy[0].IsTag() {
		return limit
	}
	return maxRowsOfTally
}

// latestTally has at most keep rows, or all if that is 0.
func (p pivot) latestTally(ctx context.Context, keep int) (latest tally, _ error) {
	sql, args := p.afterEntry(0).statement(nil, keep)
	described, err := json.Marshal([]any{sql, args, p.calendar.Zone.String()})
	if err != nil {
		return latest, fmt.Errorf("describe a report: %w", err)
	}
	key := sha256.Sum256(described)

	latest, isKept := p.tallies.get(key)
	isUpToDate := false
	if isKept && latest.isWorthAddingTo(p.head) {
		isUpToDate, err = latest.addLaterEntries(ctx, p, keep)
	}
	if !isUpToDate && err == nil {
		latest = tally{head: p.head, readAt: time.Now()}
		latest.rows, err = p.collect(ctx, keep)
		latest.isCut, latest.took = keep > 0 && len(latest.rows) == keep, time.Since(latest.readAt)
	}
	if err == nil && len(latest.rows) <= maxRowsOfTally {
		p.tallies.put(key, latest)
	}
	return latest, err
}

func (t *tally) isWorthAddingTo(head db.ReportHeadRow) bool {
	entries := head.LastEntry - t.head.LastEntry
	isSameLedger := entries >= 0 && head.RollupsVersion == t.head.RollupsVersion && head.KeptFrom.Equal(t.head.KeptFrom)
	return isSameLedger && entries <= max(fewEntries, int64(t.took/timePerEntry))
}

// addLaterEntries gives up if they take anything away, since a row that was cut off might then belong among the first.
func (t *tally) addLaterEntries(ctx context.Context, p pivot, keep int) (isDone bool, _ error) {
	if t.head.LastEntry == p.head.LastEntry {
		return true, nil
	}
	if areKept, err := p.keepsEntriesAfter(ctx, t.head.LastEntry); err != nil || !areKept {
		return false, err
	}
	later, err := p.afterEntry(t.head.LastEntry).collect(ctx, 0)
	if err != nil || slices.ContainsFunc(later, placedRow.takesAway) {
		return false, err
	}

	rows := slices.SortedFunc(slices.Values(t.rows), byGroup)
	var added []placedRow
	for _, row := range later {
		if place, found := slices.BinarySearchFunc(rows, row, byGroup); found {
			rows[place].add(row.Amounts)
		} else {
			added = append(added, row)
		}
	}
	if t.isCut && len(added) > 0 {
		// These names may have had usage before.
		names := lists.Map(added, func(row placedRow) string { return row.at.Values[0].Name })
		p.only = someNames{dimension: p.groupBy[0], names: names}
		if added, err = p.collect(ctx, keep); err != nil {
			return false, err
		}
	}

	t.head, t.rows = p.head, p.ordered(append(rows, added...))
	if keep > 0 && len(t.rows) >= keep {
		t.rows, t.isCut = slices.Clone(t.rows[:keep]), true
	}
	return true, nil
}

// keepsEntriesAfter is false if an import has booked calls that retention may drop, or has dropped already.
func (p pivot) keepsEntriesAfter(ctx context.Context, entry int64) (bool, error) {
	if p.head.KeptFrom.Unix() <= 0 {
		return true, nil
	}
	kept, err := db.New(p.tx).ReportEntriesKeptAfter(ctx, db.ReportEntriesKeptAfterParams{
		TenantID: p.tenantID, After: entry, KeptFrom: p.head.KeptFrom,
	})
	return kept == p.head.LastEntry-entry, err
}

// afterEntry is the pivot of the later entries alone.
func (p pivot) afterEntry(entry int64) pivot {
	p.onlyAfter = &entry
	return p
}

func (p pivot) collect(ctx context.Context, limit int) (rows []placedRow, err error) {
	err = p.eachAfter(ctx, nil, limit, func(row Row, at position) error {
		rows = append(rows, placedRow{row, at})
		return nil
	})
	return rows, err
}

// ordered sorts rows as the pivot's statement does.
func (p pivot) ordered(rows []placedRow) []placedRow {
	for i := range rows {
		rows[i].at = p.ranked(rows[i].at, rows[i].Amounts)
	}
	slices.SortFunc(rows, func(a, b placedRow) int { return cmp.Or(cmp.Compare(b.at.Rank, a.at.Rank), byGroup(a, b)) })
	return rows
}

func byGroup(a, b placedRow) int {
	return slices.CompareFunc(a.at.Values, b.at.Values, func(a, b value) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), a.Start.Compare(b.Start))
	})
}

// takesAway passes over the figures that a new call can make negative.
func (a Amounts) takesAway() bool {
	figures := []int64{
		a.Requests, a.InputTokens, a.CacheReadTokens, a.CacheWriteTokens, a.CacheWrite1hTokens, a.OutputTokens,
		int64(a.Cost), int64(a.EstimatedCost),
	}
	return slices.Min(slices.AppendSeq(figures, maps.Values(a.Units))) < 0
}

// add leaves the map of units that it had as it is, since an earlier tally may share it.
func (a *Amounts) add(more Amounts) {
	others := more.sums()
	for i, sum := range a.sums() {
		*sum = money.Sum(*sum, *others[i])
	}
	a.Units = maps.Clone(a.Units)
	for unit, quantity := range more.Units {
		a.Units[unit] = money.Sum(a.Units[unit], quantity)
	}
	a.complete()
}
