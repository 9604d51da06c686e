package directory

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/ptr"
)

// MaxMembersRead bounds the members of all the groups in one answer.
const MaxMembersRead = 250_000

// Group is a group in the directory, and a team in Weir.
type Group struct {
	ID                            uuid.UUID
	Team, DisplayName, ExternalID string
	// Users and Subgroups are its members, if those were asked for.
	Users, Subgroups  []uuid.UUID
	Created, Modified time.Time
}

// GroupChange leaves alone what is nil.
type GroupChange struct {
	DisplayName, ExternalID *string
	// Members says, by id, who is to be in the group and who is not.
	Members map[string]bool
	// ReplacesMembers removes everyone else.
	ReplacesMembers bool
}

type auditedGroup struct {
	DisplayName    string `json:"display_name"`
	ExternalID     string `json:"external_id,omitempty"`
	MembersAdded   int    `json:"members_added,omitempty"`
	MembersRemoved int    `json:"members_removed,omitempty"`
}

func auditedOf(group db.DirectoryGroup) auditedGroup {
	return auditedGroup{DisplayName: group.DisplayName, ExternalID: group.ExternalID}
}

func groupByID(ctx context.Context, q *db.Queries, tenantID int64, id string) (db.DirectoryGroup, error) {
	row, err := q.DirectoryGroupGet(ctx, db.DirectoryGroupGetParams{TenantID: tenantID, ID: parseID(id)})
	if errors.Is(err, pgx.ErrNoRows) {
		return row, missing("group", id)
	}
	return row, err
}

// Group reads one group.
func (s *Service) Group(ctx context.Context, tenantID int64, id string, withMembers bool) (Group, error) {
	row, err := groupByID(ctx, s.queries, tenantID, id)
	if err != nil {
		return Group{}, err
	}
	groups, err := s.groupsOf(ctx, withMembers, row)
	return groups[0], err
}

// Groups lists only those that the directory has sent.
func (s *Service) Groups(
	ctx context.Context, tenantID int64, query Query, withMembers bool,
) (page Page[Group], err error) {
	rows, err := search[db.DirectoryGroup](ctx, s.config.Pool, "directory_groups", tenantID, query)
	if err != nil {
		return page, err
	}
	page.Total = rows.Total
	page.Items, err = s.groupsOf(ctx, withMembers, rows.Items...)
	return page, err
}

func (s *Service) groupsOf(ctx context.Context, withMembers bool, rows ...db.DirectoryGroup) ([]Group, error) {
	groups := make([]Group, len(rows))
	byID := make(map[uuid.UUID]*Group, len(rows))
	for i, row := range rows {
		groups[i] = Group{
			ID: row.ID, Team: row.Team, DisplayName: row.DisplayName, ExternalID: row.ExternalID,
			Created: row.CreatedAt, Modified: row.UpdatedAt,
		}
		byID[row.ID] = &groups[i]
	}
	if !withMembers {
		return groups, nil
	}

	ids := lists.Map(groups, func(group Group) uuid.UUID { return group.ID })
	members, membersErr := s.queries.DirectoryMembersOf(ctx, db.DirectoryMembersOfParams{
		GroupIds: ids, Size: MaxMembersRead + 1,
	})
	if len(members) > MaxMembersRead {
		return groups, errs.New(errs.InvalidRequest,
			"An answer may have %d members. Ask for fewer groups, or with excludedAttributes=members.", MaxMembersRead)
	}
	for _, member := range members {
		byID[member.GroupID].Users = append(byID[member.GroupID].Users, member.UserID)
	}
	subgroups, err := s.queries.DirectorySubgroupsOf(ctx, ids)
	for _, member := range subgroups {
		byID[member.GroupID].Subgroups = append(byID[member.GroupID].Subgroups, member.SubgroupID)
	}
	return groups, errs.First(membersErr, err)
}

