package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/weir/weir/internal/demo/inbox"
)

// exchangeSession takes mail only after XOAUTH2 for one mailbox, as Microsoft 365 does.
type exchangeSession struct {
	smtp.Session
	isSignedIn bool
}

func (*exchangeSession) AuthMechanisms() []string           { return []string{"LOGIN", "XOAUTH2"} }
func (s *exchangeSession) Auth(string) (sasl.Server, error) { return s, nil }

func (s *exchangeSession) Next(response []byte) ([]byte, bool, error) {
	if s.isSignedIn = string(response) == "user=weir@example.com\x01auth=Bearer made-up-token\x01\x01"; !s.isSignedIn {
		return nil, true, &smtp.SMTPError{Code: 535, EnhancedCode: smtp.EnhancedCode{5, 7, 3}, Message: "Authentication unsuccessful"}
	}
	return nil, true, nil
}

func (s *exchangeSession) Mail(from string, _ *smtp.MailOptions) error {
	if !s.isSignedIn || from != "weir@example.com" {
		return smtp.ErrAuthRequired
	}
	return nil
}

func TestTheDoctorTriesMailWithOAuth(t *testing.T) {
	t.Parallel()
	entra := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.PostFormValue("client_secret") != "made-up-secret" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, `{"error": "invalid_client", "error_codes": [7000215]}`)
			return
		}
		fmt.Fprint(w, `{"token_type": "Bearer", "expires_in": 3599, "access_token": "made-up-token"}`)
	}))
	defer entra.Close()
	mail, err := inbox.Open(func(server *smtp.Server) {
		open := server.Backend
		server.AllowInsecureAuth = true
		server.Backend = smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
			session, err := open.NewSession(conn)
			return &exchangeSession{Session: session}, err
		})
	})
	must(t, err)
	defer mail.Close()
	in, _ := durableInstall(t)
	in = in.with("AZURE_AUTHORITY_HOST="+entra.URL, "WEIR_SMTP_URL="+mail.URL, "WEIR_MAIL_FROM=weir@example.com",
		"WEIR_SMTP_TENANT_ID=contoso", "WEIR_SMTP_CLIENT_ID=mailer", "WEIR_SMTP_CLIENT_SECRET=made-up-secret")

	runs := []*process{
		in.run(0, "doctor").wantPrinted("admits Weir and its sender"),
		in.run(0, "doctor", "--mail-to", "ana@example.com").wantPrinted("took a mail for ana@example.com"),
		in.with("WEIR_SMTP_CLIENT_SECRET=made-up-wrong").wantFailures("refused the client secret").wantPrinted("WEIR_SMTP_CLIENT_SECRET"),
		in.with("WEIR_MAIL_FROM=other@example.com").wantFailures("needs the permission SMTP.SendAsApp"),
	}
	entra.Close()
	runs = append(runs, in.wantFailures("got no token"))

	if mails := mail.Mails(); len(mails) != 1 || mails[0].To != "ana@example.com" {
		t.Errorf("the test mail: %+v", mails)
	}
	for _, p := range runs {
		printed := p.stdout.String() + p.stderr.String()
		if strings.Contains(printed, "made-up-") {
			t.Errorf("the doctor printed a secret: %s", printed)
		}
	}
}
