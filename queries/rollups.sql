-- name: RollupsExtent :one
-- The first and last moments that a tenant has entries or rollups for; the epoch twice when it has none.
SELECT coalesce(min(moment), 'epoch')::timestamptz AS first, coalesce(max(moment), 'epoch')::timestamptz AS last FROM (
    SELECT min(at) AS moment FROM entries WHERE entries.tenant_id = @tenant_id
    UNION ALL SELECT max(at) FROM entries WHERE entries.tenant_id = @tenant_id
    UNION ALL SELECT (SELECT min(start) FROM rollups WHERE rollups.tenant_id = @tenant_id AND level = l) FROM generate_series(1, 4) AS l
    UNION ALL SELECT (SELECT max(start) FROM rollups WHERE rollups.tenant_id = @tenant_id AND level = l) FROM generate_series(1, 4) AS l
) AS moments;

-- name: RollupsZone :one
SELECT time_zone FROM tenants WHERE id = $1;

-- name: RollupsDropDays :exec
-- Marking the head turns away bookings whose days were worked out in the old zone.
WITH marked AS (UPDATE heads SET zone_version = policy_version WHERE heads.tenant_id = $1)
DELETE FROM rollups WHERE rollups.tenant_id = $1 AND level = 2;

-- name: RollupsBuildDays :exec
INSERT INTO rollups (
    tenant_id, level, start, user_name, key_name, team, model, provider, tier, unit, requests, input_tokens,
    cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens, quantity, cost, estimated_cost, cache_savings)
SELECT q.tenant_id, 2, (@midnights::timestamptz[])[width_bucket(q.start, @midnights::timestamptz[])], '', '',
    q.team, q.model, q.provider, q.tier, q.unit, sum(q.requests), sum(q.input_tokens), sum(q.cache_read_tokens),
    sum(q.cache_write_tokens), sum(q.cache_write_1h_tokens), sum(q.output_tokens), sum(q.quantity), sum(q.cost), sum(q.estimated_cost),
    sum(q.cache_savings)
FROM rollups AS q WHERE q.tenant_id = @tenant_id AND q.level = 1
GROUP BY q.tenant_id, 3, q.team, q.model, q.provider, q.tier, q.unit;

