package stored

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/wire"
)

// Referenced is what is known of the items that a request names.
type Referenced struct {
	// Previous is the response that the request goes on from. Without one, it has the credential that has the items.
	Previous counters.StoredItem
	Items    []counters.StoredItem
}

// CheckReferences refuses a request that names an item which is not the viewer's.
func (o *Owners) CheckReferences(
	ctx context.Context, tenant *books.Tenant, viewer Viewer, request *wire.Request,
) (found Referenced, _ error) {
	refs, err := request.References()
	if err != nil {
		return found, err
	}
	var previous counters.StoredItem
	previous.Provider, previous.Credential = o.encryptedBy(ctx, tenant, request)

	search := o.search(ctx, refs.IDs, books.PostgresTimeout)
	if search.postgresErr == nil && slices.Contains(search.unknown, refs.Conversation) {
		// A conversation is made outside Weir, and belongs to the first tenant that names it.
		if err := o.save(ctx, counters.StoredItem{ID: refs.Conversation, TenantID: tenant.ID}); err != nil {
			return found, books.Unavailable(err)
		}
		search = o.search(ctx, refs.IDs, books.PostgresTimeout)
	}

	for _, item := range search.items {
		switch {
		case !viewer.mayName(&item):
			return found, NotFound(item.ID)
		case item.ID == refs.Conversation:
			o.copyToRedis(ctx, item)
		case item.ID == refs.Previous:
			previous = item
		case previous.Credential == "", previous.ID == "" && item.Kind == domain.StoredFile:
			// Only the credential that has a file can read it, whereas an item may bring its own content.
			previous.Provider, previous.Credential = item.Provider, item.Credential
		}
	}
	if search.postgresErr != nil && slices.ContainsFunc(search.unknown, refs.Fetches) {
		return found, books.Unavailable(search.postgresErr)
	}
	return Referenced{Previous: previous, Items: search.items}, nil
}

// encryptedBy returns the credential that made the request's latest encrypted reasoning, if it matters and is known.
func (o *Owners) encryptedBy(
	ctx context.Context, tenant *books.Tenant, request *wire.Request,
) (provider, credential string) {
	if request.Route.EncryptedItems == nil {
		return "", ""
	}
	if model := tenant.Model(request.Model); model == nil || !model.HasSeveralCredentials() {
		return "", ""
	}

	ids := request.Route.EncryptedItems(request)
	items := o.Find(ctx, ids)
	for _, id := range slices.Backward(ids) {
		if at := slices.IndexFunc(items, func(item counters.StoredItem) bool { return item.ID == id }); at >= 0 {
			return items[at].Provider, items[at].Credential
		}
	}
	return "", ""
}

// Find is for lookups that a call can do without, so it does not wait long for Postgres.
func (o *Owners) Find(ctx context.Context, ids []string) []counters.StoredItem {
	return o.search(ctx, ids, time.Second).items
}
