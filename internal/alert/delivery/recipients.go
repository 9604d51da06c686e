package delivery

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/ptr"
)

// WhyFallback tells admins why they get an alert that a limit sends elsewhere.
const WhyFallback = "You are an admin, and none of this alert’s channels could take it. " +
	"Check them under Alerts in Weir."

func notSent(reason string) error { return &sendError{text: "Not sent: " + reason, final: true} }

// checkRecipient fails with a *sendError if a mail is no longer for its recipient. A mail may wait for two days, or be
// sent again much later, so this is asked before every try. The channel is zero for a mail to an account or a user.
func (s *Service) checkRecipient(ctx context.Context, row *db.Delivery, channel domain.Channel) error {
	if row.Sealed {
		return s.checkLink(ctx, row)
	}
	person, err := s.queries.RecipientStatus(ctx, db.RecipientStatusParams{
		TenantID: ptr.Value(row.TenantID), Email: row.Recipient,
	})
	if err != nil {
		return err
	}

	role := account.Role(person.Role)
	isAdmin := role == account.Admin || role == account.Operator
	isDisabled := person.HasDisabledUser && !person.HasEnabledUser
	hasLeft := !isAdmin && (isDisabled || role == "" && person.WasRemoved)
	isRecipient := func(address string) bool { return strings.EqualFold(address, row.Recipient) }

	switch {
	case row.Channel != "" && !slices.ContainsFunc(channel.To, isRecipient):
		return notSent("the address is no longer on the channel.")
	case row.Channel != "" && hasLeft:
		return notSent("this person was removed or disabled. Take their address off the channel.")
	case hasLeft:
		return notSent("this person was removed or disabled.")
	case row.Channel != "", isAdmin, row.AlertID == nil && role != "":
		return nil
	}

	if row.AlertID != nil && role == account.TeamAdmin {
		alert := db.DeliveryAlertIsForTeamAdminParams{ID: *row.AlertID, Email: row.Recipient}
		if isTheirs, err := s.queries.DeliveryAlertIsForTeamAdmin(ctx, alert); err != nil || isTheirs {
			return err
		}
	}
	// Only an alert about their own use is for anyone else.
	if row.AlertID != nil && person.HasEnabledUser {
		isPersonal, err := s.queries.DeliveryAlertIsPersonal(ctx, *row.AlertID)
		if err != nil || isPersonal {
			return err
		}
	}
	return notSent("this person was removed, or no longer has the role or the address that it was for.")
}

func (s *Service) checkLink(ctx context.Context, row *db.Delivery) error {
	works, err := s.queries.RecipientLinkWorks(ctx, db.RecipientLinkWorksParams{ID: row.ID, Now: s.Now()})
	if err != nil || works {
		return err
	}
	return notSent("its link has been used, revoked or replaced, or has expired.")
}

// recordTry stores how a try went. If that leaves an alert with nobody who heard it, the admins are mailed.
func (s *Service) recordTry(ctx context.Context, row *db.Delivery, tried db.DeliveryTriedParams) error {
	if Status(tried.Status) != Failed || row.AlertID == nil || row.Channel == "" {
		return s.queries.DeliveryTried(ctx, tried)
	}
	return pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) error {
		q := db.New(tx)
		// With the lock, exactly one of several deliveries that fail together sees itself as the last.
		alert, err := q.DeliveryAlertLock(ctx, *row.AlertID)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := q.DeliveryTried(ctx, tried); err != nil {
			return err
		}

		// Alerts about single users are too many to pass on.
		unheard, err := q.DeliveryReachedNobody(ctx, *row.AlertID)
		if err != nil || !unheard || alert.Personal {
			return err
		}

		out := Outgoing{
			TenantID: ptr.Value(row.TenantID), AlertID: *row.AlertID, Event: Event{Type: alert.Type, Timestamp: s.Now()},
		}
		if err := json.Unmarshal(alert.Message, &out.Message); err != nil {
			return err
		}
		out.Message.Why = WhyFallback
		if out.Emails, err = q.AccountEmailsOfAdmins(ctx, out.TenantID); err != nil {
			return err
		}
		return s.Enqueue(ctx, tx, out)
	})
}
