package policy

import (
	"context"
	"net/mail"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/fault"
)

const maxEmailBytes = 254

// User is what is special about one of a tenant's users. A user needs no record to make calls.
type User struct {
	Name  string `json:"name"`
	Team  string `json:"team,omitempty"`
	Tier  string `json:"tier,omitempty"`
	Email string `json:"email,omitempty"`
	// MonthStartsOn takes the place of the tenant's for this user's own limits.
	MonthStartsOn *int `json:"month_starts_on,omitempty"`
	Disabled      bool `json:"disabled"`
}

func (u User) name() string { return u.Name }

func userResource() resource[User] {
	return resource[User]{kind: KindUser, list: listUsers, save: saveUser, remove: removeUser}
}

func listUsers(ctx context.Context, q *db.Queries, s span) ([]User, error) {
	rows, err := q.UserList(ctx, db.UserListParams{TenantID: s.tenantID, First: s.first, Size: s.size})
	return mapped(rows, func(row db.User) User {
		return User{
			Name: row.Name, Team: valueOr(row.Team, ""), Tier: valueOr(row.Tier, ""), Email: row.Email,
			MonthStartsOn: resized[int](row.MonthStartsOn), Disabled: row.Disabled,
		}
	}), err
}

func checkEmail(email string) error {
	if err := fault.CheckText("email", email, maxEmailBytes); err != nil || email == "" {
		return err
	}
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email {
		return fault.Invalid("email", "must be one address, such as ana@example.com")
	}
	return nil
}

func saveUser(ctx context.Context, e *edit, name string, before *User, u User) error {
	if err := fault.First(
		checkEmail(u.Email),
		checkMonthStart(u.MonthStartsOn),
		mustExist(ctx, e, teamResource(), "team", u.Team),
		mustExist(ctx, e, tierResource(), "tier", u.Tier),
	); err != nil {
		return err
	}
	err := e.q.UserUpsert(ctx, db.UserUpsertParams{
		TenantID: e.tenant.ID, Name: name, Team: orNull(u.Team), Tier: orNull(u.Tier), Email: u.Email,
		MonthStartsOn: resized[int32](u.MonthStartsOn), Disabled: u.Disabled,
	})
	if err != nil || valueOr(valueOr(before, User{}).MonthStartsOn, 0) == valueOr(u.MonthStartsOn, 0) {
		return err
	}
	if err := e.q.UserMarkCalendar(ctx, db.UserMarkCalendarParams{TenantID: e.tenant.ID, Name: name}); err != nil {
		return err
	}
	return e.q.HeadMarkCounting(ctx, e.affected())
}

func removeUser(ctx context.Context, e *edit, u User) error {
	err := e.q.UserDelete(ctx, db.UserDeleteParams{TenantID: e.tenant.ID, Name: u.Name})
	if err != nil || u.MonthStartsOn == nil {
		return err
	}
	return e.q.HeadMarkCounting(ctx, e.affected())
}
