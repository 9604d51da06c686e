-- name: AuditInsert :exec
INSERT INTO audit_entries (tenant_id, tenant, at, actor, action, kind, name, before, after, trace_id)
SELECT nullif(@tenant_id::bigint, 0), coalesce((SELECT t.name FROM tenants t WHERE t.id = @tenant_id::bigint), ''),
       @at::timestamptz, @actor::text, c.action, @kind::text, c.name,
       nullif(c.before, 'null')::jsonb, nullif(c.after, 'null')::jsonb, @trace_id::text
FROM (SELECT unnest(@actions::text[]) AS action, unnest(@names::text[]) AS name,
             unnest(@befores::text[]) AS before, unnest(@afters::text[]) AS after) c;

-- name: AuditList :many
SELECT * FROM audit_entries WHERE id <= @newest ORDER BY id DESC LIMIT @size;

-- name: AuditListOfTenant :many
SELECT * FROM audit_entries WHERE tenant_id = @tenant_id::bigint AND id <= @newest ORDER BY id DESC LIMIT @size;
