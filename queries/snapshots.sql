-- What a node loads into memory. Where a query takes names, NULL means every row.

-- name: SnapshotChangedHeads :many
-- The first column is the oldest transaction still running. Asking from there next time misses no commit.
-- The outer join answers it even when no head has changed.
SELECT pg_snapshot_xmin(pg_current_snapshot())::text AS next_since, h.tenant_id, h.policy_version, h.last_entry,
    ((SELECT t.id FROM tenants AS t WHERE t.id = h.tenant_id) IS NULL)::boolean AS is_deleted
FROM (SELECT 1) AS one LEFT JOIN heads AS h ON h.changed_by >= (@since::text)::xid8
ORDER BY h.changed_by DESC;

-- name: SnapshotHeads :many
SELECT h.tenant_id, h.policy_version, h.counting_version, h.last_entry,
    EXISTS (SELECT FROM lasting_calls AS c WHERE c.tenant_id = h.tenant_id OFFSET 0) AS has_lasting_calls
FROM heads AS h WHERE h.tenant_id = ANY(@tenant_ids::bigint[]);

-- name: SnapshotTenants :many
-- A tenant is large if it has, or has had, more than so many resources.
SELECT t.id, t.name, t.time_zone, t.month_starts_on, t.default_tier, t.on_expiry, t.disabled, t.calendar_version, t.plan, t.trust_retry_after,
    p.features AS plan_features, coalesce(p.weight, 1)::bigint AS weight, coalesce(p.markup, 0)::integer AS markup,
    h.policy_version, h.counting_version, (SELECT catalog_version FROM installation)::bigint AS catalog_version,
    EXISTS (SELECT FROM policy_changes AS c WHERE c.tenant_id = t.id ORDER BY c.version OFFSET @large::bigint) AS is_large
FROM tenants AS t JOIN heads AS h ON h.tenant_id = t.id LEFT JOIN plans AS p ON p.name = t.plan
WHERE t.id = ANY(@tenant_ids::bigint[]);

-- name: SnapshotChanges :many
SELECT kind, name FROM policy_changes WHERE tenant_id = $1 AND version > $2;

-- name: SnapshotTiers :many
SELECT tenant_id, name, features, models, max_output_tokens, context_overflow, summary_model, uploads FROM tiers
WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotTeams :many
SELECT tenant_id, name, default_tier, disabled, parent, models, tags FROM teams
WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotTags :many
-- A tag that is full comes with the values that it had in that month and the one before. Level 8 has the months.
SELECT t.tenant_id, t.name, t.allowed, t.required, t.full_until, ARRAY(
    SELECT DISTINCT r.value FROM tag_rollups r
    WHERE r.tenant_id = t.tenant_id AND r.tag = t.name AND r.level = 8
      AND r.start >= t.full_until - interval '63 days' AND r.start < t.full_until
)::text[] AS known
FROM tags t WHERE t.tenant_id = ANY(@tenant_ids::bigint[]) ORDER BY t.name;

-- name: SnapshotStoppedRuns :many
SELECT tenant_id, name, team FROM stopped_runs WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotUsers :many
SELECT tenant_id, name, team, tier, month_starts_on, disabled, calendar_version FROM users
WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotKeys :many
SELECT tenant_id, name, secret_hash, team, user_name, access, priority, expires_at, disabled, models, tags, users_within FROM keys
WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotOwnLimits :many
SELECT * FROM limits WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND tier IS NULL AND (@names::text[] IS NULL OR name = ANY(@names::text[])) ORDER BY name;

-- name: SnapshotTierLimits :many
SELECT * FROM limits WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND tier = ANY(@tiers::text[]) ORDER BY position;

-- name: SnapshotPlanLimits :many
SELECT * FROM limits WHERE plan = ANY(@plans::text[]) ORDER BY position;

-- name: SnapshotShapes :many
SELECT tenant_id, id, shape, scope_kind, meter, window_kind, per, models FROM shapes WHERE tenant_id = ANY(@tenant_ids::bigint[]) ORDER BY id;

-- name: SnapshotGrants :many
SELECT tenant_id, name, limit_id, subject, amount, starts_at, expires_at FROM grants
WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotCreditLimits :many
SELECT tenant_id, limit_name, since, counter_id, version FROM credit_limits WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND version > @version;

-- name: SnapshotTopUps :many
SELECT tenant_id, name, limit_name, subject, amount, created_at, expires_at FROM top_ups
WHERE tenant_id = ANY(@tenant_ids::bigint[]) AND (@names::text[] IS NULL OR name = ANY(@names::text[]));

-- name: SnapshotPrices :one
-- A call to an unlisted model has the negated id of the prices that it borrowed.
SELECT prices FROM prices WHERE id = abs(@id::bigint);
