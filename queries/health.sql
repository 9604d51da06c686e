-- name: HealthPostgres :one
SELECT split_part(current_setting('server_version'), ' ', 1)::text AS version, pg_database_size(current_database())::bigint AS size_bytes;

-- name: HealthHeads :many
SELECT t.id, t.name, h.last_entry FROM tenants t JOIN heads h ON h.tenant_id = t.id ORDER BY t.name;
