-- name: DirectoryUserGet :one
SELECT * FROM directory_users WHERE tenant_id = @tenant_id AND id = @id;

-- name: DirectoryUsersNamed :many
SELECT * FROM directory_users WHERE tenant_id = @tenant_id AND user_name = ANY(@names::text[]);

-- name: DirectoryUsersWithIDs :many
SELECT id, user_name FROM directory_users WHERE tenant_id = @tenant_id AND id = ANY(@ids::uuid[]);

-- name: DirectoryUserCount :one
-- Positions have no gaps.
SELECT coalesce(max(position), 0)::bigint FROM directory_users WHERE tenant_id = @tenant_id;

-- name: DirectoryUserPage :many
SELECT * FROM directory_users
WHERE tenant_id = @tenant_id AND position > @after AND position <= @through ORDER BY position;

-- name: DirectoryUsersWithTerm :many
SELECT id FROM directory_users WHERE tenant_id = @tenant_id AND terms @> ARRAY[@term::text];

-- name: DirectoryUserUpsert :exec
INSERT INTO directory_users (id, tenant_id, user_name, profile, active, terms, created_at, updated_at)
VALUES (@id, @tenant_id, @user_name, @profile, @active, @terms, @now, @now)
ON CONFLICT (id) DO UPDATE SET
    profile = excluded.profile, active = excluded.active, terms = excluded.terms, updated_at = excluded.updated_at;

-- name: DirectoryUserDelete :exec
DELETE FROM directory_users WHERE tenant_id = @tenant_id AND id = @id;

-- name: DirectoryAddressGive :exec
INSERT INTO directory_addresses (tenant_id, address, user_id) VALUES (@tenant_id, folded(@address::text), @user_id)
ON CONFLICT (tenant_id, address) DO UPDATE SET user_id = excluded.user_id;

-- name: DirectoryAddressesOf :many
SELECT a.address FROM directory_users d JOIN directory_addresses a ON a.user_id = d.id
WHERE d.tenant_id = @tenant_id AND d.user_name = @user_name ORDER BY a.address;

-- name: DirectoryAddressIsKnown :one
-- Whether a member has the address, or calls have counted under it.
SELECT (EXISTS (SELECT FROM accounts a WHERE a.tenant_id = @tenant_id::bigint AND a.email = @address::text)
    OR EXISTS (SELECT FROM rollups r WHERE r.tenant_id = @tenant_id::bigint AND r.level >= 3 AND r.user_name = @address::text))::boolean;

-- name: DirectoryMarkDisabled :exec
UPDATE users SET disabled_by_directory = true WHERE tenant_id = @tenant_id AND name = ANY(@names::text[]) AND disabled;

-- name: DirectoryOwnedUsers :many
-- The users of whom the directory decides anything.
SELECT u.name, u.disabled_by_directory, (d.id IS NOT NULL)::boolean AS is_linked,
    EXISTS (SELECT FROM directory_members m WHERE m.user_id = d.id) AS is_in_group
FROM users u LEFT JOIN directory_users d ON d.tenant_id = u.tenant_id AND d.user_name = u.name
WHERE u.tenant_id = @tenant_id AND (d.id IS NOT NULL OR u.disabled_by_directory);

-- name: DirectoryPlacesUser :one
SELECT EXISTS (
    SELECT FROM directory_users d JOIN directory_members m ON m.user_id = d.id
    WHERE d.tenant_id = @tenant_id AND d.user_name = @user_name);

-- name: DirectoryKeyNames :many
SELECT name FROM keys WHERE tenant_id = @tenant_id AND 'scim' = ANY(access) ORDER BY name;

-- name: DirectorySummary :one
SELECT count(*) AS users, count(*) FILTER (WHERE NOT d.active) AS inactive_users,
    (SELECT count(*) FROM directory_groups g WHERE g.tenant_id = @tenant_id) AS groups
FROM directory_users d WHERE d.tenant_id = @tenant_id;

-- name: DirectoryUsersFrom :many
SELECT * FROM directory_users WHERE tenant_id = @tenant_id AND user_name >= @first::text ORDER BY user_name LIMIT @size;
