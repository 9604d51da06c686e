-- name: RepriceModel :one
SELECT price_id FROM models WHERE name = @name;

-- name: RepriceInsert :one
INSERT INTO reprices (model, since, until, price_id, reason, author, reached, progressed_at)
VALUES (@model, @since, @until, @price_id, @reason, @author, @since, @now) RETURNING *;

-- name: RepriceMarkHead :exec
UPDATE heads SET repriced_until = @until WHERE tenant_id = @tenant_id AND repriced_until < @until;

-- name: RepricesCovering :many
SELECT r.model, r.since, r.until, r.price_id, r.reason, r.author, p.prices FROM reprices r JOIN prices p ON p.id = r.price_id
WHERE r.model = ANY(@models::text[]) AND r.until > @oldest ORDER BY r.price_id DESC, r.id;

-- name: RepriceProgress :exec
UPDATE reprices SET tenant_id = @tenant_id, reached = @reached, tenant_calls = @tenant_calls, tenant_change = @tenant_change,
    progressed_at = @now, finished = @finished
WHERE id = @id AND NOT finished;

-- name: RepricesStalled :many
SELECT * FROM reprices WHERE NOT finished AND progressed_at <= @before ORDER BY id LIMIT 100;

-- name: RepriceSuggestion :one
-- When a model's previous prices were in force, and whether it was used then; no row if it has had no others.
SELECT earlier.created_at AS since, present.created_at AS until, EXISTS (
    SELECT FROM tenants t, LATERAL (
        SELECT 1 FROM rollups r WHERE r.tenant_id = t.id AND r.level = 2 AND r.model = @name AND r.requests > 0
            AND r.start > earlier.created_at - interval '26 hours' LIMIT 1
    ) AS one
) AS used
FROM models m JOIN prices present ON present.id = m.price_id JOIN prices earlier ON earlier.model = m.name AND earlier.id < present.id
WHERE m.name = @name ORDER BY earlier.id DESC LIMIT 1;
