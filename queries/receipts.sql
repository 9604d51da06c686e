-- name: ReceiptsByKey :many
SELECT key, call_id, memo FROM receipts WHERE tenant_id = @tenant_id AND key = ANY(@keys::bytea[]);

-- name: ReceiptsPrune :execrows
DELETE FROM receipts WHERE (tenant_id, key) IN (
    SELECT old.tenant_id, old.key FROM receipts AS old WHERE old.expires_at < @now::timestamptz LIMIT @most::bigint
);
