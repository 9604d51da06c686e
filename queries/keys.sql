-- name: KeyList :many
SELECT * FROM keys WHERE tenant_id = @tenant_id AND name >= @first::text ORDER BY name LIMIT @size;

-- name: KeySearch :many
SELECT * FROM keys
WHERE tenant_id = @tenant_id AND name >= @first::text
  AND (@team::text = '' OR team = @team::text OR @team::text = '*' AND team IS NULL)
  AND (@user_name::text = '' OR user_name = @user_name::text)
  AND (strpos(folded(concat_ws(E'\n', name, team, user_name)), folded(@part::text)) > 0 OR hint = @part::text)
  AND (@reach::text[] IS NULL OR name = ANY(ARRAY(
    SELECT s.name FROM subjects_of_teams(@tenant_id::bigint, @reach::text[]) AS s (kind, name) WHERE s.kind = 'key')))
ORDER BY name LIMIT @size;

-- name: KeySetSecret :exec
UPDATE keys SET secret_hash = @secret_hash, hint = @hint, known_to = secret_holders(@tenant_id, @actor::text),
    users_within = @users_within
WHERE tenant_id = @tenant_id AND name = @name;

-- name: KeyBySecretHash :one
SELECT sqlc.embed(k), sqlc.embed(t), coalesce(u.disabled, false)::boolean AS user_disabled
FROM keys k JOIN tenants t ON t.id = k.tenant_id LEFT JOIN users u ON u.tenant_id = k.tenant_id AND u.name = k.user_name
WHERE k.secret_hash = @secret_hash;

-- name: KeyUpsert :exec
-- A key that exists keeps its secret, which the user that it was bound to still knows.
INSERT INTO keys (tenant_id, name, secret_hash, hint, team, user_name, access, priority, expires_at, disabled, created_at, created_by, known_to,
                  models, tags, users_within)
VALUES (@tenant_id, @name, @secret_hash, @hint, @team, @user_name, @access, @priority, @expires_at, @disabled, @created_at,
        @actor::text, secret_holders(@tenant_id, @actor::text), @models, @tags, @users_within)
ON CONFLICT (tenant_id, name) DO UPDATE SET
    team = excluded.team, user_name = excluded.user_name, access = excluded.access, models = excluded.models, tags = excluded.tags,
    priority = excluded.priority, expires_at = excluded.expires_at, disabled = excluded.disabled,
    -- A team's admin who frees a key from its user may know the secret.
    users_within = CASE WHEN keys.user_name IS NOT NULL AND excluded.user_name IS NULL AND excluded.users_within <> ''
                        THEN excluded.users_within ELSE keys.users_within END,
    known_to = CASE WHEN keys.user_name IS NULL OR keys.user_name = excluded.user_name THEN keys.known_to
                    ELSE array_remove(keys.known_to, 'user:' || keys.user_name) || ('user:' || keys.user_name) END;

-- name: KeyDelete :exec
DELETE FROM keys WHERE tenant_id = @tenant_id AND name = @name;

-- name: KeyRecordUse :exec
-- It passes over a key that is being edited, so it never waits and cannot deadlock.
UPDATE keys SET last_used_at = @at::timestamptz WHERE secret_hash IN (
    SELECT free.secret_hash FROM keys AS free WHERE free.secret_hash = ANY(@secret_hashes::bytea[]) FOR NO KEY UPDATE SKIP LOCKED
);
