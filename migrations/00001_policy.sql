-- +goose Up

-- Names are compared and ordered by their bytes, whatever the database's locale.
CREATE DOMAIN label AS text COLLATE "C" CHECK (octet_length(VALUE) BETWEEN 1 AND 256);

-- One row, made on first use. Locking it puts the operator's edits in a line.
CREATE TABLE installation (
    only_row        boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    -- Starts every Redis key, so that installations can share a Redis.
    id              text   NOT NULL,
    catalog_version bigint NOT NULL DEFAULT 1
);

-- Never changed or deleted: a reservation names the row it will be settled by.
CREATE TABLE prices (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model      label NOT NULL,
    provider   text  NOT NULL,
    prices     jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE models (
    name                  label PRIMARY KEY,
    price_id              bigint NOT NULL REFERENCES prices,
    upstream_model        text   NOT NULL,
    context_window        bigint CHECK (context_window >= 0),
    max_output_tokens     bigint CHECK (max_output_tokens >= 0),
    default_output_tokens bigint NOT NULL CHECK (default_output_tokens >= 0),
    encoding              text   NOT NULL CHECK (encoding IN ('', 'o200k_base', 'cl100k_base')),
    -- Who wrote it last, and the date of the built-in list or of the import.
    source                text   NOT NULL DEFAULT 'operator' CHECK (source IN ('operator', 'import', 'built_in')),
    source_date           text   NOT NULL DEFAULT '' CHECK ((source_date = '') = (source = 'operator'))
);

-- What the built-in list must not bring back.
CREATE TABLE deleted_models (name label PRIMARY KEY);

CREATE TABLE model_aliases (
    alias label PRIMARY KEY,
    model label NOT NULL REFERENCES models ON DELETE CASCADE
);
CREATE INDEX ON model_aliases (model);

CREATE TABLE providers (
    name     label PRIMARY KEY,
    -- As the admin API shows it.
    document jsonb NOT NULL,
    -- The API keys by credential, sealed with WEIR_SECRET.
    keys     bytea NOT NULL
);

-- Which tenant's call made each thing that a provider stores, such as a response. Tenants share the provider's account.
CREATE TABLE stored_items (
    id         label PRIMARY KEY,
    tenant_id  bigint NOT NULL,
    credential text   NOT NULL,
    -- What a call that goes on from it is billed again.
    tokens     bigint NOT NULL,
    -- NULL keeps it for good.
    expires_at timestamptz
);
CREATE INDEX ON stored_items (expires_at);

CREATE TABLE plans (
    name     label PRIMARY KEY,
    weight   bigint NOT NULL CHECK (weight > 0),
    features jsonb  NOT NULL
);

CREATE TABLE tenants (
    id               bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name             label NOT NULL UNIQUE,
    display_name     text  NOT NULL,
    plan             label REFERENCES plans,
    time_zone        text  NOT NULL,
    month_starts_on  integer NOT NULL CHECK (month_starts_on BETWEEN 1 AND 31),
    default_tier     label,
    on_expiry        text    NOT NULL CHECK (on_expiry IN ('charge', 'refund')),
    disabled         boolean NOT NULL,
    muted_alerts     text[]  NOT NULL DEFAULT '{}' CHECK (muted_alerts <@ ARRAY['forecast', 'spike']),
    weekly_summary   boolean NOT NULL DEFAULT false,
    -- The policy version that last changed time_zone or month_starts_on. Calendar counters from before it
    -- load again, so that going back to an earlier calendar finds no stale count.
    calendar_version bigint  NOT NULL DEFAULT 0,
    created_at       timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON tenants (plan);

-- Where each tenant's policy and ledger stand. Every change to either locks this row.
-- It outlives its tenant, which is how nodes learn of the deletion.
CREATE TABLE heads (
    tenant_id        bigint PRIMARY KEY,
    policy_version   bigint NOT NULL DEFAULT 0,
    -- The policy versions that last changed which counters an entry reaches, and which day's rollup.
    counting_version bigint NOT NULL DEFAULT 0,
    zone_version     bigint NOT NULL DEFAULT 0,
    last_entry       bigint NOT NULL DEFAULT 0,
    -- Retention may have dropped the entries of earlier calls, so those can no longer change.
    kept_from        timestamptz NOT NULL DEFAULT 'epoch',
    -- A reprice may cover earlier calls, so booking one looks for it.
    repriced_until   timestamptz NOT NULL DEFAULT 'epoch',
    -- Not indexed, so that updates stay within the page.
    changed_by       xid8   NOT NULL DEFAULT pg_current_xact_id()
) WITH (fillfactor = 20);

-- The last version that touched each resource, deletions included. A node reloads only these.
CREATE TABLE policy_changes (
    tenant_id bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    kind      text   NOT NULL,
    name      label  NOT NULL,
    version   bigint NOT NULL,
    PRIMARY KEY (tenant_id, kind, name)
);
CREATE INDEX ON policy_changes (tenant_id, version);

CREATE TABLE tiers (
    tenant_id         bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name              label  NOT NULL,
    features          jsonb  NOT NULL,
    -- NULL allows every model; an empty list allows none.
    models            text[],
    max_output_tokens bigint CHECK (max_output_tokens >= 0),
    context_overflow  text   NOT NULL CHECK (context_overflow IN ('reject', 'truncate', 'summarize', 'retrieve')),
    -- No reference: a call whose summary fails is truncated, so the model may go.
    summary_model     text   NOT NULL,
    uploads           jsonb  NOT NULL,
    PRIMARY KEY (tenant_id, name)
);
ALTER TABLE tenants ADD FOREIGN KEY (id, default_tier) REFERENCES tiers;

CREATE TABLE teams (
    tenant_id    bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name         label  NOT NULL,
    display_name text   NOT NULL,
    cost_center  text   NOT NULL,
    default_tier label,
    disabled     boolean NOT NULL,
    PRIMARY KEY (tenant_id, name),
    FOREIGN KEY (tenant_id, default_tier) REFERENCES tiers DEFERRABLE
);

CREATE TABLE users (
    tenant_id        bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name             label  NOT NULL,
    team             label,
    tier             label,
    email            text    NOT NULL,
    month_starts_on  integer CHECK (month_starts_on BETWEEN 1 AND 31),
    disabled         boolean NOT NULL,
    -- The policy version that last changed month_starts_on; see tenants.calendar_version.
    calendar_version bigint  NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant_id, name),
    FOREIGN KEY (tenant_id, team) REFERENCES teams DEFERRABLE,
    FOREIGN KEY (tenant_id, tier) REFERENCES tiers DEFERRABLE
);
CREATE INDEX ON users (tenant_id, team, name);
CREATE INDEX ON users (tenant_id, tier, name);

-- What a search compares: lower case as far as the database's locale knows it.
CREATE FUNCTION folded(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN lower($1 COLLATE "default");
CREATE INDEX ON users (tenant_id, (folded(name) COLLATE "C"));
CREATE INDEX ON users (tenant_id, (folded(email) COLLATE "C"));

CREATE TABLE keys (
    tenant_id   bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name        label  NOT NULL,
    secret_hash bytea  NOT NULL UNIQUE CHECK (length(secret_hash) = 32),
    -- The secret's last characters, to tell keys apart.
    hint        text   NOT NULL,
    team        label,
    user_name   label,
    access      text[] NOT NULL CHECK (access <@ ARRAY['gateway', 'enforce', 'admin']),
    priority    text   NOT NULL CHECK (priority IN ('interactive', 'batch')),
    expires_at  timestamptz,
    disabled    boolean NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    last_used_at timestamptz,
    PRIMARY KEY (tenant_id, name),
    FOREIGN KEY (tenant_id, team) REFERENCES teams DEFERRABLE
);
CREATE INDEX ON keys (tenant_id, team);

-- Every limit: a plan's (plan is set), a tier's (tenant_id and tier) or one that stands alone (tenant_id).
CREATE TABLE limits (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id    bigint REFERENCES tenants ON DELETE CASCADE,
    plan         label  REFERENCES plans ON DELETE CASCADE,
    tier         label,
    -- As refusals name it: NAME, tier.TIER.NAME or plan.NAME.
    name         text COLLATE "C" NOT NULL,
    position     integer NOT NULL DEFAULT 0,
    scope_kind   text   NOT NULL CHECK (scope_kind IN ('tenant', 'team', 'user', 'key', 'run')),
    -- The one team, user or key it counts; empty when each has a counter, and for the tenant.
    subject      text COLLATE "C" NOT NULL,
    meter        text   NOT NULL,
    -- In the meter's smallest unit: nano-dollars for cost.
    amount       bigint NOT NULL CHECK (amount >= 0),
    burst        bigint CHECK (burst >= 0),
    window_kind  text   NOT NULL CHECK (window_kind IN ('bucket', 'sliding', 'calendar', 'total', 'concurrent')),
    per          text   NOT NULL,
    models       text[] NOT NULL,
    replaces     text   NOT NULL,
    batch_share  integer CHECK (batch_share BETWEEN 0 AND 100),
    action       text   NOT NULL CHECK (action IN ('block', 'downgrade', 'observe')),
    downgrade_to label  REFERENCES models,
    on_outage    text   NOT NULL CHECK (on_outage IN ('allow', 'deny')),
    alert_at     integer[] NOT NULL,
    -- NULL sends its alerts the default way; an empty list, nowhere.
    channels     text[],
    -- Equal for limits that can share counters.
    shape        text   NOT NULL,
    UNIQUE (tenant_id, name),
    UNIQUE (plan, name),
    FOREIGN KEY (tenant_id, tier) REFERENCES tiers ON DELETE CASCADE,
    CHECK ((tenant_id IS NULL) <> (plan IS NULL)),
    CHECK ((action = 'downgrade') = (downgrade_to IS NOT NULL)),
    CHECK (burst IS NULL OR window_kind = 'bucket'),
    CHECK ((per = '') = (window_kind IN ('total', 'concurrent')))
);
CREATE INDEX ON limits (tenant_id, shape);
CREATE INDEX ON limits (tenant_id, tier) WHERE tier IS NOT NULL;
CREATE INDEX ON limits (tenant_id, scope_kind, subject) WHERE tier IS NULL;
CREATE INDEX ON limits (tenant_id) WHERE channels IS NOT NULL;
CREATE INDEX ON limits (downgrade_to) WHERE downgrade_to IS NOT NULL;

-- The shapes that a tenant's limits have now. One that is dropped and made again gets a new id,
-- and so new counters, because the old ones missed the entries in between.
CREATE TABLE shapes (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant_id   bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    shape       text   NOT NULL,
    scope_kind  text   NOT NULL,
    meter       text   NOT NULL,
    window_kind text   NOT NULL,
    per         text   NOT NULL,
    models      text[] NOT NULL,
    UNIQUE (tenant_id, shape)
);

CREATE TABLE grants (
    tenant_id  bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name       label  NOT NULL,
    limit_id   bigint NOT NULL REFERENCES limits ON DELETE CASCADE,
    -- Whose counter it raises under a limit that has one for each; otherwise empty.
    subject    text COLLATE "C" NOT NULL,
    amount     bigint NOT NULL CHECK (amount >= 0),
    reason     text   NOT NULL CHECK (reason <> ''),
    -- The calendar period it was made in; both NULL on a total limit.
    starts_at  timestamptz,
    expires_at timestamptz,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant_id, name),
    CHECK ((starts_at IS NULL) = (expires_at IS NULL))
);
CREATE INDEX ON grants (limit_id);

-- Where alerts go. The bytea columns are sealed with WEIR_SECRET.
CREATE TABLE channels (
    tenant_id        bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name             label  NOT NULL,
    type             text   NOT NULL CHECK (type IN ('email', 'webhook', 'slack', 'teams')),
    recipients       text[] NOT NULL,
    url              bytea,
    -- The URL without whatever in it may be a secret.
    shown_url        text   NOT NULL,
    secret           bytea,
    hint             text   NOT NULL,
    -- The secret before the last rotation, which also signs until its end.
    old_secret       bytea,
    old_secret_ends  timestamptz,
    disabled         boolean NOT NULL,
    PRIMARY KEY (tenant_id, name),
    CHECK ((type = 'email') = (url IS NULL)),
    CHECK ((type = 'webhook') = (secret IS NOT NULL))
);

CREATE TABLE audit_entries (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- NULL for what belongs to the operator. No foreign key: the record outlives the tenant.
    tenant_id bigint,
    -- The tenant's name, or empty.
    tenant    text NOT NULL DEFAULT '',
    at        timestamptz NOT NULL DEFAULT now(),
    actor     text NOT NULL,
    action    text NOT NULL,
    kind      text NOT NULL,
    name      text NOT NULL,
    before    jsonb,
    after     jsonb,
    trace_id  text NOT NULL
);
CREATE INDEX ON audit_entries (tenant_id, id);
