-- +goose Up

-- An erasure goes through the ledger's tables in short steps. It has finished so many tables, and in the next one it
-- has come to the row with this primary key.
ALTER TABLE erasures DROP COLUMN reached, ADD COLUMN tables_done integer NOT NULL DEFAULT 0, ADD COLUMN last_key jsonb;

-- A tenant's directory users have the positions 1, 2, 3… with no gaps, so a list needs neither to count nor to skip.
-- Whoever adds or deletes one holds the tenant's lock.
ALTER TABLE directory_users ALTER COLUMN position DROP IDENTITY;
DROP INDEX directory_users_tenant_id_position_idx;
UPDATE directory_users d SET position = ranked.position, terms = d.terms || array_remove(ARRAY[
        'name.givenName=' || lower(d.profile #>> '{name,givenName}'),
        'name.familyName=' || lower(d.profile #>> '{name,familyName}')], NULL)
FROM (SELECT id, row_number() OVER (PARTITION BY tenant_id ORDER BY position) AS position FROM directory_users) AS ranked
WHERE ranked.id = d.id;
CREATE UNIQUE INDEX ON directory_users (tenant_id, position);

-- The settings keep a plan that was made for an empty table from reading all of a full one.
-- +goose StatementBegin
CREATE FUNCTION number_directory_users() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET enable_sort = off AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        NEW.position := 1 + coalesce((
            SELECT position FROM directory_users WHERE tenant_id = NEW.tenant_id ORDER BY position DESC LIMIT 1), 0);
    ELSIF EXISTS (SELECT FROM tenants WHERE id = OLD.tenant_id) THEN
        -- The last user takes the place of the deleted one.
        UPDATE directory_users SET position = OLD.position WHERE id = (
            SELECT id FROM directory_users WHERE tenant_id = OLD.tenant_id AND position > OLD.position
            ORDER BY position DESC LIMIT 1);
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER take_position BEFORE INSERT ON directory_users FOR EACH ROW EXECUTE FUNCTION number_directory_users();
CREATE TRIGGER close_gap AFTER DELETE ON directory_users FOR EACH ROW EXECUTE FUNCTION number_directory_users();
