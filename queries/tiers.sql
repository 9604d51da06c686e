-- name: TierList :many
SELECT * FROM tiers WHERE tenant_id = @tenant_id AND name >= @first::text ORDER BY name LIMIT @size;

-- name: TierUpsert :exec
INSERT INTO tiers (tenant_id, name, features, models, max_output_tokens, context_overflow, summary_model, uploads)
VALUES (@tenant_id, @name, @features, @models, @max_output_tokens, @context_overflow, @summary_model, @uploads)
ON CONFLICT (tenant_id, name) DO UPDATE SET
    features = excluded.features, models = excluded.models, max_output_tokens = excluded.max_output_tokens,
    context_overflow = excluded.context_overflow, summary_model = excluded.summary_model, uploads = excluded.uploads;

-- name: TierDependents :many
SELECT format('the default_tier of tenant "%s"', t.name)::text FROM tenants t WHERE t.id = @tenant_id::bigint AND t.default_tier = @name::text
UNION ALL
SELECT format('the default_tier of team "%s"', m.name)::text FROM teams m WHERE m.tenant_id = @tenant_id::bigint AND m.default_tier = @name::text
UNION ALL
SELECT format('user "%s"', u.name)::text FROM users u WHERE u.tenant_id = @tenant_id::bigint AND u.tier = @name::text
LIMIT @size;

-- name: TierDelete :exec
DELETE FROM tiers WHERE tenant_id = @tenant_id AND name = @name;

-- name: TierUserCounts :many
-- Of the teams' default tiers, the nearest wins.
SELECT coalesce(u.tier, (
    SELECT line.default_tier COLLATE "C" FROM team_and_parents(t.id, u.team) AS line (name, default_tier, height)
    WHERE line.default_tier IS NOT NULL ORDER BY line.height LIMIT 1
), t.default_tier, '')::text AS tier, sum(u.users)::bigint AS count
FROM (SELECT tier, team, count(*) AS users FROM users WHERE users.tenant_id = @tenant_id AND NOT deleted GROUP BY tier, team) AS u
JOIN tenants t ON t.id = @tenant_id
GROUP BY 1;
