-- name: JobClaim :execrows
-- Takes a job that is due or asked for, unless a run has its lease. It stays due until a run ends.
WITH made AS (
    INSERT INTO jobs (name, due_at, lease, leased_until) VALUES (@name, @now::timestamptz, @lease::uuid, @leased_until::timestamptz)
    ON CONFLICT DO NOTHING RETURNING name
), taken AS (
    UPDATE jobs SET lease = @lease::uuid, leased_until = @leased_until::timestamptz, asked = false, due_at = least(due_at, @now::timestamptz)
    WHERE jobs.name = @name AND (asked OR due_at <= @now::timestamptz) AND (lease IS NULL OR leased_until <= @now::timestamptz)
    RETURNING name
)
SELECT name FROM made UNION ALL SELECT name FROM taken;

-- name: JobRenew :execrows
UPDATE jobs SET leased_until = @leased_until::timestamptz WHERE name = @name AND lease = @lease::uuid;

-- name: JobGiveUp :exec
UPDATE jobs SET lease = NULL, leased_until = NULL WHERE name = @name AND lease = @lease::uuid;

-- name: JobAsk :exec
INSERT INTO jobs (name, due_at, asked) VALUES (@name, @now, true) ON CONFLICT (name) DO UPDATE SET asked = true;

-- name: JobRecord :exec
-- A run that has lost its lease records nothing. A job that every node runs has none.
INSERT INTO jobs AS j (name, due_at, started_at, micros, summary, error, succeeded_at, findings, found_at)
VALUES (@name, @due_at, @started_at::timestamptz, @micros, @summary, @error::text, CASE WHEN @error::text = '' THEN @started_at::timestamptz END,
    @findings::text[], CASE WHEN cardinality(@findings::text[]) > 0 THEN @started_at::timestamptz END)
ON CONFLICT (name) DO UPDATE SET
    due_at = excluded.due_at, started_at = excluded.started_at, micros = excluded.micros, summary = excluded.summary, error = excluded.error,
    succeeded_at = coalesce(excluded.succeeded_at, j.succeeded_at), found_at = coalesce(excluded.found_at, j.found_at),
    findings = CASE WHEN excluded.found_at IS NULL THEN j.findings ELSE excluded.findings END, lease = NULL, leased_until = NULL
WHERE coalesce(j.lease, '00000000-0000-0000-0000-000000000000') = @lease::uuid;

-- name: JobList :many
SELECT * FROM jobs;
