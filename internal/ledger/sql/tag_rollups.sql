{{/* Each step below selects rows of one table from those of the step before. Adding up, verifying and repairing
     all use them, and say for themselves what "e", "quarters" and "days" are. */}}

{{define "tag quarter columns"}}start, cell, tags, {{template "rollup names" .}}, unit, quantity, {{list .Amounts}}{{end}}

{{define "tag cell"}}substr(sha256(convert_to(ROW(tags, {{template "rollup names" .}}, unit)::text, 'UTF8')), 1, 16){{end}}

{{define "tag quarters" -}}
    SELECT start, {{template "tag cell" .}} AS cell,
        tags, {{template "rollup names" .}}, unit, sum(quantity) AS quantity, {{each "sum(%s) AS %s" .Amounts}}
    FROM (
        SELECT date_bin('15 minutes', at, 'epoch') AS start, tags, {{template "rollup names" .}},
            '' COLLATE "C" AS unit, 0::bigint AS quantity, {{list .Amounts}}
        FROM e WHERE tags <> ''
        UNION ALL
        SELECT date_bin('15 minutes', at, 'epoch'), tags, {{template "rollup names" .}}, u.key, u.value::bigint,
            {{each "0" .Amounts}}
        FROM e, jsonb_each_text(e.units) AS u WHERE tags <> '' AND e.units IS NOT NULL
    ) AS parts
    GROUP BY start, tags, {{template "rollup names" .}}, unit
{{- end}}

{{define "tag rollup columns"}}tag, level, start, value, {{list .TeamNames}}, unit, quantity, {{list .Amounts}}{{end}}

{{define "tag team days" -}}
    SELECT split_part(pair, '=', 1) AS tag, 5::smallint AS level, day AS start, substr(pair, strpos(pair, '=') + 1) AS value,
        {{list .TeamNames}}, unit, sum(quantity) AS quantity, {{each "sum(%s) AS %s" .Amounts}}
    FROM (
        SELECT unnest(tag_pairs(tags)) AS pair, (@days::timestamptz[])[width_bucket(start, @days::timestamptz[])] AS day,
            {{list .TeamNames}}, unit, quantity, {{list .Amounts}}
        FROM quarters
    ) AS pairs
    GROUP BY pair, day, {{list .TeamNames}}, unit
{{- end}}

{{/* The row with the empty value has the sum of the others, negated. */}}
{{define "tag periods" -}}
    SELECT tag, period.level::smallint AS level, period.start, value, {{each "'' AS %s" .TeamNames}}, unit,
        sum(quantity) AS quantity, {{each "sum(%s) AS %s" .Amounts}}
    FROM (
        SELECT tag, start AS day, coalesce(value, '') AS value, unit,
            {{$sign := "(1 - 2 * grouping(value))"}}{{$sign}} * sum(quantity) AS quantity,
            {{each (print $sign " * sum(%s) AS %s") .Amounts}}
        FROM days GROUP BY tag, start, unit, ROLLUP (value)
    ) AS plain, LATERAL (VALUES
        (6, day),
        (7, (@weeks::timestamptz[])[width_bucket(day, @weeks::timestamptz[])]),
        (8, (@months::timestamptz[])[width_bucket(day, @months::timestamptz[])])
    ) AS period (level, start)
    GROUP BY tag, period.level, period.start, value, unit
{{- end}}

{{/* These two are parts of a WITH, which add "quarters" to the tables. */}}
{{define "add tag quarters" -}}
added_quarters AS (
    INSERT INTO tag_quarters AS r (tenant_id, {{template "tag quarter columns" .}}) SELECT @tenant_id, * FROM quarters
    {{template "add to tag quarters" .}}
)
{{- end}}

{{define "add tag periods" -}}
days AS MATERIALIZED (
    {{template "tag team days" .}}
), added_periods AS (
    INSERT INTO tag_rollups AS r (tenant_id, {{template "tag rollup columns" .}})
    SELECT @tenant_id, * FROM (TABLE days UNION ALL {{template "tag periods" .}}) AS both_kinds
    ON CONFLICT (tenant_id, tag, level, start, value, {{list .TeamNames}}, unit) DO UPDATE SET
        quantity = r.quantity + excluded.quantity, {{each "%s = r.%s + excluded.%s" .Amounts}}
)
{{- end}}

{{define "add to tag quarters" -}}
    ON CONFLICT (tenant_id, start, cell) DO UPDATE SET
        quantity = r.quantity + excluded.quantity, {{each "%s = r.%s + excluded.%s" .Amounts}}
{{- end}}

{{define "run columns" -}}
    run, user_name, team, first_at, last_at, ended_at, requests, prompt_tokens, cache_read_tokens, output_tokens, cost
{{- end}}

{{/* Only a call's own settlement or release tells when it ended. Anything else is booked some time later. */}}
{{define "runs" -}}
    SELECT run, user_name, team, min(at) AS first_at, max(at) AS last_at,
        max(CASE WHEN step = 0 AND kind IN ('settle', 'release') THEN greatest(at, booked_at) ELSE at END) AS ended_at,
        sum(requests) AS requests,
        sum(input_tokens + cache_read_tokens + cache_write_tokens + cache_write_1h_tokens) AS prompt_tokens,
        sum(cache_read_tokens) AS cache_read_tokens, sum(output_tokens) AS output_tokens, sum(cost) AS cost
    FROM e WHERE run <> ''
    GROUP BY run, user_name, team
{{- end}}

{{define "add to runs" -}}
    ON CONFLICT (tenant_id, run, user_name, team) DO UPDATE SET
        first_at = least(r.first_at, excluded.first_at), last_at = greatest(r.last_at, excluded.last_at),
        ended_at = greatest(r.ended_at, excluded.ended_at), requests = r.requests + excluded.requests,
        prompt_tokens = r.prompt_tokens + excluded.prompt_tokens, output_tokens = r.output_tokens + excluded.output_tokens,
        cache_read_tokens = r.cache_read_tokens + excluded.cache_read_tokens, cost = r.cost + excluded.cost
{{- end}}
