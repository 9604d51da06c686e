package delivery

import (
	"context"
	"errors"
	"fmt"
	netmail "net/mail"
	"time"

	"github.com/google/uuid"
	"github.com/wneessen/go-mail"

	"github.com/weir/weir/db"
)

// Try connects and signs in as for any mail, and offers the sender. Given an address, it sends that a test mail.
// Its error quotes the server, and so is for the operator alone.
func (m *Mailer) Try(ctx context.Context, to string) error {
	var letter *mail.Msg
	if to != "" {
		address, err := netmail.ParseAddress(to)
		if err != nil {
			return fmt.Errorf("%q is not an address such as ana@example.com", to)
		}
		row := &db.Delivery{ID: uuid.New(), Recipient: address.Address, CreatedAt: time.Now()}
		message := Message{Title: "Weir can send mail", Lead: "Someone ran weir doctor with this address."}
		if letter, err = m.compose(ctx, row, message); err != nil {
			return err
		}
	}

	client, bearer, err := m.newClient(ctx)
	if err != nil {
		// The other settings were checked when they were read, so only the token can be missing.
		return fmt.Errorf("%w The settings are WEIR_SMTP_TENANT_ID, WEIR_SMTP_CLIENT_ID and WEIR_SMTP_CLIENT_SECRET", err)
	}
	if letter != nil {
		err = client.DialAndSendWithContext(ctx, letter)
	} else {
		err = m.offerSender(ctx, client)
	}
	if err == nil {
		return nil
	}

	advice := m.explain(err, bearer)
	if errors.Is(advice, errNoMailSession) {
		return fmt.Errorf("check the scheme, host, port and user in WEIR_SMTP_URL, and WEIR_MAIL_FROM: %w", err)
	}
	return fmt.Errorf("%w The error: %w", advice, err)
}

func (m *Mailer) offerSender(ctx context.Context, client *mail.Client) error {
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return err
	}
	err = session.Mail("<" + m.from.Address + ">")
	_ = client.CloseWithSMTPClient(session) // Nothing was sent, so a failure loses nothing.
	return err
}
