-- name: ReportCalendar :one
SELECT time_zone, month_starts_on FROM tenants WHERE id = @tenant_id;

-- name: ReportHead :one
SELECT last_entry, kept_from, rollups_version FROM heads WHERE tenant_id = @tenant_id;

-- name: ReportEntriesKeptAfter :one
SELECT count(*) FILTER (WHERE at >= @kept_from) FROM entries WHERE tenant_id = @tenant_id AND seq > @after;

-- The first and last quarter hours of a range in which anything was booked; no row if there are none.
-- name: ReportExtent :one
SELECT earliest.start AS earliest, latest.start AS latest
FROM (SELECT r.start FROM rollups AS r WHERE r.tenant_id = @tenant_id AND r.level = 1 AND r.start >= @since AND r.start < @until
      ORDER BY r.start LIMIT 1) AS earliest,
     (SELECT r.start FROM rollups AS r WHERE r.tenant_id = @tenant_id AND r.level = 1 AND r.start >= @since AND r.start < @until
      ORDER BY r.start DESC LIMIT 1) AS latest;

-- Whether a range has more than so many rollups of users' days.
-- name: ReportHasMoreUserDays :one
SELECT EXISTS (
    SELECT FROM rollups AS r WHERE r.tenant_id = @tenant_id AND r.level = 4 AND r.start >= @since AND r.start < @until
    OFFSET @most::bigint);

-- name: ReportTenants :many
SELECT * FROM tenants ORDER BY name;

-- name: ReportTenantsWithUsage :many
SELECT t.id, t.name FROM tenants t, LATERAL (
    SELECT FROM rollups AS r WHERE r.tenant_id = t.id AND r.level = 1 AND r.start >= @since AND r.start < @until LIMIT 1
) AS used
WHERE @name::text = '' OR t.name = @name::text
ORDER BY t.name;

-- name: ReportTenantExists :one
SELECT EXISTS (SELECT FROM tenants WHERE name = @name::text);

-- name: ReportTenantsSpend :many
-- Each tenant comes with the bounds of its own two months. Its sums stop at so many rollups.
SELECT m.tenant_id::bigint AS tenant_id, sums.this_month, sums.last_month, sums.rollups
FROM (SELECT unnest(@tenant_ids::bigint[]) AS tenant_id, unnest(@last_starts::timestamptz[]) AS last_start,
             unnest(@starts::timestamptz[]) AS start, unnest(@ends::timestamptz[]) AS finish) AS m,
     LATERAL (SELECT least(coalesce(sum(r.cost) FILTER (WHERE r.start >= m.start), 0), 9223372036854775807)::bigint AS this_month,
                     least(coalesce(sum(r.cost) FILTER (WHERE r.start < m.start), 0), 9223372036854775807)::bigint AS last_month,
                     count(*) AS rollups
              FROM (SELECT x.start, x.cost FROM rollups AS x
                    WHERE x.tenant_id = m.tenant_id AND x.level = 2 AND x.start >= m.last_start AND x.start < m.finish
                    LIMIT @most::bigint) AS r) AS sums;

-- name: ReportAnyCalls :one
SELECT EXISTS (SELECT FROM heads WHERE last_entry > 0);

-- A team that has been deleted, and the calls without one, are in no cost centre.
-- name: ReportTeams :many
SELECT wanted.name::text AS name, coalesce(teams.display_name, '')::text AS display_name, coalesce(teams.cost_center, '')::text AS cost_center
FROM (SELECT unnest(@names::text[]) AS name) AS wanted
LEFT JOIN teams ON teams.tenant_id = @tenant_id AND teams.name = wanted.name;

-- name: ReportOwnMonthStarts :many
SELECT DISTINCT month_starts_on::integer FROM users
WHERE tenant_id = @tenant_id AND month_starts_on IS NOT NULL AND (@name::text = '' OR name = @name::text);
