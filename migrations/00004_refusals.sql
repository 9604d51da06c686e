-- +goose Up

-- A sample of recent refusals. There are no foreign keys, so a tenant's deletion cannot fail a shared batch.
CREATE TABLE refusals (
    id         bigint GENERATED ALWAYS AS IDENTITY,
    tenant_id  bigint NOT NULL,
    at         timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    trace_id   text COLLATE "C" NOT NULL,
    team       text COLLATE "C" NOT NULL,
    user_name  text COLLATE "C" NOT NULL,
    key_name   text COLLATE "C" NOT NULL,
    limit_name text COLLATE "C" NOT NULL,
    run        text COLLATE "C" NOT NULL,
    -- The whole refusal, as the API shows it.
    detail     jsonb NOT NULL,
    PRIMARY KEY (tenant_id, at, id)
);
CREATE INDEX ON refusals (tenant_id, trace_id);
CREATE INDEX ON refusals (tenant_id, user_name, at);
CREATE INDEX ON refusals (tenant_id, team, at);
CREATE INDEX ON refusals (tenant_id, key_name, at);
CREATE INDEX ON refusals (tenant_id, limit_name, at);
CREATE INDEX ON refusals (tenant_id, run, at) WHERE run <> '';
CREATE INDEX ON refusals (expires_at);

-- Every refusal, sampled or not, counted by quarter hour.
CREATE TABLE refusal_counts (
    tenant_id  bigint NOT NULL,
    start      timestamptz NOT NULL,
    count      bigint NOT NULL CHECK (count > 0),
    observed   boolean NOT NULL,
    team       text COLLATE "C" NOT NULL,
    limit_name text COLLATE "C" NOT NULL,
    PRIMARY KEY (tenant_id, start, team, limit_name, observed)
) WITH (fillfactor = 70);
CREATE INDEX ON refusal_counts (start);

-- The last batch that each node wrote, so that one sent again after a lost reply counts once.
CREATE TABLE refusal_writers (
    id         uuid PRIMARY KEY,
    batch      bigint NOT NULL,
    written_at timestamptz NOT NULL
);
