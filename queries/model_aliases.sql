-- name: ModelAliasClear :exec
DELETE FROM model_aliases WHERE model = @model;

-- name: ModelAliasInsert :exec
INSERT INTO model_aliases (alias, model) SELECT unnest(@aliases::text[]), @model::text;

-- name: ModelAliasDelete :exec
DELETE FROM model_aliases WHERE alias = @alias;

-- name: ModelAliasClearMany :exec
DELETE FROM model_aliases WHERE model = ANY(@models::text[]);

-- name: ModelAliasInsertMany :exec
INSERT INTO model_aliases (alias, model) SELECT unnest(@aliases::text[]), unnest(@models::text[]);
