package rules

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/policy"
)

// Rules is one tenant's policy at one version. It is changed in place, so it is valid only within
// Tenant.Read; the values it points to are never changed and may be kept.
type Rules struct {
	Settings
	catalog *catalog
	// unlisted has a lock of its own, since reading the rules changes it.
	unlisted recentNames

	keys       map[domain.SecretHash]*Key
	keysByName map[string]*Key
	keysByUser map[string][]*Key
	teams      map[string]team
	users      map[string]user
	// tags are in the order of their names.
	tags []*tag
	// stoppedRuns has the team in which each is stopped, or "" for the whole tenant.
	stoppedRuns   map[string]string
	spellings     policy.UserSpellings
	tiers         map[string]*Tier
	planLimits    []*Limit
	limits        limitIndex
	grants        grantIndex
	credit        creditIndex
	counterKinds  []*CounterKind
	counterKindOf map[string]*CounterKind
}

// Settings are the tenant's own.
type Settings struct {
	Version, CountingVersion int64
	// Deleted is set when the tenant is gone. It then has no keys.
	Deleted        bool
	Name           string
	Calendar       calendar.Calendar
	RefundOnExpiry bool
	// Weight is its share of providers' capacity.
	Weight int64
	// TrustRetryAfter lets what it reports of a provider pace every tenant.
	TrustRetryAfter bool
	// Markup is that of the tenant's plan.
	Markup pricing.Percent

	disabled        bool
	defaultTier     string
	calendarVersion int64
	planFeatures    map[string]bool
}

// Key is an API key, without its secret.
type Key struct {
	Name       string
	secret     domain.SecretHash
	team, user string
	// usersWithin is the team whose admin holds the secret, if one does.
	usersWithin string
	access      []string
	models      domain.Globs
	tags        domain.Tags
	batch       bool
	expiresAt   *time.Time
	disabled    bool
	// recorded is when this node last had the key's use recorded, in Unix seconds.
	recorded atomic.Int64
}

// BoundTo returns the user and the team that the key is bound to. Either may be empty.
func (k *Key) BoundTo() (user, team string) { return k.user, k.team }

type user struct {
	team, tier      string
	calendarVersion int64
	monthStartsOn   int32
	disabled        bool
}

// Tier is what a tenant grants each user.
type Tier struct {
	// MaxOutputTokens is nil for no cap.
	MaxOutputTokens *int64
	Overflow        domain.Overflow
	SummaryModel    string
	Uploads         domain.UploadCaps
	features        map[string]bool
	models          domain.Globs
	limits          []*Limit
}

// noTier stands for the tier of a caller who has none.
var noTier = &Tier{}

// Key returns the key with the secret, if it works now and has any of the access.
func (r *Rules) Key(secret domain.SecretHash, now time.Time, anyOf ...domain.Access) (*Key, error) {
	key := r.keys[secret]
	switch {
	case key == nil:
		return nil, UnknownKey()
	case key.expiresAt != nil && !now.Before(*key.expiresAt):
		return nil, errs.New(errs.Unauthorized, "This key expired at %s.", key.expiresAt.UTC().Format(time.RFC3339))
	case key.disabled:
		return nil, errs.New(errs.Forbidden, "This key is disabled.")
	case !slices.ContainsFunc(anyOf, key.has):
		return nil, errs.New(errs.Forbidden, "This key does not have %s access.", anyOf[0])
	}
	return key, nil
}

// UnknownKey is the answer to a secret that is no key's.
func UnknownKey() error {
	return errs.New(errs.Unauthorized, "The key is missing or not valid. Send it as Authorization: Bearer KEY.")
}

func (k *Key) has(access domain.Access) bool { return slices.Contains(k.access, string(access)) }

// UseIsNews reports, once in each policy.KeyUseEvery, that a use of the key should be recorded.
func (k *Key) UseIsNews(now time.Time) bool {
	last := k.recorded.Load()
	return now.Sub(time.Unix(last, 0)) >= policy.KeyUseEvery && k.recorded.CompareAndSwap(last, now.Unix())
}

// IsBatch reports whether all of the key's calls are batch calls.
func (k *Key) IsBatch() bool { return k.batch }

// Tier returns the named tier, or one that limits nothing.
func (r *Rules) Tier(name string) *Tier {
	if tier := r.tiers[name]; tier != nil {
		return tier
	}
	return noTier
}

// Features are the plan's, with the tier's over them, except that what the plan turns off stays off.
// The map is never nil, and must not be changed.
func (r *Rules) Features(tier string) map[string]bool {
	own := r.Tier(tier).features
	if len(own) == 0 {
		return r.planFeatures
	}
	if len(r.planFeatures) == 0 {
		return own
	}
	features := maps.Clone(r.planFeatures)
	for name, on := range own {
		if planAllows, listed := r.planFeatures[name]; planAllows || !listed {
			features[name] = on
		}
	}
	return features
}

// Models lists every model, by name.
func (r *Rules) Models() (models []*Model) {
	for name, model := range r.catalog.models {
		if name == model.Name {
			models = append(models, model)
		}
	}
	slices.SortFunc(models, func(a, b *Model) int { return strings.Compare(a.Name, b.Name) })
	return models
}

// Model finds a model by its name or an alias. An unlisted name of a known family gets that family's prices.
func (r *Rules) Model(name string) (*Model, error) {
	if model := r.catalog.models[name]; model != nil {
		return model, nil
	}
	return r.unlistedModel(name)
}

// SubjectName returns the name under which a subject is counted. Only a user's can differ from the one that was given.
func (r *Rules) SubjectName(kind domain.ScopeKind, name string) string {
	if kind != domain.ScopeUser {
		return name
	}
	return r.spellings.Resolve(name)
}
