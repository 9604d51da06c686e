-- name: ErasureInsert :one
INSERT INTO erasures (tenant_id, person, until, due_at) VALUES (@tenant_id, @person, @until, @due_at) RETURNING *;

-- name: ErasureCover :exec
WITH covered AS (
    UPDATE erasures SET until = @until::timestamptz WHERE erasures.id = @id::bigint AND erasures.until < @until::timestamptz
)
UPDATE heads SET erased_until = greatest(heads.erased_until, @until::timestamptz) WHERE heads.tenant_id = @tenant_id::bigint;

-- name: ErasuresAfter :many
SELECT * FROM erasures WHERE tenant_id = @tenant_id AND until > @at ORDER BY id;

-- name: ErasuresDue :many
SELECT * FROM erasures WHERE due_at <= @now ORDER BY finished, due_at LIMIT @most;

-- name: ErasureLock :one
SELECT * FROM erasures WHERE id = @id FOR UPDATE;

-- name: ErasureProgress :one
SELECT tables_done, last_key FROM erasures WHERE id = @id;

-- name: ErasureAdvance :exec
UPDATE erasures SET tables_done = @tables_done, last_key = @last_key WHERE id = @id;

-- name: ErasureFinish :exec
UPDATE erasures SET finished = true WHERE id = @id;

-- name: ErasurePostpone :exec
UPDATE erasures SET due_at = @due_at WHERE id = @id;

-- name: ErasureDelete :exec
DELETE FROM erasures WHERE id = @id;

-- name: ErasureTenantsUnfinished :many
SELECT tenant_id FROM erasures WHERE NOT finished;

-- name: ErasuresEncrypted :many
SELECT id, person FROM erasures ORDER BY id;

-- name: ErasureReplaceEncrypted :exec
UPDATE erasures SET person = @person WHERE id = @id;

-- name: ErasureUserHistory :many
-- Each email that the audit log has for these users, or that is one of these addresses. The latest come first.
SELECT name, lower(coalesce(after, before) ->> 'email')::text AS email FROM audit_entries
WHERE tenant_id = @tenant_id::bigint AND kind = 'user' AND coalesce(after, before) ->> 'email' <> ''
  AND (name = ANY(@names::text[]) OR lower(coalesce(after, before) ->> 'email') = ANY(@names::text[]))
GROUP BY 1, 2 ORDER BY max(id) DESC;

-- name: ErasureAddressHolders :one
SELECT coalesce(user_of_member(@tenant_id::bigint, @address::text), '')::text AS user_name,
    EXISTS (SELECT FROM accounts a WHERE a.email = @address::text AND a.tenant_id = @tenant_id::bigint) AS has_account,
    EXISTS (SELECT FROM accounts o WHERE o.email = @address::text AND o.role = 'operator') AS is_operator,
    EXISTS (
        SELECT FROM audit_entries e
        WHERE e.tenant_id = @tenant_id::bigint AND e.name = @address::text AND e.kind = 'account' AND e.action = 'delete'
    ) AS had_account;

-- name: ErasureKeyNames :many
-- Every key that the tenant has or had, and whether it was ever bound to one of the names or made by one.
SELECT name::text, bool_or(is_theirs)::boolean AS is_theirs FROM (
    SELECT k.name::text COLLATE "C" AS name, coalesce(k.user_name = ANY(@names::text[]), false) OR k.created_by = ANY(@names::text[]) AS is_theirs
    FROM keys k WHERE k.tenant_id = @tenant_id::bigint
    UNION ALL
    SELECT e.name, coalesce(coalesce(e.after, e.before) ->> 'user' = ANY(@names::text[]), false)
        OR e.action = 'create' AND e.actor = ANY(@names::text[])
    FROM audit_entries e WHERE e.tenant_id = @tenant_id::bigint AND e.kind = 'key'
) AS known GROUP BY 1 ORDER BY 1;

-- name: ErasureRuleNames :many
-- Every limit, grant and top-up that the tenant has or had, with what it was set on.
SELECT DISTINCT name::text, subject::text, limit_name::text FROM (
    SELECT l.name, l.scope_kind || ':' || l.subject AS subject, '' AS limit_name FROM limits l
    WHERE l.tenant_id = @tenant_id::bigint AND l.tier IS NULL
    UNION ALL
    SELECT e.name, coalesce(coalesce(e.after, e.before) ->> 'scope', coalesce(e.after, e.before) ->> 'subject', ''),
        coalesce(coalesce(e.after, e.before) ->> 'limit', '')
    FROM audit_entries e WHERE e.tenant_id = @tenant_id::bigint AND e.kind IN ('limit', 'grant', 'credit')
) AS known ORDER BY 3, 1;

-- name: ErasureRunNames :many
-- The runs of these users that were ever stopped, or that an alert is about.
SELECT known.name::text FROM (
    SELECT e.name FROM audit_entries e WHERE e.tenant_id = @tenant_id::bigint AND e.kind = 'stopped_run'
    UNION SELECT substr(a.data ->> 'subject', 5) FROM alerts a
    WHERE coalesce(a.tenant_id, 0) = @tenant_id::bigint AND starts_with(a.data ->> 'subject', 'run:')
) AS known
WHERE EXISTS (
    SELECT FROM entries c
    WHERE c.tenant_id = @tenant_id::bigint AND c.run <> '' AND c.run = known.name COLLATE "C" AND c.user_name = ANY(@names::text[]))
