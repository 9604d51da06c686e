-- Numbers the entries of some tenants and writes them with their rollups and receipts, in one statement. It answers
-- each tenant's number before its first. It leaves a tenant out if its policy has moved on, if its oldest call needs a
-- closer look, or, unless told to wait, if its head is locked.
--
-- $1 says whether to wait, and $2 lists the tenants. For each of them, $3 has its count of entries, $4 its zone's
-- version, $5 its policy's version and $6 its oldest call. $7 to $11 are the receipts, and the rest are the rows.
{{$place := "array_position($2::bigint[], h.tenant_id)" -}}
WITH head AS (
    UPDATE heads AS h SET last_entry = h.last_entry + ($3::bigint[])[{{$place}}], changed_by = pg_current_xact_id()
    WHERE h.tenant_id = ANY(CASE WHEN $1::boolean THEN $2::bigint[] ELSE ARRAY(
            SELECT tenant_id FROM heads WHERE tenant_id = ANY($2::bigint[]) FOR NO KEY UPDATE SKIP LOCKED) END)
        AND h.zone_version <= ($4::bigint[])[{{$place}}]
        AND h.policy_version <= ($5::bigint[])[{{$place}}]
        AND greatest(h.kept_from, h.repriced_until, h.erased_until) <= ($6::timestamptz[])[{{$place}}]
    RETURNING h.tenant_id, h.last_entry - ($3::bigint[])[{{$place}}] AS before
), e AS MATERIALIZED (
    SELECT head.before, given.*
    FROM head JOIN ({{selectRows 12}}) AS given ON given.tenant_id = head.tenant_id
), rolled AS (
    INSERT INTO rollups AS r ({{template "rollup columns" .}})
    SELECT e.tenant_id, cell.level, cell.start, {{each "cell.%s" .UserNames}}, {{each "e.%s" .TeamNames}}, e.unit,
        sum(e.quantity), {{each "sum(e.%s)" .Amounts}}
    FROM e, LATERAL (VALUES
        (1, date_bin('15 minutes', e.at, 'epoch'), {{each "''" .UserNames}}),
        (2, e.local_day, {{each "''" .UserNames}}),
        (3, date_bin('15 minutes', e.at, 'epoch'), {{each "e.%s" .UserNames}}),
        (4, date_bin('24 hours', e.at, 'epoch'), {{each "e.%s" .UserNames}})
    ) AS cell (level, start, {{list .UserNames}})
    WHERE e.quantity {{range .Amounts}}| e.{{.}} {{end}}<> 0
    GROUP BY e.tenant_id, cell.level, cell.start, {{each "cell.%s" .UserNames}}, {{each "e.%s" .TeamNames}}, e.unit
    {{template "add on conflict" .}}
), late AS (
    INSERT INTO late_costs AS l (tenant_id, start, booked, team, cost)
    SELECT tenant_id, date_bin('15 minutes', at, 'epoch'), date_bin('15 minutes', booked_at, 'epoch'), team, sum(cost)
    FROM e WHERE cost <> 0 AND at < date_bin('15 minutes', booked_at, 'epoch') GROUP BY 1, 2, 3, 4
    ON CONFLICT (tenant_id, start, booked, team) DO UPDATE SET cost = l.cost + excluded.cost
), added AS (
    INSERT INTO entries (tenant_id, {{template "plain entry columns" .}}, seq, units, details, cost_after)
    SELECT tenant_id, {{template "plain entry columns" .}}, before + ordinal, nullif(units, '')::jsonb,
        nullif(details, '')::jsonb, CASE WHEN step > 0 THEN cost_after END
    FROM e WHERE unit = ''
), receipted AS (
    INSERT INTO receipts (tenant_id, key, call_id, memo, expires_at)
    SELECT kept.* FROM (SELECT
        unnest($7::bigint[]) AS tenant_id, unnest($8::bytea[]) AS key, unnest($9::uuid[]) AS call_id,
        unnest($10::bytea[]) AS memo, nullif(unnest($11::timestamptz[]), '0001-01-01 00:00:00Z') AS expires_at
    ) AS kept JOIN head ON head.tenant_id = kept.tenant_id
)
SELECT tenant_id, before FROM head
