-- name: SetupTokenInsert :exec
INSERT INTO setup_tokens (token_hash) VALUES (@token_hash);

-- name: SetupTokenExists :one
SELECT EXISTS (SELECT FROM setup_tokens WHERE token_hash = @token_hash);

-- name: SetupTokensDelete :exec
-- Spares the given number of the newest.
DELETE FROM setup_tokens WHERE id IN (SELECT old.id FROM setup_tokens old ORDER BY old.id DESC OFFSET @spare);
