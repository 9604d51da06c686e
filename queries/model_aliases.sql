-- name: ModelAliasClear :exec
DELETE FROM model_aliases WHERE model = @model;

-- name: ModelAliasInsert :exec
INSERT INTO model_aliases (alias, model) SELECT unnest(@aliases::text[]), @model::text;
