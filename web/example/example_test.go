package example_test

import (
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/standin"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/web/example"
	"github.com/weir/weir/web/webtest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestWhatEndUsersSee(t *testing.T) {
	s, provider := webtest.New(t), httptest.NewServer(&standin.Provider{})
	t.Cleanup(provider.Close)
	s.Put("/providers/p", `{"protocol": "openai", "base_url": "`+provider.URL+`/v1", "credentials": [{"api_key": "made-up"}]}`)
	s.Put("/models/wren-mini", `{"provider": "p", "prices": {"input": "1"}}`)
	s.Put("/tenants/globex", `{}`)
	s.Put("/tenants/globex/tiers/professional", `{"features": {"ads": false}}`)
	s.Put("/tenants/globex/tiers/free", `{"features": {"ads": true}, "max_output_tokens": 1024, "limits": [
		{"name": "day", "meter": "requests", "amount": "5", "window": "calendar", "per": "day"},
		{"name": "minute", "meter": "tokens", "amount": "10000", "window": "sliding", "per": "1m"}]}`)
	e := echo.New()
	e.Any("/v1/*", echo.WrapHandler(s.Handler))
	(&example.App{Key: s.Put("/tenants/globex/keys/app", `{"access": ["gateway", "enforce"]}`).Get("secret")}).Mount(e)
	app := httptest.NewServer(e)
	t.Cleanup(app.Close)

	send := func(tier, try string, wants ...string) {
		t.Helper()
		response, err := http.PostForm(app.URL+example.Path, url.Values{"visitor": {"v"}, "tier": {tier}, "try": {try}, "text": {"<b>Hi"}})
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		for _, want := range append(wants, "!<b>") {
			if text, absent := strings.CutPrefix(want, "!"); strings.Contains(string(body), text) == absent {
				t.Errorf("want %s in %s", want, body)
			}
		}
		s.Enforce.Drain()
		s.Clock.Advance(2 * time.Second)
	}
	send("professional", "", standin.Text, "!Advertisement")
	send("free", "document", standin.Text, "Advertisement", "!notice")
	send("free", "document", "a little fast", "data-countdown", html.EscapeString("<b>Hi"))
	send("free", "busy", "over capacity", "data-countdown")
	send("free", "", standin.Text)
	send("free", "", "!notice")
	send("free", "", "You have used 80% of your daily allowance")
	send("free", "", standin.Text)
	send("free", "", "all of your allowance", `datetime="2026-06-16T00:00:00Z"`, "!data-countdown")
}
