-- +goose Up

-- One row for each job. No index covers a column that changes, so its frequent updates reuse their own page.
CREATE TABLE jobs (
    name         text PRIMARY KEY,
    due_at       timestamptz NOT NULL,
    -- Someone asked for a run, and none has started since.
    asked        boolean NOT NULL DEFAULT false,
    -- The run under way. Once its lease is over, another node may take the job.
    lease        uuid,
    leased_until timestamptz CHECK ((lease IS NULL) = (leased_until IS NULL)),
    -- The last run that ended.
    started_at   timestamptz,
    micros       bigint NOT NULL DEFAULT 0,
    summary      text   NOT NULL DEFAULT '',
    error        text   NOT NULL DEFAULT '',
    succeeded_at timestamptz,
    -- Kept until a later run finds something else.
    findings     text[] NOT NULL DEFAULT '{}',
    found_at     timestamptz
) WITH (fillfactor = 20);

-- Where the scheduled check of a tenant's rollups goes on, working back in time. NULL starts at the newest.
CREATE TABLE verify_marks (
    tenant_id  bigint PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    resume_at  timestamptz,
    checked_at timestamptz NOT NULL
);

-- A model's calls in a range belong at a later price version. It also prices those that are booked afterwards.
CREATE TABLE reprices (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model          text NOT NULL,
    since          timestamptz NOT NULL,
    until          timestamptz NOT NULL CHECK (until > since),
    price_id       bigint NOT NULL REFERENCES prices,
    reason         text NOT NULL,
    author         text NOT NULL,
    -- How far it has come, by tenant and then by time, and what it has changed for that tenant so far.
    tenant_id      bigint NOT NULL DEFAULT 0,
    reached        timestamptz NOT NULL,
    tenant_calls   bigint NOT NULL DEFAULT 0,
    tenant_change  bigint NOT NULL DEFAULT 0,
    progressed_at  timestamptz NOT NULL,
    finished       boolean NOT NULL DEFAULT false
);
