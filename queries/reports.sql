-- name: ReportCalendar :one
SELECT time_zone, month_starts_on FROM tenants WHERE id = @tenant_id;

-- The first and last quarter hours of a range in which anything was booked; no row if there are none.
-- name: ReportExtent :one
SELECT earliest.start AS earliest, latest.start AS latest
FROM (SELECT r.start FROM rollups AS r WHERE r.tenant_id = @tenant_id AND r.level = 1 AND r.start >= @since AND r.start < @until
      ORDER BY r.start LIMIT 1) AS earliest,
     (SELECT r.start FROM rollups AS r WHERE r.tenant_id = @tenant_id AND r.level = 1 AND r.start >= @since AND r.start < @until
      ORDER BY r.start DESC LIMIT 1) AS latest;
