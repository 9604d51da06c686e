-- name: ChannelList :many
SELECT * FROM channels WHERE tenant_id = @tenant_id AND name >= @first::text ORDER BY name LIMIT @size;

-- name: ChannelUpsert :exec
INSERT INTO channels (tenant_id, name, type, recipients, url, shown_url, secret, hint, old_secret, old_secret_ends, disabled)
VALUES (@tenant_id, @name, @type, @recipients, @url, @shown_url, @secret, @hint, @old_secret, @old_secret_ends, @disabled)
ON CONFLICT (tenant_id, name) DO UPDATE SET
    type = excluded.type, recipients = excluded.recipients, url = excluded.url, shown_url = excluded.shown_url, secret = excluded.secret,
    hint = excluded.hint, old_secret = excluded.old_secret, old_secret_ends = excluded.old_secret_ends, disabled = excluded.disabled;

-- name: ChannelDelete :exec
DELETE FROM channels WHERE tenant_id = @tenant_id AND name = @name;

-- name: ChannelDependents :many
SELECT ('the limit ' || to_json(name)::text)::text FROM limits
WHERE tenant_id = @tenant_id::bigint AND channels IS NOT NULL AND @name::text = ANY(channels) ORDER BY name LIMIT @size;
