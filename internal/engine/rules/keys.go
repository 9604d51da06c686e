package rules

import "slices"

// This file keeps the keys, and says which users each may name.

func (r *Rules) addKey(key *Key) {
	r.keys[key.secret] = key
	r.keysByName[key.Name] = key
	if key.user != "" {
		r.keysByUser[key.user] = append(r.keysByUser[key.user], key)
	}
}

func (r *Rules) removeKey(name string) {
	key := r.keysByName[name]
	if key == nil {
		return
	}
	delete(r.keys, key.secret)
	delete(r.keysByName, name)
	removeFrom(r.keysByUser, key.user, key)
}

// UserInBody returns the user that a call's body names, or nothing if the key may not name them. An application puts
// that name there for the provider's sake, so it is no reason to refuse the call, unless the user is disabled.
func (r *Rules) UserInBody(key *Key, name string) string {
	if key.user != "" || r.isBeyondKey(key, name) && !r.users[r.spellings.Resolve(name)].disabled {
		return ""
	}
	return name
}

// isBeyondKey reports whether a team's admin holds the key, and the user is known outside their teams: by a record, or
// else by a key. The admin could otherwise spend that user's budget, and take their tier.
func (r *Rules) isBeyondKey(key *Key, name string) bool {
	if key.usersWithin == "" || key.user != "" || name == "" {
		return false
	}
	isOutside := func(team string) bool {
		for above := range r.teamAndParents(team) {
			if above == key.usersWithin || above == key.team {
				return false
			}
		}
		return true
	}

	name = r.spellings.Resolve(name)
	if user, hasRecord := r.users[name]; hasRecord {
		return isOutside(user.team)
	}
	return slices.ContainsFunc(r.keysByUser[name], func(own *Key) bool { return isOutside(own.team) })
}
