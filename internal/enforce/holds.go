package enforce

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limiter"
	"github.com/weir/weir/internal/paging"
	"github.com/weir/weir/internal/rules"
)

// maxSweep bounds one pass over one tenant, so that a backlog does not keep the others waiting.
const maxSweep = 40 * entriesPerApply

// Hold is an open reservation.
type Hold struct {
	// ID names the call, as its ledger entries will. It cannot settle it.
	ID        uuid.UUID `json:"id"`
	At        time.Time `json:"at"`
	ExpiresAt time.Time `json:"expires_at"`
	Team      string    `json:"team"`
	User      string    `json:"user"`
	Key       string    `json:"key"`
	Model     string    `json:"model"`
	Tier      string    `json:"tier"`
	Run       string    `json:"run"`
	Reserved  Estimate  `json:"reserved"`
	// Noted is set when the call has ended during a Postgres outage, and waits to be booked.
	Noted bool `json:"noted"`
}

// Holds lists open reservations, the first to expire first. Holds come and go, so a later page may skip or repeat some.
func (s *Service) Holds(ctx context.Context, tenantID int64, request paging.Request) (page paging.Page[Hold], err error) {
	size, err := paging.Size(request.Size)
	if err != nil {
		return page, err
	}
	skip, err := strconv.ParseUint("0"+request.Cursor, 10, 31)
	if err != nil {
		return page, paging.BadCursor()
	}
	holds, total, err := s.limiter.Holds(ctx, tenantID, int64(skip), int64(size))
	if err != nil {
		return page, unavailable(err)
	}
	page.Items = []Hold{}
	if next := int64(skip) + int64(size); next < total {
		page.Next = new(strconv.FormatInt(next, 10))
	}
	for _, hold := range holds {
		t, err := decodeTicket(hold.Ticket)
		if err != nil {
			return page, err
		}
		page.Items = append(page.Items, Hold{
			ID: t.ID, At: t.At.UTC(), ExpiresAt: hold.ExpiresAt.UTC(), Team: t.Team, User: t.User, Key: t.Key, Model: t.Model,
			Tier: t.Tier, Run: t.Run, Reserved: t.estimate(), Noted: len(hold.Note) > 0,
		})
	}
	return page, nil
}

// ReleaseHold releases an open reservation on an admin's word.
func (s *Service) ReleaseHold(ctx context.Context, tenantID int64, id, author string) error {
	t, err := s.tenant(tenantID)
	if err != nil {
		return err
	}
	var hold *limiter.Hold
	if callID, err := uuid.Parse(id); err == nil {
		if hold, err = s.limiter.Hold(ctx, tenantID, callID); err != nil {
			return unavailable(err)
		}
	}
	if hold == nil {
		return fault.New(fault.NotFound, "There is no such open hold.")
	}
	held, err := decodeTicket(hold.Ticket)
	if err == nil {
		_, err = s.release(t, nil, held.Call, Cancelled, author)
	}
	return err
}

// CloseDue books every hold that is past its time or carries a note. Any number of nodes may run it at once.
func (s *Service) CloseDue(ctx context.Context) error {
	var ids []int64
	for id := range s.tenants.Range {
		ids = append(ids, id.(int64))
	}
	due, err := s.limiter.TenantsDue(ctx, ids)
	for _, id := range due {
		if t, ok := s.tenants.Load(id); ok && ctx.Err() == nil {
			err = errors.Join(err, t.(*tenant).sweeps.Do(struct{}{}))
		}
	}
	return err
}

func (s *Service) sweep(t *tenant) error {
	failures := s.postgresFailures.Load()
	for swept := 0; swept < maxSweep; swept += entriesPerApply {
		ctx, cancel := context.WithTimeout(context.Background(), s.limiter.Timeout())
		holds, err := s.limiter.Due(ctx, t.ID, entriesPerApply)
		cancel()
		if err == nil && len(holds) > 0 {
			err = s.closeHolds(t, holds)
		}
		if err != nil {
			return err
		}
		if len(holds) < entriesPerApply {
			break
		}
	}
	t.sweptAfter.raise(failures)
	return nil
}

func (s *Service) closeHolds(t *tenant, holds []limiter.Hold) error {
	var refund bool
	if err := s.consultLatest(t, func(r *rules.Rules) error { refund = r.RefundOnExpiry; return nil }); err != nil {
		return err
	}
	bookings := make([]ledger.Booking, len(holds))
	for i, hold := range holds {
		var err error
		if bookings[i], err = closingOf(hold, refund); err != nil {
			return err
		}
	}
	_, err := s.commitAndFollow(t, bookings, anyVersion)
	return err
}

// closingOf is the outcome noted on a hold or else its expiry, which is charged because the provider may have billed the call.
func closingOf(hold limiter.Hold, refund bool) (booking ledger.Booking, err error) {
	if len(hold.Note) > 0 {
		err = json.Unmarshal(hold.Note, &booking)
		return booking, err
	}
	held, err := decodeTicket(hold.Ticket)
	booking = ledger.Booking{Call: held.Call, Outcome: ledger.Outcome{Kind: ledger.Expiry, Reason: "expired"}}
	if held.Private {
		booking.Reason = string(NotSent)
	} else if !refund {
		booking.Target = held.Estimate
		booking.Target.EstimatedCost = held.Estimate.Cost
	}
	return booking, err
}
