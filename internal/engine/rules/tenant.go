package rules

import (
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/platform/batch"
)

// Tenant keeps one tenant's Rules current.
type Tenant struct {
	ID      int64
	source  *Source
	reloads *batch.Queue[int64]

	mu    sync.RWMutex
	rules *Rules
}

// NewTenant returns a tenant with no rules, at version 0.
func (s *Source) NewTenant(id int64) *Tenant {
	t := &Tenant{ID: id, source: s, rules: emptyRules()}
	t.reloads = batch.New(10_000, t.reload)
	return t
}

func emptyRules() *Rules {
	return &Rules{
		Settings: Settings{Calendar: calendar.Calendar{Zone: time.UTC}}, catalog: &catalog{},
		keys: map[domain.SecretHash]*Key{}, keysByName: map[string]*Key{}, stoppedRuns: map[string]string{},
		keysByUser: map[string][]*Key{}, teams: map[string]team{}, users: map[string]user{}, tiers: map[string]*Tier{},
		limits: limitIndex{byName: map[string]*Limit{}, byScope: map[scope][]*Limit{}},
		credit: newCreditIndex(),
		grants: grantIndex{byName: map[string]*grant{}, byLimit: map[grantKey][]*grant{}},
	}
}

// Read calls read with rules that do not change meanwhile. It must not wait for anything.
func (t *Tenant) Read(read func(*Rules)) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	read(t.rules)
}

// Settings returns the settings as they are now.
func (t *Tenant) Settings() Settings {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.rules.Settings
}

// Reach brings the rules to the version, or as near as Postgres has. It loads only what has changed.
func (t *Tenant) Reach(version int64) error {
	if t.Settings().Version >= version {
		return nil
	}
	return t.reloads.Do(version)
}

func (t *Tenant) reload(wanted []int64) error {
	settings := t.Settings()
	if settings.Version >= slices.Max(wanted) {
		return nil
	}

	u, err := t.source.readUpdate(t.ID, settings.Version)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	u.applyTo(t.rules)
	return nil
}
