package rules

import (
	"encoding/json"
	"maps"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/ptr"
	"github.com/weir/weir/internal/policy"
)

// update is everything that changed between two versions, read before the rules are locked.
type update struct {
	settings Settings
	catalog  *catalog
	// changed names what to remove; the rows below are those that still exist.
	changed changes

	// spellings never change, so only the first load reads them.
	spellings policy.UserSpellings

	tiers        map[string]*Tier
	teams        []db.SnapshotTeamsRow
	tags         []db.SnapshotTagsRow
	stoppedRuns  []db.SnapshotStoppedRunsRow
	users        []db.SnapshotUsersRow
	keys         []db.SnapshotKeysRow
	limits       []db.Limit
	grants       []db.SnapshotGrantsRow
	creditLimits []db.CreditLimit
	topUps       []db.SnapshotTopUpsRow
	planLimits   []db.Limit
	counterKinds []db.SnapshotShapesRow
}

// changes names the resources that have changed. It is nil on the first load, which reads all.
type changes map[policy.Kind][]string

func (c changes) touch(kinds ...policy.Kind) bool {
	for _, kind := range kinds {
		if c == nil || len(c[kind]) > 0 {
			return true
		}
	}
	return false
}

func (c changes) touchCounterKinds() bool {
	return c.touch(policy.KindTenant, policy.KindTier, policy.KindLimit)
}

func settingsFromRow(row *db.SnapshotTenantsRow) (Settings, error) {
	zone, err := calendar.LoadZone(row.TimeZone)
	settings := Settings{
		Version: row.PolicyVersion, CountingVersion: row.CountingVersion, Name: row.Name,
		Calendar:       calendar.Calendar{Zone: zone, MonthStartsOn: int(row.MonthStartsOn)},
		RefundOnExpiry: row.OnExpiry == "refund", disabled: row.Disabled, defaultTier: ptr.Value(row.DefaultTier),
		calendarVersion: row.CalendarVersion, Weight: row.Weight, TrustRetryAfter: row.TrustRetryAfter,
		Markup: pricing.Percent(row.Markup),
	}
	if err == nil && row.PlanFeatures != nil {
		err = json.Unmarshal(row.PlanFeatures, &settings.planFeatures)
	}
	if settings.planFeatures == nil {
		settings.planFeatures = map[string]bool{}
	}
	return settings, err
}

func (u *update) applyTo(r *Rules) {
	// An update that has read everything does not say what has gone.
	if u.changed == nil {
		*r = *emptyRules()
	}
	if u.settings.Deleted {
		r.Version, r.CountingVersion, r.Deleted = u.settings.Version, u.settings.CountingVersion, true
		return
	}

	r.Settings = u.settings
	r.catalog = u.catalog
	if u.spellings != nil {
		r.spellings = u.spellings
	}
	u.removeFrom(r)

	maps.Copy(r.tiers, u.tiers)
	for _, row := range u.teams {
		r.teams[row.Name] = team{
			parent: ptr.Value(row.Parent), defaultTier: ptr.Value(row.DefaultTier), disabled: row.Disabled,
			models: row.Models, tags: domain.Tags(row.Tags),
		}
	}
	for _, row := range u.stoppedRuns {
		r.stoppedRuns[row.Name] = row.Team
	}
	for _, row := range u.users {
		r.users[row.Name] = user{
			team: ptr.Value(row.Team), tier: ptr.Value(row.Tier), monthStartsOn: ptr.Value(row.MonthStartsOn),
			calendarVersion: row.CalendarVersion, disabled: row.Disabled,
		}
	}
	for _, row := range u.keys {
		key := &Key{
			Name: row.Name, secret: domain.SecretHash(row.SecretHash), team: ptr.Value(row.Team), user: ptr.Value(row.UserName),
			access: row.Access, models: row.Models, tags: domain.Tags(row.Tags),
			batch: domain.Priority(row.Priority) == domain.PriorityBatch, expiresAt: row.ExpiresAt, disabled: row.Disabled,
			usersWithin: row.UsersWithin,
		}
		r.addKey(key)
	}
	for i := range u.limits {
		r.limits.add(limitFromRow(&u.limits[i]))
	}
	for i := range u.grants {
		r.grants.add(&u.grants[i])
	}
	r.credit.add(u.creditLimits, u.topUps)

	if u.changed.touch(policy.KindTag) {
		r.tags = lists.Map(u.tags, tagFromRow)
	}
	if u.changed.touch(policy.KindTenant) {
		r.planLimits = nil
		for i := range u.planLimits {
			r.planLimits = append(r.planLimits, limitFromRow(&u.planLimits[i]))
		}
	}
	if u.changed.touchCounterKinds() {
		r.counterKinds = nil
		r.counterKindOf = make(map[string]*CounterKind, len(u.counterKinds))
		for i := range u.counterKinds {
			kind := counterKindFromRow(&u.counterKinds[i])
			r.counterKinds = append(r.counterKinds, kind)
			r.counterKindOf[shared[string](u.counterKinds[i].Shape)] = kind
		}
	}
}

func (u *update) removeFrom(r *Rules) {
	for kind, names := range u.changed {
		for _, name := range names {
			switch kind {
			case policy.KindTier:
				delete(r.tiers, name)
			case policy.KindTeam:
				delete(r.teams, name)
			case policy.KindUser:
				delete(r.users, name)
			case policy.KindKey:
				r.removeKey(name)
			case policy.KindStoppedRun:
				delete(r.stoppedRuns, name)
			case policy.KindLimit:
				r.limits.remove(name)
			case policy.KindGrant:
				r.grants.remove(name)
			case policy.KindCredit:
				r.credit.remove(name)
			}
		}
	}
}
