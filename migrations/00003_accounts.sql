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
    signed_in_at  timestamptz,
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
    used_at    timestamptz NOT NULL,
    -- Where it began, for its owner to recognise it by.
    browser    text NOT NULL,
    address    text NOT NULL,
    CHECK (expires_at <= ends_at)
);
CREATE INDEX ON sessions (account_id);
CREATE INDEX ON sessions (expires_at);

-- One for each address in a tenant. It has nothing to do with accounts until it is accepted.
CREATE TABLE invitations (
    tenant_id  bigint NOT NULL REFERENCES tenants ON DELETE CASCADE,
    email      label  NOT NULL,
    token_hash bytea  NOT NULL UNIQUE CHECK (length(token_hash) = 32),
    role       text   NOT NULL CHECK (role IN ('admin', 'viewer')),
    team       label,
    made_by    text   NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, email),
    FOREIGN KEY (tenant_id, team) REFERENCES teams ON DELETE CASCADE,
    CHECK (team IS NULL OR role = 'viewer')
);

CREATE TABLE password_resets (
    account_id bigint PRIMARY KEY REFERENCES accounts ON DELETE CASCADE,
    token_hash bytea  NOT NULL UNIQUE CHECK (length(token_hash) = 32),
    made_by    text   NOT NULL,
    expires_at timestamptz NOT NULL
);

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
