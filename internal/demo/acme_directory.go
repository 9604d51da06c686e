package demo

import (
	"context"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/people/directory"
)

const (
	directoryKey = "okta"
	// acmeLeaver comes from the directory and leaves again, with no call in between.
	acmeLeaver = "alex.leaver@acme.example"
)

// acmeDirectory has a directory take over three of the teams, and later offboard someone.
func acmeDirectory(t *tenant, staff map[string][]string) {
	const actor = "key:" + directoryKey
	begins := t.workingDayAgo(30, 9.5)
	t.script = append(t.script, change{at: begins, actor: acmeAdmin, edit: makeDirectoryKey})

	for _, group := range []struct{ name, team string }{
		{"Data", "data"}, {"Design", "design"}, {"Marketing", blockedTeam},
	} {
		var logins []string
		for _, user := range staff[group.team] {
			logins = append(logins, user+"@acme.example")
		}
		if group.team == blockedTeam {
			logins = append(logins, acmeLeaver)
		}
		t.script = append(t.script, change{at: begins.Add(time.Hour), actor: actor, edit: pushGroup(group.name, logins)})
	}

	leaves := t.workingDayAgo(6, 17)
	t.script = append(t.script,
		change{at: leaves, actor: actor, edit: useDirectoryKey},
		change{at: leaves, actor: actor, edit: deactivate(acmeLeaver)},
	)
}

func makeDirectoryKey(ctx context.Context, s *seeder, t *tenant) error {
	key, _, err := s.policy.Keys(t.ID).Put(ctx, directoryKey, domain.Key{Access: []domain.Access{domain.AccessSCIM}})
	t.secrets[directoryKey] = key.Secret
	return err
}

// useDirectoryKey gives the key the time of its last use, as a request would.
func useDirectoryKey(ctx context.Context, s *seeder, t *tenant) error {
	_, _, err := s.policy.AuthenticateFor(ctx, t.secrets[directoryKey], domain.AccessSCIM)
	return err
}

// pushGroup sends some people, and then the group that they are in.
func pushGroup(name string, logins []string) edit {
	return func(ctx context.Context, s *seeder, t *tenant) error {
		members := map[string]bool{}
		for _, login := range logins {
			user, err := s.directory.AddUser(ctx, t.Tenant, directory.Profile{UserName: login, Active: true})
			if err != nil {
				return err
			}
			t.directoryIDs[login] = user.ID.String()
			members[user.ID.String()] = true
		}
		_, err := s.directory.AddGroup(ctx, t.Tenant, directory.GroupChange{DisplayName: &name, Members: members})
		return err
	}
}

func deactivate(login string) edit {
	return func(ctx context.Context, s *seeder, t *tenant) error {
		_, err := s.directory.ChangeUser(ctx, t.Tenant, t.directoryIDs[login], func(p *directory.Profile) error {
			p.Active = false
			return nil
		})
		return err
	}
}
