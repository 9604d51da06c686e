-- name: PasswordResetUpsert :exec
INSERT INTO password_resets (account_id, token_hash, made_by, expires_at) VALUES (@account_id, @token_hash, @made_by, @expires_at)
ON CONFLICT (account_id) DO UPDATE SET token_hash = excluded.token_hash, made_by = excluded.made_by, expires_at = excluded.expires_at;

-- name: PasswordResetAccount :one
SELECT sqlc.embed(accounts), coalesce(tenants.name, '')::text AS tenant
FROM password_resets JOIN accounts ON accounts.id = password_resets.account_id LEFT JOIN tenants ON tenants.id = accounts.tenant_id
WHERE token_hash = @token_hash AND expires_at > @now;

-- name: PasswordResetDelete :exec
DELETE FROM password_resets WHERE account_id = @account_id;

-- name: PasswordResetsDeleteMadeBy :exec
DELETE FROM password_resets WHERE made_by = @made_by;
