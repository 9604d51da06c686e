package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
)

// EnsurePartitions makes the partitions of this UTC month and so many after it, and answers the last month.
func (l *Ledger) EnsurePartitions(ctx context.Context, ahead int) (last time.Time, err error) {
	year, month, _ := l.now().UTC().Date()
	for i := 0; i <= ahead && err == nil; i++ {
		last = time.Date(year, month+time.Month(i), 1, 0, 0, 0, 0, time.UTC)
		err = db.New(l.pool).EntriesEnsurePartition(ctx, last)
	}
	return last, err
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

// KeptFrom is the time from which all of a tenant's entries are kept. It never moves back.
func (l *Ledger) KeptFrom(ctx context.Context, tenantID int64) (time.Time, error) {
	return db.New(l.pool).RetentionKeptFrom(ctx, tenantID)
}

// Seal closes a tenant's calls before a UTC midnight to any further entry, after which theirs may be dropped.
func (l *Ledger) Seal(ctx context.Context, tenantID int64, midnight time.Time) error {
	return db.New(l.pool).RetentionSeal(ctx, db.RetentionSealParams{TenantID: tenantID, KeptFrom: midnight})
}

// DropMonths drops the partitions that end by a time, if every tenant has sealed them.
// It gives way to whoever is using the ledger, and counts the months that it had to leave.
func (l *Ledger) DropMonths(ctx context.Context, before time.Time) (dropped, left int, err error) {
	q := db.New(l.pool)
	months, err := q.RetentionPartitions(ctx)
	for _, month := range months {
		if month.UTC().AddDate(0, 1, 0).After(before) {
			break
		}
		const tries, pause = 4, 300 * time.Millisecond
		done, err := q.RetentionDropPartition(ctx, month)
		for try := 1; try < tries && err == nil && !done; try++ {
			time.Sleep(pause)
			done, err = q.RetentionDropPartition(ctx, month)
		}
		switch {
		case err != nil:
			return dropped, left, err
		case done:
			dropped++
		default:
			left++
		}
	}
	return dropped, left, err
}

// DeleteSealed deletes a tenant's sealed entries from a time on, in short statements of whole calls.
func (l *Ledger) DeleteSealed(ctx context.Context, tenantID int64, since time.Time) (deleted int64, err error) {
	keptFrom, err := l.KeptFrom(ctx, tenantID)
	for from := (position{at: since}); err == nil && from.at.Before(keptFrom); {
		var last position
		if last, err = l.pageEnd(ctx, tenantID, from, keptFrom); err != nil {
			break
		}
		var n int64
		n, err = db.New(l.pool).RetentionDelete(ctx, db.RetentionDeleteParams{TenantID: tenantID, Since: from.at, Until: keptFrom, LastAt: last.at, LastID: last.id})
		deleted, from = deleted+n, last
	}
	return deleted, err
}

// position is a call's place among its tenant's.
type position struct {
	at time.Time
	id uuid.UUID
}

// pageEnd finds the last call of a page that starts after another. The last page ends at until.
func (l *Ledger) pageEnd(ctx context.Context, tenantID int64, after position, until time.Time) (position, error) {
	const entriesPerPage = 2000
	row, err := db.New(l.pool).EntriesPageEnd(ctx, db.EntriesPageEndParams{TenantID: tenantID, AfterAt: after.at, AfterID: after.id, Until: until, Size: entriesPerPage})
	if errors.Is(err, pgx.ErrNoRows) {
		return position{at: until}, nil
	}
	return position{row.At, row.CallID}, err
}
