package alert_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/testkit/webtest"
)

func TestAdminsHearWhenTheOnlyChannelTurnsOutToBeGone(t *testing.T) {
	s := start(t)
	gone := webtest.NewReceiver(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusGone) })
	s.Put(acme+"/channels/chat", `{"type": "slack", "url": "`+gone.URL+`"}`)
	s.budget("b", "team:ml", "1", `, "channels": ["chat"]`)

	for _, cents := range []int{50, 30} {
		s.spend("ana", cents)
		s.pass()
		s.lastMail("none of this alert’s channels could take it")
	}
	s.same("receivers", s.receivers(), "admin@example.com", "admin@example.com")
}

func TestQueuedMailGoesToNobodyWhoHasLeft(t *testing.T) {
	t.Parallel()
	// No node delivers yet, so the mail waits in the queue.
	s := &site{Site: webtest.New(t), t: t, hook: webtest.NewReceiver(t, nil)}
	s.Node = s.AddNode(webtest.WithIdleMail)
	s.fill()
	for _, name := range []string{"removed", "demoted"} {
		s.addAccount(name+"@example.com", account.Admin, "acme")
	}
	s.addAccount("ex-member@example.com", account.Viewer, "acme")
	users := []string{"ana", "disabled", "deleted", "ex-member"}
	for _, name := range users {
		s.Put(acme+"/users/"+name, `{"email": "`+name+`@example.com"}`)
	}
	const list = `{"type": "email", "to": ["finance@example.com", "Disabled@example.com", "ex-member@example.com"`
	s.Put(acme+"/channels/list", list+`, "dropped@example.com"]}`)
	s.budget("team", "team:ml", "4", `, "alert_at": [50, 60]`)
	s.budget("each", "user:*", "1", `, "alert_at": [50]`)
	for _, name := range users {
		s.spend(name, 50)
	}
	s.pass()

	s.Admin(http.MethodDelete, acme+"/members/removed@example.com", "").Want(http.StatusNoContent)
	s.Admin(http.MethodDelete, acme+"/members/ex-member@example.com", "").Want(http.StatusNoContent)
	s.Admin(http.MethodPut, acme+"/members/demoted@example.com/access", `{"role": "viewer"}`).Want(http.StatusOK)
	s.Admin(http.MethodPatch, acme+"/users/disabled", `{"disabled": true}`).Want(http.StatusOK)
	s.Admin(http.MethodDelete, acme+"/users/deleted", "").Want(http.StatusNoContent)
	s.Put(acme+"/channels/list", list+`]}`)

	s.inbox = s.AddPostingNode()
	mailed := func() (names []string) {
		s.AwaitDeliveries()
		for _, mail := range s.inbox.Mails() {
			names = append(names, strings.TrimSuffix(mail.To, "@example.com"))
		}
		return names
	}
	s.same("mailed", mailed(), "admin", "ana", "finance")
	s.Admin(http.MethodGet, acme+"/deliveries?channel=list", "").Want(http.StatusOK,
		`items.#(recipient%"ex-member*").outcome=Not sent: this person was removed or disabled. Take their address off the channel.`)

	// An admin who enters the address again means it.
	s.Put(acme+"/channels/other", `{"type": "email", "to": ["ex-member@example.com"]}`)
	s.spend("ana", 40)
	s.pass()
	s.same("mailed", mailed(), "admin", "ana", "finance", "admin", "finance", "ex-member")
}

func TestATeamsAdminsHearOfTheirTeamsAlone(t *testing.T) {
	t.Parallel()
	s := &site{Site: webtest.New(t), t: t, hook: webtest.NewReceiver(t, nil)}
	s.Node = s.AddNode(webtest.WithIdleMail)
	s.fill()
	s.Put(acme+"/teams/eng", `{}`)
	s.Put(acme+"/teams/ml", `{"parent": "eng"}`)
	s.Put(acme+"/teams/sales", `{}`)
	for name, team := range map[string]string{"eng": "eng", "ml": "ml", "moved": "ml", "sales": "sales"} {
		spec := account.Spec{Email: name + "@example.com", Password: "a long enough phrase", Role: account.TeamAdmin, Tenant: "acme", Team: team}
		_, _, err := s.Accounts.Add(t.Context(), spec)
		s.must(nil, err)
	}
	for name, scope := range map[string]string{"ml": "team:ml", "eng": "team:eng", "all": "tenant"} {
		s.budget(name, scope, "1", `, "alert_at": [50]`)
	}
	s.spend("ana", 50)
	s.pass()
	s.Admin(http.MethodPut, acme+"/members/moved@example.com/access", `{"role": "team_admin", "team": "sales"}`).Want(http.StatusOK)

	s.inbox = s.AddPostingNode()
	s.AwaitDeliveries()
	var mailed []string
	for _, mail := range s.inbox.Mails() {
		mailed = append(mailed, strings.TrimSuffix(mail.To, "@example.com"))
	}
	s.same("mailed", mailed, "admin", "admin", "admin", "eng", "eng", "ml")
}
