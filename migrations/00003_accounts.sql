-- +goose Up

CREATE TABLE accounts (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- In lower case.
    email         label NOT NULL UNIQUE,
    password_hash text  NOT NULL,
    role          text  NOT NULL CHECK (role IN ('operator', 'admin', 'viewer', 'member')),
    tenant_id     bigint REFERENCES tenants ON DELETE CASCADE,
    team          label,
    created_at    timestamptz NOT NULL DEFAULT now(),
    -- A viewer goes with the team. Clearing the column would show them the whole tenant.
    FOREIGN KEY (tenant_id, team) REFERENCES teams ON DELETE CASCADE,
    CHECK ((role = 'operator') = (tenant_id IS NULL)),
    CHECK (team IS NULL OR role = 'viewer')
);
CREATE INDEX ON accounts (tenant_id, team);

CREATE TABLE sessions (
    token_hash bytea  PRIMARY KEY CHECK (length(token_hash) = 32),
    account_id bigint NOT NULL REFERENCES accounts ON DELETE CASCADE,
    -- Use moves expires_at forward, as far as ends_at.
    expires_at timestamptz NOT NULL,
    ends_at    timestamptz NOT NULL,
    CHECK (expires_at <= ends_at)
);
CREATE INDEX ON sessions (account_id);
CREATE INDEX ON sessions (expires_at);

-- The links that nodes have printed. Empty once there is an operator.
CREATE TABLE setup_tokens (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token_hash bytea NOT NULL UNIQUE CHECK (length(token_hash) = 32)
);

-- Buckets of sign-in attempts. What a stranger can choose is hashed to one of a fixed number of slots, which bounds the table.
CREATE TABLE sign_in_buckets (
    kind    text   NOT NULL,
    slot    bigint NOT NULL,
    -- When every attempt will have been forgiven.
    full_at timestamptz NOT NULL,
    PRIMARY KEY (kind, slot)
);
