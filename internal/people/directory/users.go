package directory

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/people/offboard"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
)

// User is a person in the directory.
type User struct {
	ID uuid.UUID
	// Name is that of their user in Weir, and never changes.
	Name              string
	Profile           Profile
	Groups            []Membership
	Created, Modified time.Time
}

// Membership is one of a user's groups.
type Membership struct {
	ID                uuid.UUID
	Team, DisplayName string
}

// auditedUser says which attributes changed, and keeps their values out of the audit log.
type auditedUser struct {
	Active  bool     `json:"active"`
	Changed []string `json:"changed,omitempty"`
}

// usersOf adds each user's groups.
func usersOf(ctx context.Context, q *db.Queries, rows ...db.DirectoryUser) ([]User, error) {
	groups, err := groupsOf(ctx, q, lists.Map(rows, func(row db.DirectoryUser) uuid.UUID { return row.ID }))
	users := make([]User, len(rows))
	for i, row := range rows {
		users[i] = User{
			ID: row.ID, Name: row.UserName, Groups: groups[row.ID], Created: row.CreatedAt, Modified: row.UpdatedAt,
		}
		err = errs.First(err, json.Unmarshal(row.Profile, &users[i].Profile))
	}
	return users, err
}

func groupsOf(ctx context.Context, q *db.Queries, users []uuid.UUID) (map[uuid.UUID][]Membership, error) {
	rows, err := q.DirectoryGroupsOfUsers(ctx, users)
	groups := make(map[uuid.UUID][]Membership, len(users))
	for _, row := range rows {
		groups[row.UserID] = append(groups[row.UserID], Membership{ID: row.ID, Team: row.Team, DisplayName: row.DisplayName})
	}
	return groups, err
}

func userByID(ctx context.Context, q *db.Queries, tenantID int64, id string) (User, error) {
	row, err := q.DirectoryUserGet(ctx, db.DirectoryUserGetParams{TenantID: tenantID, ID: parseID(id)})
	if errors.Is(err, pgx.ErrNoRows) {
		return User{}, missing("user", id)
	}
	if err != nil {
		return User{}, err
	}
	users, err := usersOf(ctx, q, row)
	return users[0], err
}

// User also finds one who is inactive.
func (s *Service) User(ctx context.Context, tenantID int64, id string) (User, error) {
	return userByID(ctx, s.queries, tenantID, id)
}

// Users lists only those whom the directory has sent, and includes the inactive ones.
func (s *Service) Users(ctx context.Context, tenantID int64, query Query) (page Page[User], err error) {
	var rows Page[db.DirectoryUser]
	if query.Filter == nil {
		rows, err = s.allUsers(ctx, tenantID, query)
	} else {
		rows, err = search[db.DirectoryUser](ctx, s.config.Pool, "directory_users", tenantID, query)
	}
	if err != nil {
		return page, err
	}

	page.Total = rows.Total
	page.Items, err = usersOf(ctx, s.queries, rows.Items...)
	return page, err
}

// allUsers costs the same for any page of any directory.
func (s *Service) allUsers(ctx context.Context, tenantID int64, query Query) (Page[db.DirectoryUser], error) {
	total, countErr := s.queries.DirectoryUserCount(ctx, tenantID)
	rows, err := s.queries.DirectoryUserPage(ctx, db.DirectoryUserPageParams{
		TenantID: tenantID, After: new(int64(query.Skip)), Through: new(int64(query.Skip + query.Size)),
	})
	return Page[db.DirectoryUser]{Items: rows, Total: int(total)}, errs.First(countErr, err)
}

// AddUser takes over the user that the person already is in Weir, or makes one.
// It fails with Conflict if the directory has sent the userName before.
func (s *Service) AddUser(ctx context.Context, tenant domain.Tenant, profile Profile) (user User, err error) {
	err = s.editUser(ctx, tenant, func(e *edit) error {
		user = User{ID: uuid.New(), Profile: profile, Created: e.now, Modified: e.now}
		if err := e.checkUser(ctx, user); err != nil {
			return err
		}
		if user.Name, err = e.AdoptUser(ctx, profile.login(), profile.email()); err != nil {
			return err
		}

		added := audit.Change{Name: user.Name, After: auditedUser{Active: profile.Active}}
		if err := e.record(ctx, KindUser, "added", added); err != nil {
			return err
		}
		return e.saveUser(ctx, user, false)
	})
	return user, err
}

// ChangeUser changes the profile as it is under the tenant's lock. It offboards someone who is then inactive.
func (s *Service) ChangeUser(
	ctx context.Context, tenant domain.Tenant, id string, change func(*Profile) error,
) (user User, err error) {
	err = s.editUser(ctx, tenant, func(e *edit) error {
		if user, err = userByID(ctx, e.q, e.tenantID, id); err != nil {
			return err
		}
		before := user.Profile
		before.Emails = slices.Clone(before.Emails)
		if err := change(&user.Profile); err != nil {
			return err
		}
		if err := e.checkUser(ctx, user); err != nil {
			return err
		}

		after := auditedUser{Active: user.Profile.Active, Changed: user.Profile.changesFrom(&before)}
		if outcome := outcomeOf(before.Active, after); outcome != "" {
			user.Modified = e.now
			changed := audit.Change{Name: user.Name, Before: auditedUser{Active: before.Active}, After: after}
			if err := e.record(ctx, KindUser, outcome, changed); err != nil {
				return err
			}
		}
		return e.saveUser(ctx, user, before.Active)
	})
	return user, err
}

