package policy

import (
	"context"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/paging"
)

// None, as the team or tier of a filter, matches those that have none. No team or tier can have this name.
const None = domain.EachSubject

// UserFilter selects users' records. An empty field matches all.
type UserFilter struct {
	Team string `json:"team"`
	Tier string `json:"tier"`
	// Prefix starts the name or the email, in any letter case, and is found by an index.
	Prefix string `json:"prefix"`
	// Contains is anywhere in either, so finding it may read each of the tenant's users once.
	Contains string `json:"contains"`
	// Within keeps to a team and those under it. A team's admin is always kept to theirs.
	Within string `json:"-"`
}

func (f UserFilter) list(ctx context.Context, q *db.Queries, names nameRange) ([]domain.User, error) {
	if err := errs.First(
		errs.CheckName("team", f.Team), errs.CheckName("tier", f.Tier),
		errs.CheckName("prefix", f.Prefix), errs.CheckName("contains", f.Contains),
	); err != nil {
		return nil, err
	}
	if _, isTeamAdmin := AdminTeam(ctx); !isTeamAdmin && f.Within != "" {
		ctx = AsTeamAdmin(ctx, f.Within)
	}
	r, err := reachIn(ctx, q, names.tenantID)
	if err != nil {
		return nil, err
	}

	rows, err := q.UserSearch(ctx, db.UserSearchParams{
		TenantID: names.tenantID, First: names.first, Size: names.size,
		Team: f.Team, Tier: f.Tier, Prefix: f.Prefix, Part: f.Contains, Reach: r.Teams,
	})
	return lists.Map(rows, userOf), err
}

// SearchUsers returns a page of the users that match, in the order of their names.
func (s *Store) SearchUsers(
	ctx context.Context, tenantID int64, filter UserFilter, request paging.Request,
) (paging.Page[domain.User], error) {
	return paging.Fetch(request, domain.User.ResourceName, func(first string, size int32) ([]domain.User, error) {
		return filter.list(ctx, s.queries, nameRange{tenantID: tenantID, first: first, size: size})
	})
}

// CountUsers counts the users that match, up to one more than can be changed at once.
func (s *Store) CountUsers(ctx context.Context, tenantID int64, filter UserFilter) (int, error) {
	if _, isTeamAdmin := AdminTeam(ctx); filter == (UserFilter{}) && !isTeamAdmin {
		byTier, err := s.UsersByTier(ctx, tenantID)
		return int(min(sumOf(byTier), MaxUsersAtOnce+1)), err
	}
	users, err := filter.list(ctx, s.queries, nameRange{tenantID: tenantID, size: MaxUsersAtOnce + 1})
	return len(users), err
}

// callersLookedAt bounds the work of one page of UnrecordedUsers.
const callersLookedAt = 2000

// UnrecordedUsers returns a page of the names that start with the prefix, have called and have no record.
// Among many who have one, a page can be short or empty and still have a next.
func (s *Store) UnrecordedUsers(
	ctx context.Context, tenantID int64, prefix string, request paging.Request,
) (paging.Page[string], error) {
	page := paging.Page[string]{Items: []string{}}
	size, sizeErr := paging.Size(request.Size)
	first, err := request.First()
	if err := errs.First(err, sizeErr, errs.CheckName("prefix", prefix)); err != nil {
		return page, err
	}

	callers, err := s.queries.UserCallers(ctx, db.UserCallersParams{
		TenantID: tenantID, First: max(first, prefix), Prefix: prefix, Size: callersLookedAt + 1,
	})
	if err != nil {
		return page, err
	}

	recorded, err := usersNamed(ctx, s.queries, tenantID, callers)
	for i, name := range callers {
		if i == callersLookedAt || recorded[name] == nil && len(page.Items) == size {
			page.Next = paging.From(name)
			break
		}
		if recorded[name] == nil {
			page.Items = append(page.Items, name)
		}
	}
	return page, err
}

// LastCall is the quarter hour in which a user last called, and the team that paid. It is zero if they never did.
type LastCall struct {
	At   time.Time
	Team string
}

func (s *Store) LastCallOf(ctx context.Context, tenantID int64, user string) (LastCall, error) {
	rows, err := s.queries.UserLastCall(ctx, db.UserLastCallParams{TenantID: tenantID, Name: user})
	if len(rows) == 0 {
		return LastCall{}, err
	}
	return LastCall{At: rows[0].Start, Team: rows[0].Team}, nil
}
