-- name: VerifyMarkList :many
SELECT t.id, m.resume_at FROM tenants t LEFT JOIN verify_marks m ON m.tenant_id = t.id ORDER BY m.checked_at NULLS FIRST, t.id;

-- name: VerifyMarkSave :exec
INSERT INTO verify_marks (tenant_id, resume_at, checked_at) SELECT id, sqlc.narg(resume_at), @checked_at FROM tenants WHERE id = @tenant_id
ON CONFLICT (tenant_id) DO UPDATE SET resume_at = excluded.resume_at, checked_at = excluded.checked_at;
