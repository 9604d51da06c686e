-- name: ProviderList :many
SELECT * FROM providers WHERE name >= @first::text ORDER BY name LIMIT @size;

-- name: ProviderUpsert :exec
INSERT INTO providers (name, document, keys) VALUES (@name, @document, @keys)
ON CONFLICT (name) DO UPDATE SET document = excluded.document, keys = excluded.keys;

-- name: ProviderDelete :exec
DELETE FROM providers WHERE name = @name;
