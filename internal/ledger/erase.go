package ledger

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain/erased"
)

// An erasure is the one rewrite that the ledger allows. It changes names, and no amount.

// Erasure is a row of the table erasures, with its names decrypted.
type Erasure struct {
	db.Erasure
	Person *erased.Person
}

// OpenErasure decrypts a row.
func (l *Ledger) OpenErasure(row db.Erasure) (Erasure, error) {
	erasure := Erasure{Erasure: row, Person: &erased.Person{}}
	text, err := l.Box.Decrypt(row.Person)
	if err != nil {
		return erasure, err
	}
	return erasure, json.Unmarshal([]byte(text), erasure.Person)
}

// ErasuresAfter lists the erasures that cover a tenant's calls of some time.
// It passes over one that was saved under a lost secret, since that must not stop calls from being booked.
func (l *Ledger) ErasuresAfter(ctx context.Context, q *db.Queries, tenantID int64, at time.Time) ([]Erasure, error) {
	rows, err := q.ErasuresAfter(ctx, db.ErasuresAfterParams{TenantID: tenantID, At: at})
	var erasures []Erasure
	for _, row := range rows {
		if erasure, err := l.OpenErasure(row); err == nil {
			erasures = append(erasures, erasure)
		}
	}
	return erasures, err
}

// Erase renames the person in a call.
func (c *Call) Erase(p *erased.Person) {
	c.Caller = p.Caller(c.Caller)
	c.LoweredBy = p.Rule(c.LoweredBy)
}

// applyErasures keeps a call that was open during an erasure from bringing a name back.
func (h history) applyErasures(booking *Booking, call callState) {
	if booking.Kind == Import || !booking.At.Before(h.erasedUntil) {
		return
	}
	// An erasure forgets its names after some days. A call that is settled still later has an entry by then.
	if call.steps > 0 {
		booking.Caller = call.caller
		if booking.LoweredBy != "" && call.loweredBy != "" {
			booking.LoweredBy = call.loweredBy
		}
	}
	for _, erasure := range h.erasures {
		if booking.At.Before(erasure.Until) {
			booking.Erase(erasure.Person)
		}
	}
}
