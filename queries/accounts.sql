-- name: AccountsLock :exec
SELECT pg_advisory_xact_lock(hashtext('weir.accounts'));

-- name: AccountByEmail :one
SELECT sqlc.embed(accounts), coalesce(tenants.name, '')::text AS tenant
FROM accounts LEFT JOIN tenants ON tenants.id = accounts.tenant_id
WHERE email = @email;

-- name: AccountOperatorCount :one
SELECT count(*) FROM accounts WHERE tenant_id IS NULL;

-- name: AccountHome :one
SELECT id, EXISTS (SELECT FROM teams WHERE teams.tenant_id = tenants.id AND teams.name = @team::text) AS has_team
FROM tenants WHERE tenants.name = @tenant::text;

-- name: AccountUpsert :one
INSERT INTO accounts (email, password_hash, role, tenant_id, team)
VALUES (@email, @password_hash, @role, @tenant_id, @team)
ON CONFLICT (email) DO UPDATE
SET password_hash = excluded.password_hash, role = excluded.role, tenant_id = excluded.tenant_id, team = excluded.team
RETURNING *;