-- name: RollupsCompare :many
-- Entries minus rollups, for one level over the periods that begin at starts. One statement sees one
-- moment, so traffic cannot make a difference. With repair, the difference is added to the rollups.
WITH e AS NOT MATERIALIZED (
    SELECT (@starts::timestamptz[])[width_bucket(at, @starts::timestamptz[])] AS start,
        CASE WHEN @level::smallint >= 3 THEN user_name ELSE '' END AS user_name,
        CASE WHEN @level::smallint >= 3 THEN key_name ELSE '' END AS key_name,
        team, model, provider, tier, units, requests, input_tokens, cache_read_tokens, cache_write_tokens,
        cache_write_1h_tokens, output_tokens, cost, estimated_cost, cache_savings
    FROM entries WHERE entries.tenant_id = @tenant_id AND at >= @since::timestamptz AND at < @until::timestamptz
), both_sides AS (
    SELECT e.start, e.user_name, e.key_name, e.team, e.model, e.provider, e.tier, '' AS unit, e.requests, e.input_tokens,
        e.cache_read_tokens, e.cache_write_tokens, e.cache_write_1h_tokens, e.output_tokens, 0::bigint AS quantity, e.cost, e.estimated_cost,
        e.cache_savings
    FROM e
    UNION ALL
    SELECT e.start, e.user_name, e.key_name, e.team, e.model, e.provider, e.tier, u.key, 0, 0, 0, 0, 0, 0, u.value::bigint, 0, 0, 0
    FROM e, jsonb_each_text(e.units) AS u WHERE e.units IS NOT NULL
    UNION ALL
    SELECT x.start, x.user_name, x.key_name, x.team, x.model, x.provider, x.tier, x.unit, -x.requests, -x.input_tokens,
        -x.cache_read_tokens, -x.cache_write_tokens, -x.cache_write_1h_tokens, -x.output_tokens, -x.quantity, -x.cost, -x.estimated_cost,
        -x.cache_savings
    FROM rollups AS x
    WHERE x.tenant_id = @tenant_id AND x.level = @level::smallint AND x.start >= @since::timestamptz AND x.start < @until::timestamptz
), sums AS (
    SELECT b.start, b.user_name, b.key_name, b.team, b.model, b.provider, b.tier, b.unit, sum(b.requests) AS requests,
        sum(b.input_tokens) AS input_tokens, sum(b.cache_read_tokens) AS cache_read_tokens, sum(b.cache_write_tokens) AS cache_write_tokens,
        sum(b.cache_write_1h_tokens) AS cache_write_1h_tokens, sum(b.output_tokens) AS output_tokens, sum(b.quantity) AS quantity,
        sum(b.cost) AS cost, sum(b.estimated_cost) AS estimated_cost, sum(b.cache_savings) AS cache_savings
    FROM both_sides AS b GROUP BY b.start, b.user_name, b.key_name, b.team, b.model, b.provider, b.tier, b.unit
), missing AS (
    SELECT * FROM sums WHERE (sums.requests, sums.input_tokens, sums.cache_read_tokens, sums.cache_write_tokens, sums.cache_write_1h_tokens,
        sums.output_tokens, sums.quantity, sums.cost, sums.estimated_cost, sums.cache_savings) <> (0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
), repaired AS (
    INSERT INTO rollups AS r (
        tenant_id, level, start, user_name, key_name, team, model, provider, tier, unit, requests, input_tokens,
        cache_read_tokens, cache_write_tokens, cache_write_1h_tokens, output_tokens, quantity, cost, estimated_cost, cache_savings)
    SELECT @tenant_id, @level::smallint, missing.* FROM missing WHERE @repair::boolean
    ON CONFLICT (tenant_id, level, start, user_name, key_name, team, model, provider, tier, unit) DO UPDATE SET
        requests = r.requests + excluded.requests, input_tokens = r.input_tokens + excluded.input_tokens,
        cache_read_tokens = r.cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = r.cache_write_tokens + excluded.cache_write_tokens,
        cache_write_1h_tokens = r.cache_write_1h_tokens + excluded.cache_write_1h_tokens,
        output_tokens = r.output_tokens + excluded.output_tokens, quantity = r.quantity + excluded.quantity,
        cost = r.cost + excluded.cost, estimated_cost = r.estimated_cost + excluded.estimated_cost,
        cache_savings = r.cache_savings + excluded.cache_savings
)
SELECT m.start::timestamptz AS start, m.team::text AS team, m.user_name::text AS user_name, m.model::text AS model, m.unit::text AS unit,
    m.requests::text AS requests, m.quantity::text AS quantity, trim_scale(m.cost * 0.000000001)::text AS cost,
    (m.input_tokens + m.cache_read_tokens + m.cache_write_tokens + m.cache_write_1h_tokens + m.output_tokens)::text AS tokens,
    count(*) OVER () AS differences
FROM missing AS m ORDER BY m.start LIMIT @most::bigint;

-- name: RollupsCompareLate :one
-- As RollupsCompare, for late_costs. It answers how many rows differ.
WITH missing AS (
    SELECT b.start, b.booked, b.team, sum(b.cost) AS cost FROM (
        SELECT date_bin('15 minutes', at, 'epoch') AS start, date_bin('15 minutes', booked_at, 'epoch') AS booked, entries.team, entries.cost
        FROM entries
        WHERE entries.tenant_id = @tenant_id AND at >= @since::timestamptz AND at < @until::timestamptz AND at < date_bin('15 minutes', booked_at, 'epoch')
        UNION ALL
        SELECT x.start, x.booked, x.team, -x.cost FROM late_costs AS x
        WHERE x.tenant_id = @tenant_id AND x.start >= @since::timestamptz AND x.start < @until::timestamptz
    ) AS b GROUP BY b.start, b.booked, b.team HAVING sum(b.cost) <> 0
), repaired AS (
    INSERT INTO late_costs AS l (tenant_id, start, booked, team, cost) SELECT @tenant_id, missing.* FROM missing WHERE @repair::boolean
    ON CONFLICT (tenant_id, start, booked, team) DO UPDATE SET cost = l.cost + excluded.cost
)
SELECT count(*) FROM missing;
