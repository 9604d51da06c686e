package counters

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/redisref"
)

// Postgres records who owns what providers store. Redis has a copy of each tenant's latest items, and the only record
// of those that Postgres could not take, so that ownership can be checked in an outage.

//go:embed owner.lua
var ownerScript string

const (
	// A tenant's latest maxRecentItems are copied, each for recentItemLife.
	maxRecentItems = 50_000
	recentItemLife = 7 * 24 * time.Hour
)

// StoredItem is something that a provider keeps for a tenant, such as a response.
type StoredItem struct {
	ID       string `json:"id"`
	TenantID int64  `json:"tenant_id"`
	// Provider is empty for an item that an earlier release recorded.
	Provider   string `json:"provider,omitempty"`
	Credential string `json:"credential"`
	Tokens     int64  `json:"tokens"`
	// ExpiresAt is zero for an item that is kept for good.
	ExpiresAt time.Time `json:"expires_at"`

	Kind domain.StoredKind `json:"kind,omitempty"`
	// User and Team are whom it was made for.
	User string `json:"user,omitempty"`
	Team string `json:"team,omitempty"`
	// CreatedAt is zero if Weir does not know when or for whom it was made, as for what an earlier release recorded.
	CreatedAt time.Time `json:"created_at,omitzero"`

	// The rest is for files and batches, which are listed to the clients of one Protocol.
	Protocol domain.Protocol `json:"protocol,omitempty"`
	Purpose  string          `json:"purpose,omitempty"`
	// Description is the JSON that a list shows. It may be empty.
	Description string `json:"description,omitempty"`
	// TextTokens and MediaTokens are what an uploaded file adds to a prompt. Both are 0 if Weir cannot tell.
	TextTokens  int64 `json:"text_tokens,omitempty"`
	MediaTokens int64 `json:"media_tokens,omitempty"`
	// Deleted is known to Postgres alone.
	Deleted bool `json:"-"`
}

func (s *Store) itemKey(id string) string { return "weir:" + s.options.Namespace + ":item:" + id }

func (s *Store) unsavedItemsKey() string { return "weir:" + s.options.Namespace + ":unsaved-items" }

func (s *Store) recentItemsKey(tenantID int64) string { return s.headKey(tenantID) + ":items" }

func writeItem(ctx context.Context, pipe redis.Pipeliner, key string, item *StoredItem, life time.Duration) {
	text, _ := json.Marshal(item) // It is plain data.
	pipe.Eval(ctx, ownerScript, []string{key}, text, life.Milliseconds())
}

// CopyItems keeps a copy of items that Postgres has, and drops their tenants' oldest copies if there are too many.
func (s *Store) CopyItems(ctx context.Context, items []StoredItem) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()

	pipe := redisref.Client(s.client).Pipeline()
	now := float64(s.Now().UnixMilli())
	recent := map[string][]redis.Z{}
	for i := range items {
		writeItem(ctx, pipe, s.itemKey(items[i].ID), &items[i], recentItemLife)
		pipe.SRem(ctx, s.unsavedItemsKey(), items[i].ID)
		key := s.recentItemsKey(items[i].TenantID)
		recent[key] = append(recent[key], redis.Z{Score: now, Member: items[i].ID})
	}
	surplus := map[string]*redis.StringSliceCmd{}
	for key, members := range recent {
		pipe.ZAdd(ctx, key, members...)
		pipe.Expire(ctx, key, recentItemLife)
		surplus[key] = pipe.ZRange(ctx, key, 0, -maxRecentItems-1)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}

	for key, ids := range surplus {
		for _, id := range ids.Val() {
			pipe.Del(ctx, s.itemKey(id))
			pipe.ZRem(ctx, key, id)
		}
	}
	_, err := pipe.Exec(ctx)
	return err
}

// KeepUnsavedItems records items that Postgres could not take, for so long or until they are given to CopyItems.
func (s *Store) KeepUnsavedItems(ctx context.Context, items []StoredItem, life time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()

	pipe := redisref.Client(s.client).Pipeline()
	for i := range items {
		writeItem(ctx, pipe, s.itemKey(items[i].ID), &items[i], life)
		pipe.SAdd(ctx, s.unsavedItemsKey(), items[i].ID)
	}
	_, err := pipe.Exec(ctx)
	return err
}

// UnsavedItems returns some of the items that Postgres still lacks.
func (s *Store) UnsavedItems(ctx context.Context, most int64) ([]StoredItem, error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()
	ids, err := redisref.Client(s.client).SRandMemberN(ctx, s.unsavedItemsKey(), most).Result()
	if err != nil {
		return nil, err
	}

	items, gone, err := s.FindItems(ctx, ids)
	if err == nil && len(gone) > 0 {
		err = redisref.Client(s.client).SRem(ctx, s.unsavedItemsKey(), gone).Err()
	}
	return items, err
}

// FindItems returns the items that Redis has, and the ids of the others.
func (s *Store) FindItems(ctx context.Context, ids []string) (items []StoredItem, unknown []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, s.options.Timeout)
	defer cancel()

	pipe := redisref.Client(s.client).Pipeline()
	texts := make([]*redis.StringCmd, len(ids))
	for i, id := range ids {
		texts[i] = pipe.Get(ctx, s.itemKey(id))
	}
	if _, err := pipe.Exec(ctx); err != nil && !errors.Is(err, redis.Nil) {
		return nil, nil, err
	}

	for i, text := range texts {
		if text.Val() == "" {
			unknown = append(unknown, ids[i])
			continue
		}
		var item StoredItem
		if err := json.Unmarshal([]byte(text.Val()), &item); err != nil {
			return nil, nil, err
		}
		items = append(items, item)
	}
	return items, unknown, nil
}
