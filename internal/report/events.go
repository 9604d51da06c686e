package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/paging"
)

// Event is one entry of the ledger. Its amounts are a change to the call, so they may be negative.
type Event struct {
	// ID names the call, and is the same in all of its events.
	ID uuid.UUID `json:"id"`
	// Step is how many events the call had before this one.
	Step        int32       `json:"step"`
	At          time.Time   `json:"at"`
	BookedAt    time.Time   `json:"booked_at"`
	Kind        ledger.Kind `json:"kind"`
	Reason      string      `json:"reason"`
	Author      string      `json:"author,omitempty"`
	Team        string      `json:"team"`
	User        string      `json:"user"`
	Key         string      `json:"key"`
	Model       string      `json:"model"`
	Provider    string      `json:"provider"`
	Tier        string      `json:"tier"`
	Run         string      `json:"run"`
	ServiceTier string      `json:"service_tier,omitempty"`
	Amounts
	ReasoningTokens   int64 `json:"reasoning_tokens"`
	AudioInputTokens  int64 `json:"audio_input_tokens"`
	AudioOutputTokens int64 `json:"audio_output_tokens"`
}

// EventQuery selects events by the time of their call. An end of the range that is not given is open.
type EventQuery struct {
	Range
	Filter
	Run *string
	// CallID, if set, selects the events of one call.
	CallID *uuid.UUID
	// ByCost puts the dearest first instead of the newest.
	ByCost bool

	Cursor   string
	PageSize int
}

type Events = paging.Page[Event]

// eventPosition is an event's place in the order.
type eventPosition struct {
	Cost *int64    `json:"cost,omitempty"`
	At   time.Time `json:"at"`
	ID   uuid.UUID `json:"id"`
	Step int32     `json:"step"`
}

func (q EventQuery) check() error {
	var run string
	if q.Run != nil {
		run = *q.Run
	}
	return fault.First(q.Range.check(), q.Filter.check(), fault.CheckName("run", run))
}

// Events returns a page of a tenant's ledger.
func (r *Reports) Events(ctx context.Context, tenantID int64, q EventQuery) (Events, error) {
	size, err := paging.Size(q.PageSize)
	if err := fault.First(q.check(), err); err != nil {
		return Events{}, err
	}
	var after *eventPosition
	if q.Cursor != "" {
		after = new(eventPosition)
		if paging.Decode(q.Cursor, after) != nil || after.At.IsZero() || (after.Cost != nil) != q.ByCost {
			return Events{}, paging.BadCursor()
		}
	}

	var page Events
	err = r.snapshot(ctx, func(ctx context.Context, tx pgx.Tx) error {
		sql, args := q.statement(tenantID, after, size+1)
		rows, err := tx.Query(ctx, sql, args...)
		if err == nil {
			page.Items, err = pgx.CollectRows(rows, scanEvent)
		}
		return err
	})
	if err != nil {
		return Events{}, fmt.Errorf("list events: %w", err)
	}
	if len(page.Items) > size {
		page.Items = page.Items[:size]
		last := page.Items[size-1]
		next := eventPosition{At: last.At, ID: last.ID, Step: last.Step}
		if q.ByCost {
			next.Cost = new(int64(last.Cost))
		}
		page.Next = paging.Encode(next)
	}
	return page, nil
}

// Call returns one call's events, oldest first. A call that the filter does not match is not found.
func (r *Reports) Call(ctx context.Context, tenantID int64, id uuid.UUID, filter Filter) ([]Event, error) {
	page, err := r.Events(ctx, tenantID, EventQuery{CallID: &id, Filter: filter, PageSize: paging.MaxSize})
	if err == nil && len(page.Items) == 0 {
		err = fault.New(fault.NotFound, "No call with this id has been booked.")
	}
	slices.Reverse(page.Items)
	return page.Items, err
}

const eventColumns = `call_id, step, at, booked_at, kind, reason, author, team, user_name, key_name, model, provider, tier, run,
	service_tier, reasoning_tokens, audio_input_tokens, audio_output_tokens`

func scanEvent(row pgx.CollectableRow) (Event, error) {
	var e Event
	err := row.Scan(append([]any{
		&e.ID, &e.Step, &e.At, &e.BookedAt, &e.Kind, &e.Reason, &e.Author, &e.Team, &e.User, &e.Key, &e.Model, &e.Provider, &e.Tier, &e.Run,
		&e.ServiceTier, &e.ReasoningTokens, &e.AudioInputTokens, &e.AudioOutputTokens,
	}, e.targets()...)...)
	e.At, e.BookedAt = e.At.UTC(), e.BookedAt.UTC()
	e.complete()
	return e, err
}
