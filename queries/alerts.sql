-- Tenant 0 is the operator.

-- name: AlertKeysKnown :many
SELECT key FROM alerts WHERE key = ANY(@keys::bytea[]);

-- name: AlertInsert :one
INSERT INTO alerts (key, tenant_id, type, at, personal, data, message, forget_at)
VALUES (@key, nullif(@tenant_id::bigint, 0), @type, @at, @personal, @data, @message, @forget_at)
ON CONFLICT (key) DO NOTHING RETURNING id;

-- name: AlertList :many
SELECT sqlc.embed(alerts), d.delivered, d.pending, d.failed FROM unnest(@personal::boolean[]) AS wanted (personal), LATERAL (
    SELECT a.id FROM alerts a
    WHERE coalesce(a.tenant_id, 0) = @tenant_id::bigint AND a.personal = wanted.personal AND (@id::bigint = 0 OR a.id = @id::bigint)
      AND (a.at, a.id) < (@before_at::timestamptz, @before_id::bigint)
    ORDER BY a.at DESC, a.id DESC LIMIT @size
) AS newest JOIN alerts ON alerts.id = newest.id, LATERAL (
    SELECT count(*) FILTER (WHERE status = 'delivered') AS delivered, count(*) FILTER (WHERE status = 'pending') AS pending,
        count(*) FILTER (WHERE status = 'failed') AS failed
    FROM deliveries WHERE alert_id = alerts.id
) AS d
ORDER BY alerts.at DESC, alerts.id DESC LIMIT @size;

-- name: AlertCountUnpriced :one
SELECT count(*) FROM alerts WHERE coalesce(tenant_id, 0) = 0 AND NOT personal AND at >= @since AND data ->> 'tenant' = @tenant::text;

-- name: AlertsPrune :execrows
WITH marks AS (
    DELETE FROM alert_marks WHERE (tenant_id, limit_name, subject, meter, period_end, threshold) IN (
        SELECT m.tenant_id, m.limit_name, m.subject, m.meter, m.period_end, m.threshold
        FROM alert_marks AS m WHERE m.forget_at < @now::timestamptz LIMIT @most)
)
DELETE FROM alerts WHERE id IN (SELECT old.id FROM alerts AS old WHERE old.forget_at < @now::timestamptz LIMIT @most);

-- name: AlertUserEmails :many
SELECT name, email FROM users WHERE tenant_id = @tenant_id AND name = ANY(@names::text[]) AND email <> '' AND NOT disabled;

-- name: AlertCursorsBehind :many
SELECT h.tenant_id, h.last_entry, h.policy_version,
    coalesce(c.last_entry, 0)::bigint AS checked_entry, coalesce(c.policy_version, 0)::bigint AS checked_version
FROM heads AS h JOIN tenants AS t ON t.id = h.tenant_id LEFT JOIN alert_cursors AS c ON c.tenant_id = h.tenant_id
WHERE h.last_entry > coalesce(c.last_entry, 0) OR h.policy_version > coalesce(c.policy_version, 0);

-- name: AlertCursorsAdvance :exec
INSERT INTO alert_cursors AS c (tenant_id, last_entry, policy_version)
SELECT unnest(@tenant_ids::bigint[]), unnest(@last_entries::bigint[]), unnest(@policy_versions::bigint[])
ON CONFLICT (tenant_id) DO UPDATE SET
    last_entry = greatest(c.last_entry, excluded.last_entry), policy_version = greatest(c.policy_version, excluded.policy_version);

-- name: AlertCallers :many
-- Who made the calls of a stretch of each tenant's ledger. Every calendar period is made of whole minutes.
SELECT s.tenant_id::bigint AS tenant_id, e.team, e.user_name, e.key_name, e.tier, e.run, e.tags, e.model, e.minute::timestamptz AS minute,
    e.corrected::boolean AS corrected FROM (
    SELECT unnest(@tenant_ids::bigint[]) AS tenant_id, unnest(@afters::bigint[]) AS after, unnest(@throughs::bigint[]) AS through
) AS s, LATERAL (
    SELECT DISTINCT team, user_name, key_name, tier, run, tags, model, date_bin('1 minute', at, 'epoch') AS minute,
        kind IN ('refund', 'correction') AS corrected
    FROM entries WHERE entries.tenant_id = s.tenant_id AND seq > s.after AND seq <= s.through AND (requests > 0 OR step > 0)
) AS e;

