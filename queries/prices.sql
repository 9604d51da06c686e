-- name: PriceInsert :one
INSERT INTO prices (model, provider, prices, created_at) VALUES (@model, @provider, @prices, @created_at) RETURNING id;
