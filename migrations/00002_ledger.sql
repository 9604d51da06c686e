-- +goose Up

-- The ledger. Each row is a change to one call, so a call's rows add up to what it finally used.
-- There are no foreign keys: the record outlives whatever it names, and inserts stay cheap.
CREATE TABLE entries (
    tenant_id             bigint NOT NULL,
    -- 1, 2, 3… within the tenant, with no gaps; given under the lock on its head.
    seq                   bigint NOT NULL,
    -- When the call was reserved, which is the period it counts in.
    at                    timestamptz NOT NULL,
    booked_at             timestamptz NOT NULL,
    requests              bigint NOT NULL CHECK (requests BETWEEN -1 AND 1),
    input_tokens          bigint NOT NULL,
    cache_read_tokens     bigint NOT NULL,
    cache_write_tokens    bigint NOT NULL,
    cache_write_1h_tokens bigint NOT NULL,
    output_tokens         bigint NOT NULL,
    reasoning_tokens      bigint NOT NULL,
    audio_input_tokens    bigint NOT NULL,
    audio_output_tokens   bigint NOT NULL,
    -- Nano-dollars. estimated_cost is the part of cost that no provider confirmed.
    cost                  bigint NOT NULL,
    estimated_cost        bigint NOT NULL,
    -- What the call would have cost with no cache, less its cost.
    cache_savings         bigint NOT NULL DEFAULT 0,
    -- What the whole call costs with this entry. A call's first entry leaves it out, since that is its cost.
    cost_after            bigint CHECK ((cost_after IS NULL) = (step = 0)),
    price_id              bigint NOT NULL,
    call_id               uuid   NOT NULL,
    -- How many entries the call had before this one.
    step                  integer NOT NULL CHECK (step >= 0),
    kind                  text NOT NULL CHECK (kind IN ('settle', 'release', 'expiry', 'refund', 'correction', 'import')),
    reason                text NOT NULL,
    author                text NOT NULL,
    team                  text COLLATE "C" NOT NULL,
    user_name             text COLLATE "C" NOT NULL,
    key_name              text COLLATE "C" NOT NULL,
    model                 text COLLATE "C" NOT NULL,
    provider              text COLLATE "C" NOT NULL,
    tier                  text COLLATE "C" NOT NULL,
    run                   text COLLATE "C" NOT NULL,
    service_tier          text NOT NULL,
    units                 jsonb,
    -- Two first entries for one call cannot both commit, which is what books a call once.
    PRIMARY KEY (tenant_id, at, call_id, step)
) PARTITION BY RANGE (at);
CREATE INDEX ON entries (tenant_id, seq);
CREATE INDEX ON entries (tenant_id, user_name, at);
CREATE INDEX ON entries (tenant_id, run, at) WHERE run <> '';
-- For the list of single calls: the dearest first, and the releases, which no rollup leads to.
CREATE INDEX ON entries (tenant_id, cost, at);
CREATE INDEX ON entries (tenant_id, cost_after, at) WHERE step > 0;
CREATE INDEX ON entries (tenant_id, at) WHERE requests = 0;

-- +goose StatementBegin
CREATE FUNCTION refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND OLD.at < (SELECT kept_from FROM heads WHERE tenant_id = OLD.tenant_id) THEN
        RETURN OLD;
    END IF;
    RAISE EXCEPTION 'the ledger is append-only; book a correction instead';
END $$;
-- +goose StatementEnd
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON entries FOR EACH ROW EXECUTE FUNCTION refuse_ledger_change();

-- Makes the partition of one UTC month. Attaching, unlike PARTITION OF, does not block other bookings.
-- +goose StatementBegin
CREATE FUNCTION ensure_entries_partition(within timestamptz) RETURNS void LANGUAGE plpgsql SET timezone = 'UTC' AS $$
DECLARE
    first timestamptz := date_trunc('month', within);
    part  text := 'entries_' || to_char(first, 'YYYY_MM');
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('weir.partitions'));
    IF NOT EXISTS (SELECT FROM pg_inherits JOIN pg_class ON oid = inhrelid WHERE inhparent = 'entries'::regclass AND relname = part) THEN
        EXECUTE format('CREATE TABLE %I (LIKE entries INCLUDING CONSTRAINTS)', part);
        EXECUTE format('ALTER TABLE entries ATTACH PARTITION %I FOR VALUES FROM (%L) TO (%L)', part, first, first + interval '1 month');
    END IF;
