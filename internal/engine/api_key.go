package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/wire"
)

// APIKey is a caller's key that was valid when the request arrived.
// Each operation checks it again, under the rules that it runs by.
type APIKey struct {
	tenant *books.Tenant
	secret domain.SecretHash
	access []domain.Access
	// arrivedAs is the key as the rules had it when the request arrived.
	arrivedAs *rules.Key
}

func (k APIKey) TenantID() int64 { return k.tenant.ID }

// TenantName is as the rules have it now.
func (k APIKey) TenantName() string { return k.tenant.Settings().Name }

// HasMarkup reports whether the tenant's plan adds to what providers charge.
func (k APIKey) HasMarkup() bool { return k.tenant.Settings().Markup > 0 }

// CountAhead counts a call's prompt now, so that ReserveCall, which may wait in a queue, need not.
func (k APIKey) CountAhead(prompt *wire.Request) { countPrompt(k.tenant, prompt, prompt.Model) }

// UserOf is whom a gateway call names as its user, in a header or else in its body.
func (k APIKey) UserOf(who Who, call *wire.Request) (user string) {
	k.tenant.Read(func(r *rules.Rules) { user = cmp.Or(who.User, r.UserInBody(k.arrivedAs, call.User)) })
	return user
}

// Authenticate finds the key with a secret, which must have any of the access.
func (s *Service) Authenticate(secret string, anyOf ...domain.Access) (APIKey, error) {
	tenantID, ok := domain.TenantOfSecret(secret)
	if !ok {
		return APIKey{}, rules.UnknownKey()
	}
	t, err := s.books.Tenant(tenantID)
	if errs.Is(err, errs.NotFound) {
		return APIKey{}, rules.UnknownKey()
	}
	if err != nil {
		return APIKey{}, err
	}

	apiKey := APIKey{tenant: t, secret: domain.HashSecret(secret), access: anyOf}
	_, err = t.Consult(func(r *rules.Rules) error {
		key, err := s.findKey(r, apiKey)
		apiKey.arrivedAs = key
		if err == nil && key.UseIsNews(s.books.Now()) {
			s.keyUses.add(apiKey.secret)
		}
		return err
	})
	return apiKey, err
}

func (s *Service) findKey(r *rules.Rules, apiKey APIKey) (*rules.Key, error) {
	return r.Key(apiKey.secret, s.books.Now(), apiKey.access...)
}

// keyStillWorks is the judge of an operation that needs no more than that.
func (s *Service) keyStillWorks(apiKey APIKey) books.Judge {
	return func(r *rules.Rules) error {
		_, err := s.findKey(r, apiKey)
		return err
	}
}

// identify works out whom a request with the key is for, and whether they may call at all.
func (s *Service) identify(r *rules.Rules, apiKey APIKey, who Who) (domain.Caller, error) {
	key, err := s.findKey(r, apiKey)
	if err != nil {
		return domain.Caller{}, err
	}
	claim, err := who.claim()
	if err != nil {
		return claim, err
	}
	return r.Identify(key, claim)
}

// identifyToCall is identify for a request that is to be booked.
func (s *Service) identifyToCall(r *rules.Rules, apiKey APIKey, who Who) (domain.Caller, error) {
	caller, err := s.identify(r, apiKey, who)
	if err != nil {
		return caller, err
	}
	claim, _ := who.claim() // It has just passed.
	return caller, r.MayBegin(caller, claim, s.books.Now())
}

// keyUses are the keys whose use is yet to be recorded. They are kept off the path of a call, and may be lost.
type keyUses struct {
	mu      sync.Mutex
	secrets []domain.SecretHash
}

func (u *keyUses) add(secret domain.SecretHash) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.secrets = append(u.secrets, secret)
}

// SaveKeyUses records in Postgres that the keys which Authenticate has seen were used just now.
func (s *Service) SaveKeyUses(ctx context.Context) error {
	s.keyUses.mu.Lock()
	secrets := s.keyUses.secrets
	s.keyUses.secrets = nil
	s.keyUses.mu.Unlock()

	if len(secrets) == 0 {
		return nil
	}
	return policy.RecordKeyUse(ctx, s.books.Queries, s.books.Now(), secrets...)
}
