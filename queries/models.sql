-- name: ModelList :many
SELECT sqlc.embed(m), p.provider, p.prices,
       ARRAY(SELECT a.alias::text FROM model_aliases a WHERE a.model = m.name ORDER BY a.alias)::text[] AS aliases
FROM models m JOIN prices p ON p.id = m.price_id
WHERE m.name >= @first::text
  AND (@part::text = '' OR strpos(folded(concat_ws(E'\n', m.name, p.provider,
       (SELECT string_agg(a.alias, E'\n') FROM model_aliases a WHERE a.model = m.name))), folded(@part::text)) > 0)
ORDER BY m.name LIMIT @size;

-- name: ModelResolve :many
-- Which of the names are taken, as a model's own name or as an alias, and by which model.
SELECT m.name::text AS name, m.name::text AS model FROM models m WHERE m.name = ANY(@names::text[])
UNION ALL
SELECT a.alias::text, a.model::text FROM model_aliases a WHERE a.alias = ANY(@names::text[]);

-- name: ModelUpsert :exec
INSERT INTO models (name, price_id, upstream_model, context_window, max_output_tokens, default_output_tokens, encoding)
VALUES (@name, @price_id, @upstream_model, @context_window, @max_output_tokens, @default_output_tokens, @encoding)
ON CONFLICT (name) DO UPDATE SET
    price_id = excluded.price_id, upstream_model = excluded.upstream_model, context_window = excluded.context_window,
    max_output_tokens = excluded.max_output_tokens, default_output_tokens = excluded.default_output_tokens,
    encoding = excluded.encoding;

-- name: ModelDependents :many
SELECT format('limit "%s" of %s "%s"', l.name, CASE WHEN l.plan IS NULL THEN 'tenant' ELSE 'plan' END, coalesce(l.plan, t.name))::text
FROM limits l LEFT JOIN tenants t ON t.id = l.tenant_id
WHERE l.downgrade_to = @name::text LIMIT @size;

-- name: ModelDelete :exec
DELETE FROM models WHERE name = @name;
