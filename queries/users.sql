-- name: UserList :many
SELECT * FROM users WHERE tenant_id = @tenant_id AND name >= @first::text ORDER BY name LIMIT @size;

-- name: UserUpsert :exec
INSERT INTO users (tenant_id, name, team, tier, email, month_starts_on, disabled)
VALUES (@tenant_id, @name, @team, @tier, @email, @month_starts_on, @disabled)
ON CONFLICT (tenant_id, name) DO UPDATE SET
    team = excluded.team, tier = excluded.tier, email = excluded.email,
    month_starts_on = excluded.month_starts_on, disabled = excluded.disabled;

-- name: UserMarkCalendar :exec
UPDATE users SET calendar_version = h.policy_version FROM heads h
WHERE users.tenant_id = @tenant_id AND users.name = @name AND h.tenant_id = users.tenant_id;

-- name: UserDelete :exec
DELETE FROM users WHERE tenant_id = @tenant_id AND name = @name;
