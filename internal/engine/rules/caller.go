package rules

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
)

// This file works out whom a call is for, and what that caller may do.

type team struct {
	parent, defaultTier string
	models              domain.Globs
	tags                domain.Tags
	disabled            bool
}

// teamAndParents yields a team and those above it now, from the team upwards.
func (r *Rules) teamAndParents(name string) iter.Seq2[string, team] {
	return func(yield func(string, team) bool) {
		for name != "" {
			own := r.teams[name]
			if !yield(name, own) {
				return
			}
			name = own.parent
		}
	}
}

// Identify works out whom a call with the key is for, from what the call claims, and whether they may call at all.
func (r *Rules) Identify(key *Key, claim domain.Caller) (domain.Caller, error) {
	caller := r.bind(key, claim)
	switch {
	case claim.User != "" && claim.User != caller.User && r.spellings.Resolve(claim.User) != caller.User:
		return caller, errs.New(errs.Forbidden, "This key is bound to a user, and cannot name another.")
	case r.isBeyondKey(key, claim.User):
		return caller, errs.New(errs.Forbidden, "This key comes from a team's admin, and cannot name a user from outside.")
	case claim.Team != "" && claim.Team != caller.Team:
		return caller, errs.New(errs.Forbidden, "This key is bound to a team or a user, and cannot name another team.")
	case claim.Tier != "" && (key.user != "" || !key.has(domain.AccessEnforce)):
		return caller, errs.New(errs.Forbidden, "Only a key with enforce access that is not bound to a user may name a tier.")
	}

	caller, err := r.Complete(caller)
	switch {
	case r.disabled:
		return caller, errs.New(errs.Forbidden, "This tenant is disabled.")
	case err != nil:
		return caller, err
	}
	for name, team := range r.teamAndParents(caller.Team) {
		if team.disabled {
			return caller, errs.New(errs.Forbidden, "The team %q is disabled.", name)
		}
	}
	if r.users[caller.User].disabled {
		return caller, errs.New(errs.Forbidden, "The user %q is disabled.", caller.User)
	}
	return caller, r.CheckTags(claim.Tags)
}

// MayBegin checks what a call must have beyond Identify, which also serves requests that cost nothing.
func (r *Rules) MayBegin(caller, claim domain.Caller, now time.Time) error {
	if team, isStopped := r.stoppedRuns[caller.Run]; isStopped && (team == "" || caller.InTeam(team)) {
		return errs.New(errs.RunStopped,
			"An admin has stopped the run %q. Start a new one, or ask them to let it go on.", caller.Run)
	}
	return r.CheckTagsOfCall(caller.Tags, claim.Tags, now)
}

// Bind gives a caller the team and user that their key, if it exists, is bound to.
func (r *Rules) Bind(caller domain.Caller) domain.Caller {
	if key := r.keysByName[caller.Key]; key != nil {
		return r.bind(key, caller)
	}
	return caller
}

func (r *Rules) bind(key *Key, caller domain.Caller) domain.Caller {
	caller.Key = key.Name
	if key.user != "" {
		caller.User, caller.Team = key.user, r.users[key.user].team
	}
	if key.team != "" {
		caller.Team = key.team
	}
	return caller
}

// Teams returns a caller for each of the first so many teams.
func (r *Rules) Teams(most int) []domain.Caller {
	var callers []domain.Caller
	for _, name := range slices.Sorted(maps.Keys(r.teams))[:min(most, len(r.teams))] {
		callers = append(callers, domain.Caller{Team: name})
	}
	return callers
}

// Complete fills in what a caller has by default or by rule: their team and those above it, their tier, and their
// fixed tags. It also spells their user as it is stored.
func (r *Rules) Complete(caller domain.Caller) (domain.Caller, error) {
	caller.User = r.spellings.Resolve(caller.User)
	user := r.users[caller.User]
	if caller.Team == "" {
		caller.Team = user.team
	}
	own, known := r.teams[caller.Team]
	if caller.Team != "" && !known {
		unknown := errs.New(errs.UnknownTeam, "There is no team %q.", caller.Team)
		unknown.Field = "team"
		return caller, unknown
	}
	if caller.Tier != "" && r.tiers[caller.Tier] == nil {
		return caller, errs.Invalid("tier", "must name a tier of this tenant, not %q", caller.Tier)
	}

	// Of the teams' default tiers and fixed tags, the nearest win.
	teamsTier, fixed := own.defaultTier, own.tags
	caller.Parents = ""
	for name, parent := range r.teamAndParents(own.parent) {
		caller.Parents = domain.TeamPath(name).Join(caller.Parents)
		teamsTier = cmp.Or(teamsTier, parent.defaultTier)
		fixed = fixed.Over(parent.tags)
	}
	if key := r.keysByName[caller.Key]; key != nil {
		fixed = key.tags.Over(fixed)
	}

	caller.Tier = cmp.Or(caller.Tier, user.tier, teamsTier, r.defaultTier)
	caller.Tags = fixed.Over(caller.Tags)
	return caller, nil
}

// CheckModel checks a model against every list of allowed models that is over a caller.
func (r *Rules) CheckModel(caller domain.Caller, model *Model) error {
	notAllowed := func(kind, name string) error {
		return errs.New(errs.ModelNotAllowed, "The %s %q does not allow the model %q.", kind, name, model.Name)
	}

	if !r.Tier(caller.Tier).models.Allows(model.Name) {
		return notAllowed("tier", caller.Tier)
	}
	if key := r.keysByName[caller.Key]; key != nil && !model.isAllowedBy(key.models) {
		return notAllowed("key", key.Name)
	}
	for name, team := range r.teamAndParents(caller.Team) {
		if !model.isAllowedBy(team.models) {
			return notAllowed("team", name)
		}
	}
	return nil
}

// isAllowedBy keeps an unlisted snapshot from getting round a list that excludes its model.
func (m *Model) isAllowedBy(models domain.Globs) bool {
	return models.Allows(m.Name) && (m.snapshotOf == "" || models.Allows(m.snapshotOf))
}
