package console_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/weir/weir/internal/account"
)

func TestUploadsListKeepsToTheViewersTeam(t *testing.T) {
	s := start(t)
	s.seed()
	admin := s.as(account.Admin, "acme", "")
	admin.get("/t/acme/uploads").is(http.StatusOK).shows("No uploads in this period.")
	for team, name := range map[string]string{"ml": "<script>model.zip", "sales": "leads.pdf"} {
		s.Call(s.secrets[team], http.MethodPost, "/v1/uploads?name="+url.QueryEscape(name), "bytes").Want(http.StatusAccepted)
	}
	admin.get("/t/acme/uploads").shows("model.zip", "leads.pdf", "Queued", "5 bytes").lacks("<script>model")
	admin.get("/t/acme/uploads?status=rejected").shows("No uploads match")
	s.as(account.Viewer, "acme", "ml").get("/t/acme/uploads?team=sales").is(http.StatusOK).shows("model.zip").lacks("leads.pdf")
}