// AddGroup takes over the team with the group's name, or makes one, and returns the group's id.
// It fails with Conflict if another group has the name.
func (s *Service) AddGroup(ctx context.Context, tenant domain.Tenant, change GroupChange) (string, error) {
	group := db.DirectoryGroup{
		ID: uuid.New(), DisplayName: ptr.Value(change.DisplayName), ExternalID: ptr.Value(change.ExternalID),
	}
	return group.ID.String(), s.editGroup(ctx, tenant, func(e *edit) (err error) {
		if err := e.checkGroup(ctx, group); err != nil {
			return err
		}
		if group.Team, group.MadeTeam, err = e.AdoptTeam(ctx, group.DisplayName); err != nil {
			return err
		}
		if err := e.saveGroup(ctx, group); err != nil {
			return err
		}

		after := auditedOf(group)
		if after.MembersAdded, _, err = e.changeMembers(ctx, group, change); err != nil {
			return err
		}
		return e.record(ctx, KindGroup, "added", audit.Change{Name: group.Team, After: after})
	})
}

// ChangeGroup does work in proportion to the members that the change names, unless it replaces them all.
func (s *Service) ChangeGroup(ctx context.Context, tenant domain.Tenant, id string, change GroupChange) error {
	return s.editGroup(ctx, tenant, func(e *edit) error {
		group, err := groupByID(ctx, e.q, e.tenantID, id)
		if err != nil {
			return err
		}
		before := auditedOf(group)
		group.DisplayName = ptr.ValueOr(change.DisplayName, group.DisplayName)
		group.ExternalID = ptr.ValueOr(change.ExternalID, group.ExternalID)
		if err := e.checkGroup(ctx, group); err != nil {
			return err
		}
		if group.DisplayName != before.DisplayName {
			if err := e.RenameTeam(ctx, group.Team, group.DisplayName); err != nil {
				return err
			}
		}

		after := auditedOf(group)
		after.MembersAdded, after.MembersRemoved, err = e.changeMembers(ctx, group, change)
		if err != nil || after == before {
			return err
		}
		if err := e.saveGroup(ctx, group); err != nil {
			return err
		}
		return e.record(ctx, KindGroup, "changed", audit.Change{Name: group.Team, Before: before, After: after})
	})
}

// DeleteGroup takes its members out of its team. The team goes too only if it was made for the group and is idle,
// so a budget is never lost with a group.
func (s *Service) DeleteGroup(ctx context.Context, tenant domain.Tenant, id string) error {
	return s.editGroup(ctx, tenant, func(e *edit) error {
		group, err := groupByID(ctx, e.q, e.tenantID, id)
		if err != nil {
			return err
		}
		if _, _, err := e.changeMembers(ctx, group, GroupChange{ReplacesMembers: true}); err != nil {
			return err
		}
		err = e.q.DirectoryGroupDelete(ctx, db.DirectoryGroupDeleteParams{TenantID: e.tenantID, ID: group.ID})
		if err != nil {
			return err
		}

		err = e.record(ctx, KindGroup, "deleted", audit.Change{Name: group.Team, Before: auditedOf(group)})
		if err != nil || !group.MadeTeam {
			return err
		}
		return e.DropIdleTeam(ctx, group.Team)
	})
}

func (e *edit) checkGroup(ctx context.Context, group db.DirectoryGroup) error {
	if strings.TrimSpace(group.DisplayName) == "" {
		return errs.Invalid("displayName", "is required")
	}
	if err := errs.First(
		errs.CheckText("displayName", group.DisplayName, MaxTextBytes),
		errs.CheckText("externalId", group.ExternalID, MaxTextBytes),
	); err != nil {
		return err
	}

	same, err := e.q.DirectoryGroupsWithTerm(ctx, db.DirectoryGroupsWithTermParams{
		TenantID: e.tenantID, Term: Match{ByDisplayName, group.DisplayName}.term(),
	})
	if len(same) > 0 && same[0] != group.ID {
		return errs.Taken("displayName", "is already used by the group with the id %s", same[0])
	}
	return err
}

func (e *edit) saveGroup(ctx context.Context, group db.DirectoryGroup) error {
	matches := []Match{{ByID, group.ID.String()}, {ByDisplayName, group.DisplayName}, {ByExternalID, group.ExternalID}}
	return e.q.DirectoryGroupUpsert(ctx, db.DirectoryGroupUpsertParams{
		ID: group.ID, TenantID: e.tenantID, Team: group.Team, DisplayName: group.DisplayName,
		ExternalID: group.ExternalID, MadeTeam: group.MadeTeam, Terms: termsOf(matches), Now: e.now,
	})
}
