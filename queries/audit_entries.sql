-- name: AuditInsert :exec
INSERT INTO audit_entries (tenant_id, tenant, at, actor, action, kind, name, before, after, trace_id)
SELECT nullif(@tenant_id::bigint, 0), coalesce((SELECT t.name FROM tenants t WHERE t.id = @tenant_id::bigint), ''),
       @at::timestamptz, @actor::text, c.action, @kind::text, c.name,
       nullif(c.before, 'null')::jsonb, nullif(c.after, 'null')::jsonb, @trace_id::text
FROM (SELECT unnest(@actions::text[]) AS action, unnest(@names::text[]) AS name,
             unnest(@befores::text[]) AS before, unnest(@afters::text[]) AS after) c;

-- name: AuditList :many
-- A filter that is zero or empty lets everything through.
SELECT * FROM audit_entries
WHERE id <= @newest
  AND (@tenant_id::bigint = 0 OR tenant_id = @tenant_id::bigint)
  AND (@kind::text = '' OR kind = @kind::text)
  AND (@actor::text = '' OR strpos(folded(actor), folded(@actor::text)) > 0)
  AND (@name::text = '' OR strpos(folded(name), folded(@name::text)) > 0)
  AND (sqlc.narg(since)::timestamptz IS NULL OR at >= sqlc.narg(since)::timestamptz)
  AND (sqlc.narg(until)::timestamptz IS NULL OR at < sqlc.narg(until)::timestamptz)
ORDER BY id DESC LIMIT @size;
