-- name: InstallationLock :one
-- Makes the row on first use. The empty update is what locks it.
INSERT INTO installation (id) VALUES (@id)
ON CONFLICT (only_row) DO UPDATE SET id = installation.id
RETURNING id;

-- name: InstallationBumpCatalog :exec
UPDATE installation SET catalog_version = catalog_version + 1;
