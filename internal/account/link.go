package account

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
)

// The console's pages that links open.
const InvitationPath, ResetPath = "/invite", "/reset"

// Link works once, for whoever has it. Only a hash of it is stored, so whoever asked for it must pass it on.
type Link struct {
	Email     string
	ExpiresAt time.Time

	path, token string
}

func (s *Service) newLink(path, email string, life time.Duration) Link {
	return Link{Email: email, ExpiresAt: s.now().Add(life).UTC().Truncate(time.Second), path: path, token: newToken()}
}

// URL takes the address at which browsers reach Weir, without a last slash.
func (l Link) URL(base string) string { return base + l.path + "?token=" + l.token }

// revokeLinksBy keeps someone who is no longer an admin from coming back through a link that they made and kept.
func (s *Service) revokeLinksBy(ctx context.Context, tx pgx.Tx, email string) error {
	q := db.New(tx)
	if err := q.PasswordResetsDeleteMadeBy(ctx, email); err != nil {
		return err
	}
	revoked, err := q.InvitationsDeleteMadeBy(ctx, email)
	if err != nil {
		return err
	}
	return s.recordEnded(ctx, tx, revoked)
}