END $$;
-- +goose StatementEnd

-- Drops the partition of a UTC month that no tenant keeps. Bookings queue behind the wait for its lock, so that is short.
-- +goose StatementBegin
CREATE FUNCTION drop_entries_partition(within timestamptz) RETURNS boolean LANGUAGE plpgsql SET timezone = 'UTC' SET lock_timeout = '100ms' AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('weir.partitions'));
    LOCK TABLE ONLY entries IN ACCESS EXCLUSIVE MODE;
    IF EXISTS (SELECT FROM heads WHERE kept_from < date_trunc('month', within) + interval '1 month') THEN
        RETURN false;
    END IF;
    EXECUTE format('DROP TABLE IF EXISTS %I', 'entries_' || to_char(within, 'YYYY_MM'));
    RETURN true;
EXCEPTION WHEN lock_not_available THEN
    RETURN false;
END $$;
-- +goose StatementEnd

-- Sums of entries, written in the same statement as the entries. Levels:
--   1  quarter hour, without user and key      3  quarter hour, with user and key
--   2  the tenant's own day, without them      4  UTC day, with them
-- Only level 2, the smallest, is rebuilt when a tenant changes its time zone.
CREATE TABLE rollups (
    tenant_id             bigint NOT NULL,
    start                 timestamptz NOT NULL,
    requests              bigint NOT NULL,
    input_tokens          bigint NOT NULL,
    cache_read_tokens     bigint NOT NULL,
    cache_write_tokens    bigint NOT NULL,
    cache_write_1h_tokens bigint NOT NULL,
    output_tokens         bigint NOT NULL,
    quantity              bigint NOT NULL,
    level                 smallint NOT NULL CHECK (level BETWEEN 1 AND 4),
    -- numeric, because ten of the dearest calls allowed would overflow a bigint.
    cost                  numeric NOT NULL,
    estimated_cost        numeric NOT NULL,
    cache_savings         numeric NOT NULL DEFAULT 0,
    team                  text COLLATE "C" NOT NULL,
    user_name             text COLLATE "C" NOT NULL,
    key_name              text COLLATE "C" NOT NULL,
    model                 text COLLATE "C" NOT NULL,
    provider              text COLLATE "C" NOT NULL,
    tier                  text COLLATE "C" NOT NULL,
    -- A row with a unit, such as images, holds only that unit's quantity.
    unit                  text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, level, start, user_name, key_name, team, model, provider, tier, unit)
) WITH (fillfactor = 70);
CREATE INDEX ON rollups (tenant_id, user_name, level, start) WHERE level >= 3;
CREATE INDEX ON rollups (tenant_id, key_name, level, start) WHERE level >= 3;

-- The cost that was booked in a later quarter hour than its call's, for statements. Every month, in every
-- time zone, starts on a quarter hour. Few entries are late, so most bookings write nothing here.
CREATE TABLE late_costs (
    tenant_id bigint NOT NULL,
    start     timestamptz NOT NULL,
    booked    timestamptz NOT NULL CHECK (booked > start),
    cost      numeric NOT NULL,
    team      text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, start, booked, team)
);
CREATE INDEX ON late_costs (tenant_id, booked);

-- Which call a caller's own id stands for: an imported event's id, or a consume's idempotency key.
CREATE TABLE receipts (
    tenant_id  bigint NOT NULL,
    key        bytea  NOT NULL,
    call_id    uuid   NOT NULL,
    -- What a repeat is answered with.
    memo       bytea,
    -- NULL keeps it for good.
    expires_at timestamptz,
    PRIMARY KEY (tenant_id, key)
);
CREATE INDEX ON receipts (expires_at) WHERE expires_at IS NOT NULL;
