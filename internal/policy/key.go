package policy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/paging"
	"github.com/weir/weir/internal/platform/ptr"
)

const hintLength = 4

// hintOf is the end of a secret, by which people tell it from others.
func hintOf(secret string) string { return secret[len(secret)-hintLength:] }

func keyResource() resource[domain.Key] {
	return resource[domain.Key]{
		kind: KindKey, list: listKeys, save: saveKey, remove: removeKey, teamRules: teamRulesOfKeys(),
		reveal: func(e *edit, k *domain.Key) { k.Secret = e.secret },
	}
}

func keyOf(row db.Key) domain.Key {
	key := domain.Key{
		Name: row.Name, Team: ptr.Value(row.Team), User: ptr.Value(row.UserName), Disabled: row.Disabled,
		Access: convertStrings[domain.Access](row.Access), Priority: domain.Priority(row.Priority),
		CreatedAt: row.CreatedAt.UTC(), CreatedBy: row.CreatedBy, LastUsedAt: inUTC(row.LastUsedAt),
		Hint: row.Hint, SecretHash: domain.SecretHash(row.SecretHash),
		Models: row.Models, Tags: domain.Tags(row.Tags).Map(),
	}
	if row.ExpiresAt != nil {
		key.ExpiresAt = row.ExpiresAt.UTC().Format(time.RFC3339Nano)
	}
	return key
}

func listKeys(ctx context.Context, q *db.Queries, s nameRange) ([]domain.Key, error) {
	rows, err := q.KeyList(ctx, db.KeyListParams{TenantID: s.tenantID, First: s.first, Size: s.size})
	return lists.Map(rows, keyOf), err
}

func checkKeyAccess(key domain.Key) error {
	if len(key.Access) == 0 {
		return errs.Invalid("access", "must hold at least one of gateway, enforce, admin and scim")
	}
	known := []domain.Access{domain.AccessGateway, domain.AccessEnforce, domain.AccessAdmin, domain.AccessSCIM}
	for i, access := range key.Access {
		field := indexed("access", i)
		if err := checkOneOf(field, access, known...); err != nil {
			return err
		}
		if slices.Contains(key.Access[:i], access) {
			return errs.Invalid(field, "must not repeat %s", access)
		}
	}

	// Another company's service holds a directory's key, and offboarding the key's user would delete it.
	switch {
	case !key.IsForDirectory():
		return nil
	case len(key.Access) > 1:
		return errs.Invalid("access", "must be scim alone, because a directory’s key may do nothing else")
	case key.Team != "":
		return errs.Invalid("team", "must be left out of a key with scim access, which covers the whole tenant")
	case key.User != "":
		return errs.Invalid("user", "must be left out of a key with scim access, which covers the whole tenant")
	}
	return nil
}

// parseExpiry reads the field expires_at, which may be empty.
func parseExpiry(text string, tenant domain.Tenant) (*time.Time, error) {
	days, err := tenant.Calendar()
	if err != nil || text == "" {
		return nil, err
	}
	at, err := days.ParseTime("expires_at", text)
	// An offset can carry a time outside the years that RFC 3339 can write in UTC.
	if year := at.UTC().Year(); err == nil && (year < 1970 || year > 9999) {
		err = errs.Invalid("expires_at", "must be in the years 1970 to 9999")
	}
	return &at, err
}

func saveKey(ctx context.Context, e *edit, name string, before *domain.Key, key domain.Key) error {
	if key.Secret != "" && (before == nil || domain.HashSecret(key.Secret) != before.SecretHash) {
		return errs.Invalid("secret", "is chosen by Weir and cannot be set; rotate the key to get a new one")
	}
	if key.Access == nil {
		key.Access = []domain.Access{domain.AccessGateway}
	}

	key.Priority = cmp.Or(key.Priority, domain.PriorityInteractive)
	stored := ptr.Value(before)
	expiresAt, err := parseExpiry(key.ExpiresAt, e.tenant)
	tags, tagsErr := e.fixedTags(ctx, key.Tags)
	if err := errs.First(
		err,
		checkKeyAccess(key),
		checkOneOf("priority", key.Priority, domain.PriorityInteractive, domain.PriorityBatch),
		errs.CheckName("user", key.User),
		mustExist(ctx, e, teamResource(), "team", key.Team),
		e.checkGlobs(ctx, key.Models, stored.Models),
		tagsErr,
	); err != nil {
		return err
	}

	if key.User, err = resolveUserName(ctx, e.q, e.tenant.ID, key.User); err != nil {
		return err
	}
	if before == nil {
		stored.SecretHash, stored.Hint = e.makeSecret()
	}

	return e.q.KeyUpsert(ctx, db.KeyUpsertParams{
		TenantID: e.tenant.ID, Name: name, SecretHash: stored.SecretHash[:], Hint: stored.Hint,
		Team: ptr.NilIfZero(key.Team), UserName: ptr.NilIfZero(key.User),
		Access: convertStrings[string](key.Access), Priority: string(key.Priority),
		ExpiresAt: expiresAt, Disabled: key.Disabled, CreatedAt: e.now,
		Actor: audit.Actor(ctx), Models: key.Models, Tags: tags, UsersWithin: e.reach.Team,
	})
}

