-- name: SessionInsert :execrows
-- Inserts nothing if the password has changed since it was checked.
WITH owner AS (
    UPDATE accounts SET signed_in_at = sqlc.arg(now)::timestamptz WHERE id = @account_id AND password_hash = @password_hash RETURNING id)
INSERT INTO sessions (token_hash, account_id, expires_at, ends_at, used_at, browser, address)
SELECT @token_hash::bytea, id, @expires_at::timestamptz, @ends_at::timestamptz, sqlc.arg(now)::timestamptz, @browser::text, @address::text
FROM owner;

-- name: SessionsOfAccount :many
SELECT sessions.* FROM sessions JOIN accounts ON accounts.id = sessions.account_id
WHERE accounts.email = @email AND sessions.expires_at > @now ORDER BY sessions.used_at DESC;

-- name: SessionAccount :one
SELECT sqlc.embed(accounts), coalesce(tenants.name, '')::text AS tenant, sessions.used_at, sessions.ends_at
FROM sessions JOIN accounts ON accounts.id = sessions.account_id LEFT JOIN tenants ON tenants.id = accounts.tenant_id
WHERE token_hash = @token_hash AND sessions.expires_at > @now;

-- name: SessionExtend :exec
UPDATE sessions SET expires_at = @expires_at, used_at = @used_at WHERE token_hash = @token_hash;

-- name: SessionDelete :exec
DELETE FROM sessions WHERE token_hash = @token_hash;

-- name: SessionsDeleteOfAccount :exec
-- Spares the given number of the most recently used.
DELETE FROM sessions WHERE token_hash IN (
    SELECT own.token_hash FROM sessions own WHERE own.account_id = @account_id ORDER BY own.used_at DESC OFFSET @spare);

-- name: SessionsPrune :exec
DELETE FROM sessions WHERE token_hash IN (
    SELECT old.token_hash FROM sessions old WHERE old.expires_at <= @now LIMIT @most FOR UPDATE SKIP LOCKED);
