-- +goose Up

CREATE TABLE alerts (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- A hash of what makes two alerts the same one. Only one insert can win, which is what fires an alert once.
    key       bytea NOT NULL UNIQUE,
    -- NULL for the operator's.
    tenant_id bigint REFERENCES tenants ON DELETE CASCADE,
    type      text  NOT NULL,
    at        timestamptz NOT NULL,
    -- Set for one about a single user, key or run under a limit for each.
    personal  boolean NOT NULL,
    -- What webhooks are sent, and what people read.
    data      jsonb NOT NULL,
    message   jsonb NOT NULL,
    -- NULL keeps it for good, because its period never ends.
    forget_at timestamptz
);
CREATE INDEX ON alerts (coalesce(tenant_id, 0), personal, at, id);
CREATE INDEX ON alerts (forget_at);

-- How far each tenant's ledger and policy have been checked against its thresholds.
CREATE TABLE alert_cursors (
    tenant_id      bigint PRIMARY KEY,
    last_entry     bigint NOT NULL,
    policy_version bigint NOT NULL
) WITH (fillfactor = 30);

-- One message to one receiver, however many tries it takes.
CREATE TABLE deliveries (
    id          uuid PRIMARY KEY,
    tenant_id   bigint REFERENCES tenants ON DELETE CASCADE,
    alert_id    bigint REFERENCES alerts ON DELETE CASCADE,
    type        text NOT NULL CHECK (type IN ('email', 'webhook', 'slack', 'teams')),
    -- Empty for mail to an account or a user.
    channel     text COLLATE "C" NOT NULL,
    recipient   text NOT NULL,
    title       text NOT NULL,
    -- A message, or a webhook's exact body. One with a one-time link is sealed, and erased once it is done with.
    content     bytea,
    sealed      boolean NOT NULL,
    status      text NOT NULL CHECK (status IN ('pending', 'delivered', 'failed')),
    -- Goes up with each resend, which retires the queue's earlier job.
    round       integer NOT NULL DEFAULT 0,
    -- The tries of this round.
    attempts    integer NOT NULL DEFAULT 0,
    outcome     text NOT NULL DEFAULT '',
    created_at  timestamptz NOT NULL,
    tried_at    timestamptz,
    retry_at    timestamptz
);
CREATE INDEX ON deliveries (coalesce(tenant_id, 0), created_at, id);
CREATE INDEX ON deliveries (coalesce(tenant_id, 0), channel, created_at, id);
CREATE INDEX ON deliveries (coalesce(tenant_id, 0), status, created_at, id) WHERE status <> 'delivered';
CREATE INDEX ON deliveries (coalesce(tenant_id, 0), created_at) WHERE alert_id IS NULL;
CREATE INDEX ON deliveries (alert_id);
CREATE INDEX ON deliveries (created_at);
