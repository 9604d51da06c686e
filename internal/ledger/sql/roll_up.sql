-- Adds a stretch of a tenant's entries to the rollups of tags and to its runs.
WITH e AS MATERIALIZED (
    SELECT at, booked_at, step, kind, tags, units, {{list .Names}}, {{list .Amounts}} FROM entries
    WHERE tenant_id = @tenant_id AND seq > @after AND seq <= @through AND (tags <> '' OR run <> '')
), quarters AS MATERIALIZED (
    {{template "tag quarters" .}}
), {{template "add tag quarters" .}}, {{template "add tag periods" .}}
INSERT INTO runs AS r (tenant_id, {{template "run columns"}}) SELECT @tenant_id, * FROM ({{template "runs"}}) AS added
{{template "add to runs"}}
