-- name: JobTryLock :one
SELECT pg_try_advisory_lock(hashtext('weir.jobs'), hashtext(@name::text));

-- name: JobUnlock :exec
SELECT pg_advisory_unlock(hashtext('weir.jobs'), hashtext(@name::text));
