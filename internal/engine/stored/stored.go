// Package stored records who owns what providers store, such as a response that a later call may go on from.
// Tenants share a provider's account, so it would show what it stores for one of them to any other.
//
// Postgres has the record, and Redis has a copy of the latest. An owner that Postgres cannot take is kept in Redis,
// where every node finds it, until Postgres is back.
package stored

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/platform/batch"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/outage"
)

// Life is well past the 30 days that OpenAI keeps a response for.
const Life = 90 * 24 * time.Hour

// Owners is the record of every tenant's stored items. It is safe for concurrent use.
type Owners struct {
	queries  *db.Queries
	counters *counters.Store
	claims   *batch.Queue[[]counters.StoredItem]
}

func New(queries *db.Queries, store *counters.Store) *Owners {
	o := &Owners{queries: queries, counters: store}
	o.claims = batch.New(100, o.writeClaims)
	return o
}

// searchResult is what is known of some ids.
type searchResult struct {
	items []counters.StoredItem
	// unknown are the ids that have no owner on record.
	unknown []string
	// postgresErr is set if Postgres did not answer, so that those may have an owner after all.
	postgresErr error
}

// search asks Postgres, and then Redis for the rest, which Postgres may not have been given yet.
func (o *Owners) search(ctx context.Context, ids []string, patience time.Duration) (search searchResult) {
	if len(ids) == 0 {
		return search
	}
	bounded, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	rows, err := o.queries.StoredItemsFind(bounded, ids)
	search.postgresErr = err

	found := make(map[string]bool, len(rows))
	for _, row := range rows {
		found[row.ID] = true
		search.items = append(search.items, itemOf(&row))
	}
	search.unknown = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return found[id] })
	if len(search.unknown) == 0 || o.counters.Trouble() != nil {
		return search
	}

	// If Redis does not answer, the ids stay unknown.
	if items, unknown, err := o.counters.FindItems(ctx, search.unknown); err == nil {
		search.items = append(search.items, items...)
		search.unknown = unknown
	}
	return search
}

func itemOf(row *db.StoredItem) counters.StoredItem {
	item := counters.StoredItem{
		ID: row.ID, TenantID: row.TenantID, Provider: row.Provider, Credential: row.Credential, Tokens: row.Tokens,
		Kind: domain.StoredKind(row.Kind), User: row.UserName, Team: row.Team, Protocol: domain.Protocol(row.Protocol),
		Purpose: row.Purpose, Description: string(row.Description), Deleted: row.Deleted,
		TextTokens: row.TextTokens, MediaTokens: row.MediaTokens,
	}
	if row.CreatedAt != nil {
		item.CreatedAt = *row.CreatedAt
	}
	if row.ExpiresAt != nil {
		item.ExpiresAt = *row.ExpiresAt
	}
	return item
}

// Claim records the owners of items in both stores, or in the one that answers. The first claim of an item wins.
func (o *Owners) Claim(items []counters.StoredItem) error { return o.claims.Do(items) }

func (o *Owners) writeClaims(claims [][]counters.StoredItem) error {
	ctx := context.Background()
	items := slices.Concat(claims...)
	err := o.save(ctx, items...)
	if outage.Is(err) {
		return o.counters.KeepUnsavedItems(ctx, items, Life)
	}
	if err == nil {
		o.copyToRedis(ctx, items...)
	}
	return err
}

// save records the owners of items in Postgres alone.
func (o *Owners) save(ctx context.Context, items ...counters.StoredItem) error {
	var rows db.StoredItemsClaimParams
	for _, item := range items {
		rows.Ids = append(rows.Ids, item.ID)
		rows.TenantIds = append(rows.TenantIds, item.TenantID)
		rows.Providers = append(rows.Providers, item.Provider)
		rows.Credentials = append(rows.Credentials, item.Credential)
		rows.Tokens = append(rows.Tokens, item.Tokens)
		rows.Expiries = append(rows.Expiries, item.ExpiresAt)
		rows.Kinds = append(rows.Kinds, string(cmp.Or(item.Kind, domain.StoredOther)))
		rows.Users = append(rows.Users, item.User)
		rows.Teams = append(rows.Teams, item.Team)
		rows.Creations = append(rows.Creations, item.CreatedAt)
		rows.Protocols = append(rows.Protocols, string(item.Protocol))
		rows.Purposes = append(rows.Purposes, item.Purpose)
		rows.Descriptions = append(rows.Descriptions, []byte(item.Description))
		rows.TextTokens = append(rows.TextTokens, item.TextTokens)
		rows.MediaTokens = append(rows.MediaTokens, item.MediaTokens)
	}

	ctx, cancel := context.WithTimeout(ctx, books.PostgresTimeout)
	defer cancel()
	return o.queries.StoredItemsClaim(ctx, rows)
}

// copyToRedis is for items that Postgres has. So if it fails, only a later outage can miss the copy.
func (o *Owners) copyToRedis(ctx context.Context, items ...counters.StoredItem) {
	if o.counters.Trouble() == nil {
		_ = o.counters.CopyItems(ctx, items)
	}
}

// SaveUnsaved gives Postgres the owners that were recorded while it was down.
func (o *Owners) SaveUnsaved(ctx context.Context) error {
	const atOnce = 500
	for {
		items, err := o.counters.UnsavedItems(ctx, atOnce)
		if err != nil || len(items) == 0 {
			return err
		}
		if err := o.save(ctx, items...); err != nil {
			return err
		}
		if err := errs.First(o.counters.CopyItems(ctx, items), ctx.Err()); err != nil {
			return err
		}
	}
}

// Prune is the job that forgets the owners of what providers have long deleted.
func (o *Owners) Prune(ctx context.Context) (summary string, _ error) {
	const atOnce = 10_000
	var total int64
	for {
		pruned, err := o.queries.StoredItemsPrune(ctx, db.StoredItemsPruneParams{Now: o.counters.Now(), Most: atOnce})
		total += pruned
		if err != nil || pruned < atOnce {
			return fmt.Sprintf("Forgotten: %d.", total), err
		}
	}
}