func removeKey(ctx context.Context, e *edit, key domain.Key) error {
	err := e.q.MemberKeyNoteRevoked(ctx, db.MemberKeyNoteRevokedParams{TenantID: e.tenant.ID, Name: key.Name})
	if err != nil {
		return err
	}
	if err := e.dropOwnLimits(ctx, domain.ScopeKey, key.Name); err != nil {
		return err
	}
	return e.q.KeyDelete(ctx, db.KeyDeleteParams{TenantID: e.tenant.ID, Name: key.Name})
}

// Authenticate returns the key with admin access that has the secret, and its tenant.
// It asks Postgres each time, so a key stops working the moment it is changed.
func (s *Store) Authenticate(ctx context.Context, secret string) (domain.Tenant, domain.Key, error) {
	return s.AuthenticateFor(ctx, secret, domain.AccessAdmin)
}

// AuthenticateFor is Authenticate for a key with the given access.
func (s *Store) AuthenticateFor(
	ctx context.Context, secret string, access domain.Access,
) (domain.Tenant, domain.Key, error) {
	wanted := "a key with " + string(access) + " access"
	if access == domain.AccessAdmin {
		wanted = "the operator token or " + wanted
	}
	unknown := errs.New(errs.Unauthorized, "Send %s, as Authorization: Bearer SECRET.", wanted)
	if _, ok := domain.TenantOfSecret(secret); !ok {
		return domain.Tenant{}, domain.Key{}, unknown
	}

	hash := domain.HashSecret(secret)
	row, err := s.queries.KeyBySecretHash(ctx, hash[:])
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		err = unknown
	case err != nil:
	case row.Key.ExpiresAt != nil && !s.now().Before(*row.Key.ExpiresAt):
		err = errs.New(errs.Unauthorized, "This key has expired.")
	case row.Key.Disabled:
		err = errs.New(errs.Forbidden, "This key is disabled.")
	case row.UserDisabled:
		err = errs.New(errs.Forbidden, "This key's user is disabled.")
	case row.Tenant.Disabled:
		err = errs.New(errs.Forbidden, "This key's tenant is disabled.")
	case !slices.Contains(row.Key.Access, string(access)):
		err = errs.New(errs.Forbidden, "This key does not have %s access.", access)
	default:
		key := keyOf(row.Key)
		if s.now().Sub(key.LastUsedAt) >= KeyUseEvery {
			err = RecordKeyUse(ctx, s.queries, s.now(), hash)
		}
		return tenantOf(row.Tenant), key, err
	}
	return domain.Tenant{}, domain.Key{}, err
}

// KeyFilter selects keys. An empty field matches all.
type KeyFilter struct {
	Team, User string
	// Text is anywhere in the key's name, team or user, or is its hint.
	Text string
}

// SearchKeys returns a page of the keys that match, in the order of their names.
func (s *Store) SearchKeys(
	ctx context.Context, tenantID int64, filter KeyFilter, request paging.Request,
) (paging.Page[domain.Key], error) {
	return paging.Fetch(request, domain.Key.ResourceName, func(first string, size int32) ([]domain.Key, error) {
		r, err := reachIn(ctx, s.queries, tenantID)
		if err := errs.First(
			errs.CheckName("team", filter.Team), errs.CheckName("user", filter.User), errs.CheckName("q", filter.Text), err,
		); err != nil {
			return nil, err
		}
		rows, err := s.queries.KeySearch(ctx, db.KeySearchParams{
			TenantID: tenantID, First: first, Size: size, Team: filter.Team, UserName: filter.User, Part: filter.Text,
			Reach: r.Teams,
		})
		return lists.Map(rows, keyOf), err
	})
}

// RotateKey gives a key a new secret, which the answer carries, and ends the old one.
// Given a hint, it does so only while the secret ends in it, so that a repeated request does not rotate twice.
func (s *Store) RotateKey(ctx context.Context, tenantID int64, name, hint string) (domain.Key, error) {
	return concrete(s.Keys(tenantID)).writeExisting(ctx, name, func(e *edit, before *domain.Key) error {
		if err := e.checkMayRotate(ctx, before); err != nil {
			return err
		}
		if hint != "" && hint != before.Hint {
			return alreadyRotated(KindKey, before.Hint)
		}
		hash, newHint := e.makeSecret()
		return e.q.KeySetSecret(ctx, db.KeySetSecretParams{
			TenantID: tenantID, Name: name, SecretHash: hash[:], Hint: newHint, Actor: audit.Actor(ctx),
			UsersWithin: e.reach.Team,
		})
	})
}

func alreadyRotated(kind Kind, hint string) error {
	return errs.New(errs.Conflict, "The %s has already been rotated: its secret now ends in %s. Nothing was changed.",
		kind, hint)
}

// makeSecret returns what is stored of a new secret, and keeps the secret itself for the edit's answer.
func (e *edit) makeSecret() (hash domain.SecretHash, hint string) {
	e.secret = domain.NewSecret(e.tenant.ID)
	return domain.HashSecret(e.secret), hintOf(e.secret)
}

// KeyUseEvery is how stale a key's LastUsedAt may be, which spares a write on every call.
const KeyUseEvery = time.Minute

// RecordKeyUse notes that keys were used. It is no edit: it has no version and no audit entry.
func RecordKeyUse(ctx context.Context, q *db.Queries, at time.Time, secrets ...domain.SecretHash) error {
	hashes := lists.Map(secrets, func(hash domain.SecretHash) []byte { return hash[:] })
	return q.KeyRecordUse(ctx, db.KeyRecordUseParams{At: at, SecretHashes: hashes})
}
