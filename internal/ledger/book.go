package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/db"
)

// ErrStale means that the tenant's policy has changed since the caller read it. Nothing was booked.
var ErrStale = errors.New("the tenant's policy has changed")

// Tenant is whose ledger to write, and what the caller believes about its policy.
type Tenant struct {
	ID   int64
	Zone *time.Location
	// ZoneVersion is the policy version that Zone was read at. The zone must not have changed since.
	ZoneVersion int64
	// PolicyVersion must not be behind the head's.
	PolicyVersion int64
}

// Booking asks that a call's entries add up to Target.
type Booking struct {
	Call
	Outcome
	Target Charge
	// Receipt, if set, books the call only if no other call has that receipt's key.
	Receipt *Receipt
	// BookedAt is zero, for now, except in a made-up past.
	BookedAt time.Time `json:"-"`
}

// Result is what became of a Booking.
type Result struct {
	// Entry is nil when nothing was appended.
	Entry *Entry
	// Before is the call's outcome before this booking, if it had one.
	Before Kind
	// Total is what the call adds up to now.
	Total Charge
	// Original is the receipt of another call with the same key. This call was then not booked.
	Original *Receipt
}

// Commit is what one call of Book did.
type Commit struct {
	// Results has one for each booking.
	Results []Result
	// LastEntry is the tenant's last entry afterwards.
	LastEntry int64
}

// Book commits all the bookings or none.
func (l *Ledger) Book(ctx context.Context, tenant Tenant, bookings []Booking) (Commit, error) {
	if err := l.ensurePartitions(ctx, bookings); err != nil {
		return Commit{}, err
	}

	// Nearly every call is booked once, so assume that, and let the primary keys object.
	// It takes one round trip, and holds the head's lock for no longer.
	commit, err := l.append(ctx, db.New(plannedOnce{l.pool}), tenant, bookings, newHistory(len(bookings)))
	const uniqueViolation = "23505"
	if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != uniqueViolation {
		return commit, err
	}

	err = pgx.BeginFunc(ctx, l.pool, func(tx pgx.Tx) error {
		q := db.New(tx)
		if _, err := q.EntriesLockHead(ctx, tenant.ID); err != nil {
			return err
		}
		past, err := readHistory(ctx, q, tenant.ID, bookings)
		if err == nil {
			commit, err = l.append(ctx, q, tenant, bookings, past)
		}
		return err
	})
	return commit, err
}

// plannedOnce is for the append, whose plan takes longer to make than to run and does not depend on the data.
type plannedOnce struct{ db.DBTX }

func (p plannedOnce) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return p.DBTX.QueryRow(ctx, sql, append([]any{pgx.QueryExecModeCacheStatement}, args...)...)
}

func (l *Ledger) append(ctx context.Context, q *db.Queries, tenant Tenant, bookings []Booking, past history) (Commit, error) {
	results := make([]Result, len(bookings))
	rows := newRows(tenant, l.now(), len(bookings))
	for i := range bookings {
		booking := &bookings[i]
		results[i] = past.decide(booking)
		if entry := results[i].Entry; entry != nil {
			rows.add(entry, booking)
		}
	}
	before, err := q.EntriesAppend(ctx, rows.EntriesAppendParams)
	if errors.Is(err, pgx.ErrNoRows) {
		return Commit{}, ErrStale
	}
	if err != nil {
		return Commit{}, err
	}
	for _, result := range results {
		if result.Entry != nil {
			result.Entry.Seq += before
		}
	}
	return Commit{Results: results, LastEntry: before + rows.Count}, nil
}

// history is what the ledger already has for the calls of one batch.
type history struct {
	calls    map[uuid.UUID]standing
	receipts map[ReceiptKey]*Receipt
}

// standing is one call's entries, added up.
type standing struct {
	outcome Kind
	steps   int32
	total   Charge
}

func newHistory(calls int) history {
	return history{calls: make(map[uuid.UUID]standing, calls), receipts: map[ReceiptKey]*Receipt{}}
}

func (h history) record(entry *Entry) {
	call := h.calls[entry.ID]
	if entry.Kind.Rank() > call.outcome.Rank() {
		call.outcome = entry.Kind
	}
	call.steps++
	call.total = call.total.plus(1, entry.Change)
	h.calls[entry.ID] = call
}

// decide also records its entry, so a later booking of the same batch sees it.
func (h history) decide(booking *Booking) Result {
	call := h.calls[booking.ID]
	if receipt := booking.Receipt; receipt != nil {
		if original := h.receipts[receipt.Key]; original != nil && original.CallID != booking.ID {
			return Result{Original: original}
		}
		h.receipts[receipt.Key] = receipt
	}
	if booking.Kind.Rank() <= call.outcome.Rank() {
		return Result{Before: call.outcome, Total: call.total}
	}
	entry := &Entry{Step: call.steps, BookedAt: booking.BookedAt, Call: booking.Call, Outcome: booking.Outcome, Change: booking.Target.plus(-1, call.total)}
	h.record(entry)
	return Result{Entry: entry, Before: call.outcome, Total: booking.Target}
}

func readHistory(ctx context.Context, q *db.Queries, tenantID int64, bookings []Booking) (history, error) {
	past := newHistory(len(bookings))
	calls := db.EntriesOfCallsParams{TenantID: tenantID}
	var keys []ReceiptKey
	for _, booking := range bookings {
		if _, listed := past.calls[booking.ID]; !listed {
			past.calls[booking.ID] = standing{}
			calls.Ats, calls.CallIds = append(calls.Ats, booking.At), append(calls.CallIds, booking.ID)
		}
		if booking.Receipt != nil {
			keys = append(keys, booking.Receipt.Key)
		}
	}
	entries, err := entriesFromRows(q.EntriesOfCalls(ctx, calls))
	if err != nil {
		return past, err
	}
	for i := range entries {
		past.record(&entries[i])
	}
	if len(keys) > 0 {
		past.receipts, err = readReceipts(ctx, q, tenantID, keys)
	}
	return past, err
}

// After returns the tenant's entries with numbers above after, up to and including through, in order.
func (l *Ledger) After(ctx context.Context, tenantID, after, through int64) ([]Entry, error) {
	return entriesFromRows(db.New(l.pool).EntriesAfter(ctx, db.EntriesAfterParams{TenantID: tenantID, After: after, Through: through}))
}

func entriesFromRows(rows []db.Entry, err error) ([]Entry, error) {
	entries := make([]Entry, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		entries[i], err = entryFromRow(&rows[i])
	}
	return entries, err
}

func (l *Ledger) ensurePartitions(ctx context.Context, bookings []Booking) error {
	for i := range bookings {
		year, month, _ := bookings[i].At.UTC().Date()
		key := year*12 + int(month)
		if _, known := l.partitions.Load(key); known {
			continue
		}
		if err := db.New(l.pool).EntriesEnsurePartition(ctx, bookings[i].At); err != nil {
			return err
		}
		l.partitions.Store(key, struct{}{})
	}
	return nil
}
