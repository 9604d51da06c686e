package audit

import (
	"context"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/paging"
)

// Entry is one recorded change.
type Entry struct {
	ID int64     `json:"id"`
	At time.Time `json:"at"`
	// Tenant is empty for what belongs to the operator.
	Tenant  string          `json:"tenant,omitempty"`
	Actor   string          `json:"actor"`
	Action  Action          `json:"action"`
	Kind    string          `json:"kind"`
	Name    string          `json:"name"`
	Before  json.RawMessage `json:"before"`
	After   json.RawMessage `json:"after"`
	TraceID string          `json:"trace_id"`
}

// Log reads entries, newest first.
type Log struct{ queries *db.Queries }

func NewLog(pool *pgxpool.Pool) *Log { return &Log{db.New(pool)} }

// All lists the operator's entries and every tenant's, deleted tenants included.
func (l *Log) All(ctx context.Context, request paging.Request) (paging.Page[Entry], error) {
	return page(request, func(newest int64, size int32) ([]db.AuditEntry, error) {
		return l.queries.AuditList(ctx, db.AuditListParams{Newest: newest, Size: size})
	})
}

// OfTenant lists one tenant's entries.
func (l *Log) OfTenant(ctx context.Context, tenantID int64, request paging.Request) (paging.Page[Entry], error) {
	return page(request, func(newest int64, size int32) ([]db.AuditEntry, error) {
		return l.queries.AuditListOfTenant(ctx, db.AuditListOfTenantParams{TenantID: tenantID, Newest: newest, Size: size})
	})
}

func page(request paging.Request, read func(newest int64, size int32) ([]db.AuditEntry, error)) (paging.Page[Entry], error) {
	key := func(e Entry) string { return strconv.FormatInt(e.ID, 10) }
	return paging.Fetch(request, key, func(first string, size int32) ([]Entry, error) {
		newest, err := strconv.ParseInt(first, 10, 64)
		if first == "" {
			newest = math.MaxInt64
		} else if err != nil {
			return nil, paging.BadCursor()
		}
		rows, err := read(newest, size)
		entries := make([]Entry, len(rows))
		for i, row := range rows {
			entries[i] = Entry{
				ID: row.ID, At: row.At.UTC(), Tenant: row.Tenant, Actor: row.Actor, Action: Action(row.Action),
				Kind: row.Kind, Name: row.Name, Before: row.Before, After: row.After, TraceID: row.TraceID,
			}
		}
		return entries, err
	})
}
