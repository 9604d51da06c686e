-- name: DirectoryGroupGet :one
SELECT * FROM directory_groups WHERE tenant_id = @tenant_id AND id = @id;

-- name: DirectoryGroupsOfTeams :many
SELECT * FROM directory_groups WHERE tenant_id = @tenant_id AND team = ANY(@teams::text[]);

-- name: DirectoryGroupsWithIDs :many
SELECT * FROM directory_groups WHERE tenant_id = @tenant_id AND id = ANY(@ids::uuid[]) ORDER BY position;

-- name: DirectoryGroupsWithTerm :many
SELECT id FROM directory_groups WHERE tenant_id = @tenant_id AND terms @> ARRAY[@term::text];

-- name: DirectoryGroupUpsert :exec
INSERT INTO directory_groups (id, tenant_id, team, display_name, external_id, made_team, terms, created_at, updated_at)
VALUES (@id, @tenant_id, @team, @display_name, @external_id, @made_team, @terms, @now, @now)
ON CONFLICT (id) DO UPDATE SET
    display_name = excluded.display_name, external_id = excluded.external_id, terms = excluded.terms,
    updated_at = excluded.updated_at;

-- name: DirectoryGroupDelete :exec
DELETE FROM directory_groups WHERE tenant_id = @tenant_id AND id = @id;

-- name: DirectoryMembersOf :many
SELECT group_id, user_id FROM directory_members WHERE group_id = ANY(@group_ids::uuid[]) ORDER BY group_id, user_id LIMIT @size;

-- name: DirectoryMembersAdd :many
INSERT INTO directory_members (group_id, user_id) SELECT @group_id::uuid, unnest(@user_ids::uuid[])
ON CONFLICT DO NOTHING RETURNING user_id;

-- name: DirectoryMembersRemove :many
DELETE FROM directory_members WHERE group_id = @group_id AND user_id = ANY(@user_ids::uuid[]) RETURNING user_id;

-- name: DirectoryGroupsOfUsers :many
-- Each user's groups, in the order in which they joined them.
SELECT m.user_id, g.id, g.team, g.display_name
FROM directory_members m JOIN directory_groups g ON g.id = m.group_id
WHERE m.user_id = ANY(@user_ids::uuid[]) ORDER BY m.position;

-- name: DirectorySubgroupsOf :many
SELECT * FROM directory_subgroups WHERE group_id = ANY(@group_ids::uuid[]) ORDER BY group_id, subgroup_id;

-- name: DirectoryGroupsOver :many
-- The groups that a group is a member of, the oldest first.
SELECT g.* FROM directory_subgroups s JOIN directory_groups g ON g.id = s.group_id
WHERE s.subgroup_id = @subgroup_id ORDER BY g.position;

-- name: DirectorySubgroupUpsert :exec
INSERT INTO directory_subgroups (group_id, subgroup_id, gave_parent) VALUES (@group_id, @subgroup_id, @gave_parent)
ON CONFLICT (group_id, subgroup_id) DO UPDATE SET gave_parent = excluded.gave_parent;

-- name: DirectorySubgroupDelete :exec
DELETE FROM directory_subgroups WHERE group_id = @group_id AND subgroup_id = @subgroup_id;

-- name: DirectoryOwnedTeams :many
-- Each group's team, with the parent that the directory gave it, if it did.
SELECT g.team, coalesce((
    SELECT min(above.team::text) FROM directory_subgroups s JOIN directory_groups above ON above.id = s.group_id
    WHERE s.subgroup_id = g.id AND s.gave_parent), '')::text AS given_parent
FROM directory_groups g WHERE g.tenant_id = @tenant_id;

-- name: DirectoryTeamsWithLimits :many
-- Those of the teams that have a limit of their own, and whether one of those is enforced.
SELECT subject, bool_or(action <> 'observe')::boolean AS is_enforced FROM limits
WHERE tenant_id = @tenant_id::bigint AND tier IS NULL AND scope_kind = 'team' AND subject = ANY(@teams::text[])
GROUP BY subject;

-- name: DirectoryGroupsFrom :many
SELECT g.team, g.display_name, (SELECT count(*) FROM directory_members m WHERE m.group_id = g.id) AS members
FROM directory_groups g WHERE g.tenant_id = @tenant_id AND g.team >= @first::text ORDER BY g.team LIMIT @size;
