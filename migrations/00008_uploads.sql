-- +goose Up

-- Step 7 is the queue's schema, in migrations.go.
CREATE TABLE uploads (
    id          uuid PRIMARY KEY,
    tenant_id   bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    created_at  timestamptz NOT NULL,
    finished_at timestamptz,
    -- No caller sees one that is receiving or abandoned.
    status      text NOT NULL DEFAULT 'receiving'
                CHECK (status IN ('receiving', 'abandoned', 'queued', 'running', 'accepted', 'rejected', 'failed')),
    -- On one that has not ended, a reason means that it is to fail, once it is refunded.
    reason      text NOT NULL DEFAULT '',
    -- All zeros until the file is about to be booked.
    call_id     uuid NOT NULL DEFAULT '00000000-0000-0000-0000-000000000000',
    name        text NOT NULL,
    size        bigint NOT NULL DEFAULT 0 CHECK (size >= 0),
    team        text COLLATE "C" NOT NULL,
    user_name   text COLLATE "C" NOT NULL,
    key_name    text COLLATE "C" NOT NULL,
    tier        text COLLATE "C" NOT NULL,
    findings    jsonb NOT NULL DEFAULT '{}',
    CHECK ((finished_at IS NOT NULL) = (status IN ('accepted', 'rejected', 'failed')))
);
CREATE INDEX ON uploads (tenant_id, created_at, id);
CREATE INDEX ON uploads (tenant_id, team, created_at);
CREATE INDEX ON uploads (tenant_id, user_name, created_at);
CREATE INDEX ON uploads (finished_at);

CREATE TABLE upload_chunks (
    upload_id uuid NOT NULL REFERENCES uploads ON DELETE CASCADE,
    start     bigint NOT NULL CHECK (start >= 0),
    data      bytea NOT NULL CHECK (data <> ''),
    PRIMARY KEY (upload_id, start)
);
-- Most files are compressed already, and none is kept for long.
ALTER TABLE upload_chunks ALTER data SET STORAGE EXTERNAL;
