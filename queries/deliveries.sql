-- Tenant 0 is the operator.

-- name: DeliveriesInsert :copyfrom
INSERT INTO deliveries (id, tenant_id, alert_id, type, channel, recipient, title, content, sealed, status, attempts, outcome, created_at, tried_at, unpaced)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15);

-- name: DeliveryByID :one
SELECT * FROM deliveries WHERE id = @id;

-- name: DeliveryTried :exec
UPDATE deliveries SET status = @status, attempts = attempts + 1, outcome = @outcome, tried_at = @tried_at, retry_at = @retry_at,
    content = CASE WHEN sealed AND @status <> 'pending' THEN NULL ELSE content END
WHERE id = @id AND round = @round;

-- name: DeliveryRestart :one
UPDATE deliveries SET status = 'pending', round = round + 1, attempts = 0, retry_at = NULL
WHERE id = @id AND coalesce(tenant_id, 0) = @tenant_id::bigint RETURNING *;

-- name: DeliveryList :many
SELECT * FROM deliveries
WHERE coalesce(tenant_id, 0) = @tenant_id::bigint AND (@alert_id::bigint = 0 OR alert_id = @alert_id::bigint)
  AND (@channel::text = '' OR channel = @channel::text) AND (@status::text = '' OR status = @status::text)
  AND (created_at, id) < (@before_at::timestamptz, @before_id::uuid)
ORDER BY created_at DESC, id DESC LIMIT @size;

-- name: DeliveryCountByHand :one
SELECT count(*) FROM deliveries WHERE coalesce(tenant_id, 0) = @tenant_id::bigint AND alert_id IS NULL AND NOT unpaced AND created_at > @since;

-- name: DeliveriesPrune :execrows
DELETE FROM deliveries WHERE id IN (SELECT old.id FROM deliveries AS old WHERE old.created_at < @before AND old.status <> 'pending' LIMIT @most);

-- name: DeliveryAlertIsPersonal :one
SELECT personal FROM alerts WHERE id = @id;

-- name: DeliveryAlertIsForTeamAdmin :one
-- Whether the alert is about the account's team, or one under it.
SELECT EXISTS (
    SELECT FROM alerts AS al JOIN accounts AS a ON a.tenant_id = al.tenant_id
    WHERE al.id = @id AND a.email = lower(@email::text) AND starts_with(al.data ->> 'subject', 'team:') AND a.team IN (
        SELECT line.name FROM team_and_parents(al.tenant_id, substr(al.data ->> 'subject', 6)) AS line (name, default_tier, height))
)::boolean;

-- name: DeliveryAlertLock :one
SELECT type, personal, message FROM alerts WHERE id = @id FOR NO KEY UPDATE;

-- name: DeliveryReachedNobody :one
-- Whether every delivery of an alert has failed, and none of them was for the admins.
SELECT NOT EXISTS (SELECT FROM deliveries WHERE alert_id = @alert_id::bigint AND (status <> 'failed' OR channel = ''));