func outcomeOf(wasActive bool, after auditedUser) string {
	switch {
	case wasActive && !after.Active:
		return "deactivated"
	case !wasActive && after.Active:
		return "reactivated"
	case len(after.Changed) > 0:
		return "changed"
	}
	return ""
}

// DeleteUser offboards someone and forgets their profile. Their user stays, and is disabled.
func (s *Service) DeleteUser(ctx context.Context, tenant domain.Tenant, id string) error {
	return s.editUser(ctx, tenant, func(e *edit) error {
		user, err := userByID(ctx, e.q, e.tenantID, id)
		if err != nil {
			return err
		}
		if err := e.offboard(ctx, user.Name); err != nil {
			return err
		}
		if err := e.PlaceUsers(ctx, map[string][]string{user.Name: nil}, teamsOf(user.Groups)); err != nil {
			return err
		}

		if err := e.q.DirectoryUserDelete(ctx, db.DirectoryUserDeleteParams{TenantID: e.tenantID, ID: user.ID}); err != nil {
			return err
		}
		deleted := audit.Change{Name: user.Name, Before: auditedUser{Active: user.Profile.Active}}
		return e.record(ctx, KindUser, "deleted", deleted)
	})
}

func teamsOf(groups []Membership) []string {
	return lists.Map(groups, func(group Membership) string { return group.Team })
}

func (e *edit) checkUser(ctx context.Context, user User) error {
	if err := user.Profile.check(); err != nil {
		return err
	}
	same, err := e.q.DirectoryUsersWithTerm(ctx, db.DirectoryUsersWithTermParams{
		TenantID: e.tenantID, Term: Match{ByUserName, user.Profile.UserName}.term(),
	})
	if len(same) > 0 && same[0] != user.ID {
		return errs.Taken("userName", "is already used by the user with the id %s", same[0])
	}
	return err
}

// saveUser stores the profile, and brings the user in Weir into line with it.
func (e *edit) saveUser(ctx context.Context, user User, wasActive bool) error {
	profile, err := json.Marshal(user.Profile)
	if err != nil {
		return err
	}
	if err := e.q.DirectoryUserUpsert(ctx, db.DirectoryUserUpsertParams{
		ID: user.ID, TenantID: e.tenantID, UserName: user.Name, Profile: profile, Active: user.Profile.Active,
		Terms: user.Profile.terms(user.ID), Now: user.Modified,
	}); err != nil {
		return err
	}
	if err := e.giveAddresses(ctx, user); err != nil {
		return err
	}
	if err := e.SetEmail(ctx, user.Name, user.Profile.email()); err != nil {
		return err
	}

	switch {
	case !user.Profile.Active:
		return e.offboard(ctx, user.Name)
	case !wasActive:
		return e.Resume(ctx, user.Name)
	}
	return nil
}

// offboard also removes a tenant's only admin, who would otherwise keep all access after leaving the company.
func (e *edit) offboard(ctx context.Context, name string) error {
	return e.Stop(ctx, name, func() error {
		_, err := offboard.During(ctx, e.departure, offboard.Person{TenantID: e.tenantID, User: name, EvenOnlyAdmin: true})
		return err
	})
}

// giveAddresses ties the user's present addresses to them, so that an account under any of those stays theirs after a
// rename, and goes when they leave. It runs while their record still has its earlier email.
func (e *edit) giveAddresses(ctx context.Context, user User) error {
	records, err := e.q.LeaverUsers(ctx, db.LeaverUsersParams{TenantID: e.tenantID, Names: []string{user.Name}})
	if err != nil {
		return err
	}

	for _, address := range lists.Distinct([]string{user.Profile.login(), user.Profile.email(), records[0].Email}) {
		if !strings.Contains(address, "@") {
			continue
		}
		isTheirs, err := e.mayHave(ctx, user, address)
		if isTheirs {
			err = e.q.DirectoryAddressGive(ctx, db.DirectoryAddressGiveParams{
				TenantID: e.tenantID, Address: address, UserID: user.ID,
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mayHave takes an address from another user only if the directory has both, and this one has the better claim.
func (e *edit) mayHave(ctx context.Context, user User, address string) (bool, error) {
	holders, err := e.q.MemberUser(ctx, db.MemberUserParams{TenantID: e.tenantID, Email: address})
	if err != nil || len(holders) == 0 || holders[0].Name == user.Name {
		return err == nil, err
	}
	holder, err := userNamed(ctx, e.q, e.tenantID, holders[0].Name)
	if holder == nil {
		return false, err
	}
	return user.Profile.claimTo(address) > holder.Profile.claimTo(address), nil
}

// claimTo is higher for a userName than for an email, and higher again for someone who is active.
func (p *Profile) claimTo(address string) (claim int) {
	const asEmail, asLogin, whileActive = 1, 2, 2
	switch {
	case strings.EqualFold(address, p.login()):
		claim = asLogin
	case strings.EqualFold(address, p.email()):
		claim = asEmail
	}
	if claim > 0 && p.Active {
		claim += whileActive
	}
	return claim
}

// userNamed is nil for a user of Weir whom the directory has not sent.
func userNamed(ctx context.Context, q *db.Queries, tenantID int64, name string) (*User, error) {
	rows, err := q.DirectoryUsersNamed(ctx, db.DirectoryUsersNamedParams{TenantID: tenantID, Names: []string{name}})
	if len(rows) == 0 {
		return nil, err
	}
	users, err := usersOf(ctx, q, rows...)
	if err != nil {
		return nil, err
	}
	return &users[0], nil
}
