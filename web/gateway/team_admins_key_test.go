package gateway_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/policy"
)

func TestATeamAdminsKeyNamesNobodyFromOutside(t *testing.T) {
	s := start(t)
	s.Put(acme+"/tiers/pro", `{}`)
	s.Put(acme+"/teams/ml", `{}`)
	s.Put(acme+"/teams/vision", `{"parent": "ml"}`)
	s.Put(acme+"/teams/sales", `{}`)
	s.Put(acme+"/users/ana", `{"team": "ml"}`)
	s.Put(acme+"/users/bo@example.com", `{"team": "sales", "tier": "pro"}`)
	s.Put(acme+"/users/no-team", `{"tier": "pro"}`)
	s.Put(acme+"/users/gone", `{"team": "sales", "disabled": true}`)
	s.Put(acme+"/keys/laptop", `{"user": "no-record"}`)

	asAdmin := audit.WithActor(t.Context(), "admin@example.com")
	asLead := policy.AsTeamAdmin(asAdmin, "ml")
	rotate := func(ctx context.Context) {
		key, err := s.Policy.RotateKey(ctx, 1, "made", "")
		must(t, err)
		s.key = key.Secret
	}
	made, err := s.Policy.Keys(1).Create(asLead, "made", domain.Key{Team: "vision"})
	must(t, err)
	s.key = made.Secret

	for _, user := range []string{"ana", "a-customer"} {
		s.chat("", "X-Weir-User", user).Want(http.StatusOK)
		s.booked("user="+user, "team=vision")
	}
	for _, user := range []string{"Bo@Example.com", "no-team", "no-record"} {
		s.chat("", "X-Weir-User", user).Want(http.StatusForbidden)
		s.Call(s.key, http.MethodGet, "/v1/quota?user="+user, "").Want(http.StatusForbidden)
		s.chat(`, "user": "` + user + `"`).Want(http.StatusOK)
		s.booked("user=", "tier=", "team=vision")
	}
	s.chat(`, "user": "gone"`).Want(http.StatusForbidden)
	s.Admin(http.MethodDelete, acme+"/keys/laptop", "").Want(http.StatusNoContent)
	s.chat("", "X-Weir-User", "no-record").Want(http.StatusOK)

	// What counts is who holds the secret, and not who saved the key last.
	s.Admin(http.MethodPatch, acme+"/keys/made", `{"priority": "batch"}`).Want(http.StatusOK)
	s.chat("", "X-Weir-User", "no-team").Want(http.StatusForbidden)
	rotate(asAdmin)
	s.chat("", "X-Weir-User", "no-team").Want(http.StatusOK)
	rotate(asLead)
	s.chat("", "X-Weir-User", "no-team").Want(http.StatusForbidden)

	s.key = s.Put(acme+"/keys/own", `{"user": "ana"}`).Get("secret")
	_, _, err = s.Policy.Keys(1).Put(asLead, "own", domain.Key{Team: "ml"})
	must(t, err)
	s.chat("", "X-Weir-User", "no-team").Want(http.StatusForbidden)
}
