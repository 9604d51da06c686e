-- name: StoredItemsFind :many
SELECT * FROM stored_items WHERE id = ANY(@ids::text[]);

-- name: StoredItemsClaim :exec
-- The first tenant keeps an item.
INSERT INTO stored_items AS s (
    id, tenant_id, provider, credential, tokens, expires_at, kind, user_name, team, created_at, protocol, purpose,
    description, text_tokens, media_tokens
)
SELECT DISTINCT ON (id) id, tenant_id, provider, credential, tokens, nullif(expires_at, '0001-01-01 00:00:00Z'),
    kind, user_name, team, nullif(created_at, '0001-01-01 00:00:00Z'), protocol, purpose, description, text_tokens,
    media_tokens
FROM (
    SELECT unnest(@ids::text[]) AS id, unnest(@tenant_ids::bigint[]) AS tenant_id,
        unnest(@providers::text[]) AS provider, unnest(@credentials::text[]) AS credential,
        unnest(@tokens::bigint[]) AS tokens, unnest(@expiries::timestamptz[]) AS expires_at,
        unnest(@kinds::text[]) AS kind, unnest(@users::text[]) AS user_name, unnest(@teams::text[]) AS team,
        unnest(@creations::timestamptz[]) AS created_at, unnest(@protocols::text[]) AS protocol,
        unnest(@purposes::text[]) AS purpose, unnest(@descriptions::bytea[]) AS description,
        unnest(@text_tokens::bigint[]) AS text_tokens, unnest(@media_tokens::bigint[]) AS media_tokens
) AS given ORDER BY id, tokens DESC
ON CONFLICT (id) DO UPDATE SET tokens = excluded.tokens WHERE s.tenant_id = excluded.tenant_id AND s.tokens < excluded.tokens;

-- name: StoredItemsPrune :execrows
DELETE FROM stored_items WHERE id IN (SELECT old.id FROM stored_items AS old WHERE old.expires_at < @now::timestamptz LIMIT @most);

-- name: StoredItemsOlder :many
SELECT * FROM stored_items
WHERE tenant_id = @tenant_id AND kind = @kind AND kind IN ('file', 'batch') AND protocol = @protocol
    AND (created_at, id) < (@from_time::timestamptz, @from_id::text)
    AND @user_name::text IN ('', user_name) AND @team::text IN ('', team) AND @purpose::text IN ('', purpose)
    AND NOT deleted AND (expires_at IS NULL OR expires_at > @now::timestamptz)
ORDER BY created_at DESC, id DESC LIMIT @most;

-- name: StoredItemsNewer :many
SELECT * FROM stored_items
WHERE tenant_id = @tenant_id AND kind = @kind AND kind IN ('file', 'batch') AND protocol = @protocol
    AND (created_at, id) > (@from_time::timestamptz, @from_id::text)
    AND @user_name::text IN ('', user_name) AND @team::text IN ('', team) AND @purpose::text IN ('', purpose)
    AND NOT deleted AND (expires_at IS NULL OR expires_at > @now::timestamptz)
ORDER BY created_at, id LIMIT @most;

-- name: StoredItemsDescribe :exec
UPDATE stored_items SET description = @description, purpose = @purpose,
    expires_at = nullif(@expires_at::timestamptz, '0001-01-01 00:00:00Z')
WHERE id = @id AND tenant_id = @tenant_id AND NOT deleted;

-- name: StoredItemsForget :exec
UPDATE stored_items SET deleted = true, description = NULL, expires_at = @expires_at::timestamptz
WHERE id = @id AND tenant_id = @tenant_id;

-- name: StoredItemsLatestFileCredential :one
-- The files of batches and the output of calls are wherever those went, so they do not count.
SELECT credential FROM stored_items
WHERE tenant_id = @tenant_id AND kind = 'file' AND provider = @provider AND NOT deleted
    AND purpose NOT LIKE 'batch%' AND purpose <> 'output'
ORDER BY created_at DESC LIMIT 1;