ORDER BY 1;

-- name: ErasureTagValues :many
-- The pairs TAG=VALUE that match a pattern, and that the calls of these users have but nobody else's.
SELECT own.pair::text FROM (
    SELECT DISTINCT unnest(tag_pairs(e.tags)) AS pair FROM entries e
    WHERE e.tenant_id = @tenant_id::bigint AND e.user_name = ANY(@names::text[]) AND lower(e.tags) LIKE ANY(@patterns::text[])
) AS own
WHERE lower(own.pair) LIKE ANY(@patterns::text[]) AND NOT EXISTS (
    SELECT FROM tag_quarters q
    WHERE q.tenant_id = @tenant_id::bigint AND tag_pairs(q.tags) @> ARRAY[own.pair] AND NOT q.user_name = ANY(@names::text[]));

-- name: ErasureUsersAreBack :one
SELECT (EXISTS (SELECT FROM users u WHERE u.tenant_id = @tenant_id::bigint AND (u.name = ANY(@names::text[]) OR folded(u.email) COLLATE "C" = ANY(@names::text[])))
    OR EXISTS (SELECT FROM accounts a WHERE a.tenant_id = @tenant_id::bigint AND a.email = ANY(@names::text[]))
    OR EXISTS (SELECT FROM invitations i WHERE i.tenant_id = @tenant_id::bigint AND i.email = ANY(@names::text[]))
    OR EXISTS (SELECT FROM keys k WHERE k.tenant_id = @tenant_id::bigint AND k.user_name = ANY(@names::text[]))
    OR EXISTS (SELECT FROM rollups r WHERE r.tenant_id = @tenant_id::bigint AND r.level >= 3 AND r.user_name = ANY(@names::text[])))::boolean;

-- name: ErasureSubjectIsUsed :one
-- Whether a user, a key, a team or a run still goes by this name.
SELECT (EXISTS (SELECT FROM rollups u WHERE u.tenant_id = @tenant_id::bigint AND u.level >= 3 AND u.user_name = @name::text)
    OR EXISTS (SELECT FROM keys k WHERE k.tenant_id = @tenant_id::bigint AND k.name = @name::text)
    OR EXISTS (SELECT FROM teams t WHERE t.tenant_id = @tenant_id::bigint AND t.name = @name::text)
    OR EXISTS (SELECT FROM entries e WHERE e.tenant_id = @tenant_id::bigint AND e.run <> '' AND e.run = @name::text))::boolean;

-- name: ErasureReplaceUsers :exec
-- The new names are kept as deleted and disabled users, so that no list shows them and no call can use them.
WITH gone AS (
    DELETE FROM users WHERE users.tenant_id = @tenant_id AND users.name = ANY(@names::text[])
), unspelled AS (
    DELETE FROM user_spellings s WHERE s.tenant_id = @tenant_id AND s.name = ANY(@names::text[])
)
INSERT INTO users (tenant_id, name, email, disabled, deleted)
SELECT @tenant_id, unnest(@aliases::text[]), '', true, true ON CONFLICT DO NOTHING;

-- name: ErasureClearEmails :exec
-- A bot's record may have its owner's email.
UPDATE users SET email = '' WHERE tenant_id = @tenant_id AND folded(email) COLLATE "C" = ANY(@addresses::text[]) AND NOT name = ANY(@names::text[]);

-- name: ErasureLeaveChannels :exec
-- A channel that has no other recipient keeps one that cannot be mailed, and is disabled.
UPDATE channels c SET recipients = CASE WHEN rest.kept = '{}' THEN ARRAY[@nobody::text] ELSE rest.kept END, disabled = c.disabled OR rest.kept = '{}'
FROM (
    SELECT o.name, ARRAY(SELECT address FROM unnest(o.recipients) AS address WHERE NOT lower(address) = ANY(@addresses::text[])) AS kept
    FROM channels o WHERE o.tenant_id = @tenant_id
) AS rest
WHERE c.tenant_id = @tenant_id AND c.name = rest.name AND c.recipients <> rest.kept;

-- name: ErasureDeleteMail :exec
DELETE FROM deliveries WHERE coalesce(tenant_id, 0) = @tenant_id::bigint AND lower(recipient) = ANY(@addresses::text[]);

-- name: ErasureMoveRefusalCounts :exec
WITH moved AS (
    DELETE FROM refusal_counts c WHERE c.tenant_id = @tenant_id AND c.limit_name = ANY(@olds::text[]) RETURNING c.*
)
INSERT INTO refusal_counts (tenant_id, start, team, limit_name, observed, count)
SELECT moved.tenant_id, moved.start, moved.team, (@news::text[])[array_position(@olds::text[], moved.limit_name::text COLLATE "default")], moved.observed, moved.count
FROM moved ORDER BY 1, 2, 3, 4, 5
ON CONFLICT (tenant_id, start, team, limit_name, observed) DO UPDATE SET count = refusal_counts.count + excluded.count;
