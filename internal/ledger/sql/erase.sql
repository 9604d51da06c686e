{{/* An erasure's statements. Each rewrites the rows that a step has found, unless they have changed since. */}}

{{define "found" -}}
    jsonb_to_recordset(@found::jsonb) AS found (place tid, version xid, made_at timestamptz, before jsonb, after jsonb)
    WHERE t.ctid = found.place AND t.xmin = found.version
{{- end}}

{{/* Joined with this, a row is taken from its old names and given to its new ones. */}}
{{define "both sides"}}LATERAL (VALUES (-1, before), (1, after)) AS side (sign, names){{end}}

{{define "erase entries" -}}
    WITH renamed AS (
        UPDATE entries AS t SET user_name = after ->> 'User', key_name = after ->> 'Key', run = after ->> 'Run',
            tags = after ->> 'Tags', author = after ->> 'Author', reason = after ->> 'Reason',
            details = CASE WHEN before -> 'Limit' = after -> 'Limit' THEN details
                ELSE details || jsonb_build_object('lowered_by', after -> 'Limit') END
        FROM {{template "found"}} AND t.at = found.made_at
        RETURNING seq, at, before, after, {{list .TeamNames}}, units, {{list .Amounts}}
    ), changes AS (
        SELECT seq, at, names ->> 'User' AS user_name, names ->> 'Key' AS key_name, names ->> 'Tags' AS tags,
            {{list .TeamNames}}, {{each "sign * %s AS %s" .Amounts}},
            (SELECT jsonb_object_agg(key, sign * value::bigint) FROM jsonb_each_text(units)) AS units
        FROM renamed, {{template "both sides"}}
    ), e AS (
        SELECT * FROM changes WHERE seq <= @through
    ), quarters AS (
        {{template "tag quarters" .}}
    ), {{template "add tag quarters" .}}, {{template "add tag periods" .}}, moved AS (
        SELECT level, start, {{template "rollup names" .}}, unit, sum(quantity) AS quantity, {{each "sum(%s) AS %s" .Amounts}}
        FROM (
            SELECT at, {{template "rollup names" .}}, '' AS unit, 0::bigint AS quantity, {{list .Amounts}} FROM changes
            UNION ALL
            SELECT at, {{template "rollup names" .}}, u.key, u.value::bigint, {{each "0" .Amounts}}
            FROM changes, jsonb_each_text(units) AS u
        ) AS parts, LATERAL (VALUES
            (3, date_bin('15 minutes', at, 'epoch')), (4, date_bin('24 hours', at, 'epoch'))
        ) AS cell (level, start)
        GROUP BY level, start, {{template "rollup names" .}}, unit
    )
    SELECT count(*), (SELECT jsonb_agg(moved) FROM moved WHERE {{template "is not zero" .}}) FROM renamed
{{- end}}

{{define "erase rollups" -}}
    WITH gone AS (
        DELETE FROM rollups AS t USING {{template "found"}}
        RETURNING level, start, after ->> 'User' AS user_name, after ->> 'Key' AS key_name, {{list .TeamNames}}, unit,
            quantity, {{list .Amounts}}
    )
    SELECT count(*), jsonb_agg(gone) FILTER (WHERE {{template "is not zero" .}}) FROM gone
{{- end}}

{{define "add to rollups" -}}
    WITH moved AS (SELECT * FROM jsonb_populate_recordset(NULL::rollups, @moved::jsonb))
    {{template "add moved rollups" .}}
{{- end}}

{{define "add moved rollups" -}}
    INSERT INTO rollups AS r ({{template "rollup columns" .}})
    SELECT @tenant_id, level, start, {{template "rollup names" .}}, unit, sum(quantity), {{each "sum(%s)" .Amounts}}
    FROM moved GROUP BY level, start, {{template "rollup names" .}}, unit
    {{template "add on conflict" .}}
{{- end}}

{{define "erase tag quarters" -}}
    WITH gone AS (
        DELETE FROM tag_quarters AS t USING {{template "found"}}
        RETURNING start, before, after, {{list .TeamNames}}, unit, quantity, {{list .Amounts}}
    ), quarters AS (
        SELECT sign, start, names ->> 'Tags' AS tags, names ->> 'User' AS user_name, names ->> 'Key' AS key_name,
            {{list .TeamNames}}, unit, sign * quantity AS quantity, {{each "sign * %s AS %s" .Amounts}}
        FROM gone, {{template "both sides"}} WHERE {{template "is not zero" .}}
    ), {{template "add tag periods" .}}, added_quarters AS (
        INSERT INTO tag_quarters AS r (tenant_id, {{template "tag quarter columns" .}})
        SELECT @tenant_id, start, {{template "tag cell" .}}, tags, {{template "rollup names" .}}, unit, sum(quantity),
            {{each "sum(%s)" .Amounts}}
        FROM quarters WHERE sign > 0 GROUP BY start, tags, {{template "rollup names" .}}, unit
        {{template "add to tag quarters" .}}
    )
    SELECT count(*), NULL::jsonb FROM gone
{{- end}}

{{define "erase tag rollups" -}}
    WITH gone AS (DELETE FROM tag_rollups AS t USING {{template "found"}} RETURNING 1)
    SELECT count(*), NULL::jsonb FROM gone
{{- end}}

{{define "erase runs" -}}
    WITH gone AS (
        DELETE FROM runs AS t USING {{template "found"}}
        RETURNING t.*, after ->> 'Run' AS new_run, after ->> 'User' AS new_user
    ), added AS (
        INSERT INTO runs AS r (tenant_id, {{template "run columns"}})
        SELECT @tenant_id, new_run, new_user, team, min(first_at), max(last_at), max(ended_at), sum(requests),
            sum(prompt_tokens), sum(cache_read_tokens), sum(output_tokens), sum(cost)
        FROM gone GROUP BY new_run, new_user, team
        {{template "add to runs"}}
    )
    SELECT count(*), NULL::jsonb FROM gone
{{- end}}

{{/* A purge takes the tenant's names out of some of its days, which keep their sums by model and provider. */}}
{{define "purge rollups" -}}
    WITH moved AS (
        DELETE FROM rollups WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM rollups
            WHERE tenant_id = @tenant_id AND level = 4 AND team || user_name || key_name || tier <> '' LIMIT @most))
        RETURNING level, start, '' AS user_name, '' AS key_name, '' AS team, '' AS tier, model, provider, unit, quantity,
            {{list .Amounts}}
    )
    {{template "add moved rollups" .}}
{{- end}}
