-- name: SignInBucketTake :one
INSERT INTO sign_in_buckets (kind, slot, full_at)
VALUES (@kind, @slot, sqlc.arg(now)::timestamptz + sqlc.arg(seconds)::float8 * interval '1 second')
ON CONFLICT (kind, slot) DO UPDATE
SET full_at = greatest(sign_in_buckets.full_at, sqlc.arg(now)::timestamptz) + sqlc.arg(seconds)::float8 * interval '1 second'
RETURNING full_at;

-- name: SignInBucketReturn :exec
UPDATE sign_in_buckets SET full_at = full_at - sqlc.arg(seconds)::float8 * interval '1 second' WHERE kind = @kind AND slot = @slot;

-- name: SignInBucketsPrune :exec
DELETE FROM sign_in_buckets WHERE (kind, slot) IN (
    SELECT old.kind, old.slot FROM sign_in_buckets old WHERE old.full_at <= @now LIMIT @most FOR UPDATE SKIP LOCKED);