-- name: AlertEditedSubjects :many
-- Whose counters the edits between two versions may have put past a threshold. A limit for each user or key
-- is left to their next calls, and a user who has never called has nothing to count.
WITH changed AS (
    SELECT s.tenant_id, c.kind, c.name FROM (
        SELECT unnest(@tenant_ids::bigint[]) AS tenant_id, unnest(@afters::bigint[]) AS after, unnest(@throughs::bigint[]) AS through
    ) AS s, LATERAL (
        SELECT p.kind, p.name FROM policy_changes AS p
        WHERE p.tenant_id = s.tenant_id AND p.version > s.after AND p.version <= s.through AND p.kind IN ('limit', 'tenant') OFFSET 0
    ) AS c
), edited AS (
    SELECT c.tenant_id, l.scope_kind, l.subject FROM changed AS c, LATERAL (
        SELECT x.scope_kind, x.subject FROM limits AS x
        WHERE x.tenant_id = c.tenant_id AND x.name = c.name AND cardinality(x.alert_at) > 0 OFFSET 0
    ) AS l WHERE c.kind = 'limit'
    UNION SELECT changed.tenant_id, 'tenant', '' FROM changed WHERE changed.kind = 'tenant'
)
SELECT e.tenant_id::bigint AS tenant_id, e.scope_kind::text AS kind, e.subject::text AS name FROM edited AS e
WHERE e.scope_kind = 'tenant' OR e.subject <> '' AND (e.scope_kind <> 'user' OR (
    SELECT true FROM rollups AS r WHERE r.tenant_id = e.tenant_id AND r.user_name = e.subject AND r.level >= 3 LIMIT 1))
UNION
SELECT t.tenant_id, 'team', t.name FROM edited JOIN teams AS t ON t.tenant_id = edited.tenant_id
WHERE edited.scope_kind = 'team' AND edited.subject = '';

-- name: AlertTenantsSpending :many
SELECT h.tenant_id, h.last_entry, h.policy_version FROM tenants AS t JOIN heads AS h ON h.tenant_id = t.id
WHERE NOT 'forecast' = ANY(t.muted_alerts) AND (SELECT true FROM rollups AS r WHERE r.tenant_id = t.id AND r.level = 1 AND r.start >= @since LIMIT 1);

-- name: AlertRecentCallers :many
-- Every team that has spent lately, and those users, keys and tags that a limit names.
WITH named AS MATERIALIZED (
    SELECT l.scope_kind, l.subject FROM limits l
    WHERE l.tenant_id = @tenant_id::bigint AND l.subject <> '' AND l.meter = 'cost' AND l.window_kind = 'calendar'
)
SELECT r.team, r.model, ''::text AS tags,
    (CASE WHEN r.user_name IN (SELECT subject FROM named WHERE scope_kind = 'user') THEN r.user_name ELSE '' END)::text AS user_name,
    (CASE WHEN r.key_name IN (SELECT subject FROM named WHERE scope_kind = 'key') THEN r.key_name ELSE '' END)::text AS key_name
FROM rollups r WHERE r.tenant_id = @tenant_id::bigint AND r.level = 3 AND r.start >= @since AND r.cost > 0
UNION
SELECT '', q.model, q.tags, '', '' FROM tag_quarters q
WHERE q.tenant_id = @tenant_id::bigint AND q.start >= @since AND q.cost > 0
  AND tag_pairs(q.tags) && ARRAY(SELECT substr(scope_kind, 5) || '=' || subject FROM named WHERE scope_kind LIKE 'tag.%');

-- name: AlertHourSpend :many
SELECT t.id AS tenant_id, r.team::text AS team, r.cost::bigint AS cost FROM tenants AS t, LATERAL (
    SELECT team_of(team) AS team, least(sum(cost), 4e18) AS cost FROM rollups WHERE tenant_id = t.id AND level = 1 AND start >= @since AND start <= @now
    GROUP BY 1 HAVING sum(cost) >= @least::bigint
) AS r
WHERE NOT 'spike' = ANY(t.muted_alerts);

-- name: AlertNormalHours :many
-- For each team, the costliest hour of a day, on the day that costs more than four in five of its days with spend.
WITH hours AS (
    SELECT team_of(team) AS team, date_bin('1 hour', start, 'epoch') AS hour, sum(cost) AS cost FROM rollups
    WHERE tenant_id = @tenant_id AND level = 1 AND start >= @since AND start < @until GROUP BY 1, 2
), days AS (
    SELECT team, max(cost) AS peak FROM hours GROUP BY team, date_bin('24 hours', hour, @since) HAVING max(cost) > 0
)
SELECT team::text AS team, least(percentile_disc(0.8) WITHIN GROUP (ORDER BY peak), 1e18)::bigint AS normal FROM days GROUP BY team HAVING count(*) >= @least_days::bigint;

-- name: AlertSummaryTenants :many
-- One with no calls since a time has nothing to be told.
SELECT * FROM tenants
WHERE weekly_summary AND (SELECT true FROM rollups AS r WHERE r.tenant_id = tenants.id AND r.level = 1 AND r.start >= @since LIMIT 1);

-- name: AlertsAnnounced :one
-- How many alerts of one threshold of a limit have gone to people in a stretch of time.
SELECT count(*) FROM alerts
WHERE coalesce(tenant_id, 0) = @tenant_id::bigint AND NOT personal AND at >= @since AND at < @until
  AND data ->> 'limit' = @limit_name::text AND data -> 'threshold' = to_jsonb(@threshold::integer);

-- name: AlertTeamAdmins :many
-- The admins of each team, and of the teams above it.
SELECT about.team::text AS team, a.email
FROM unnest(@teams::text[]) AS about (team), accounts AS a
WHERE a.tenant_id = @tenant_id::bigint AND a.role = 'team_admin' AND a.team IN (
    SELECT line.name FROM team_and_parents(@tenant_id::bigint, about.team) AS line (name, default_tier, height))
ORDER BY a.email;
