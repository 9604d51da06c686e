-- +goose Up

-- The team whose admin holds the key's secret, or empty. Such a key cannot name a user from outside that team.
-- It has no foreign key, because deleting the team must not free the key.
ALTER TABLE keys ADD COLUMN users_within text NOT NULL DEFAULT '';

-- What an uploaded file adds to a prompt: as text, and as pages or pictures. Both are 0 if Weir cannot tell.
ALTER TABLE stored_items
    ADD COLUMN text_tokens  bigint NOT NULL DEFAULT 0,
    ADD COLUMN media_tokens bigint NOT NULL DEFAULT 0;
