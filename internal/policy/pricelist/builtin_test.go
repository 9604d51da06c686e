package pricelist_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/policy/pricelist"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/webtest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type site struct {
	*webtest.Site
	t *testing.T
}

func start(t *testing.T) site {
	t.Parallel()
	return site{webtest.New(t), t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s site) install() { must(s.t, s.Policy.UpdateBuiltIn(s.t.Context(), webtest.Start)) }

func (s site) has(model string, fields ...string) {
	s.t.Helper()
	s.Admin(http.MethodGet, "/models/"+model, "").Want(http.StatusOK, fields...)
}

func (s site) wantEdits(want int) {
	s.t.Helper()
	var edits int
	must(s.t, s.Pool.QueryRow(s.t.Context(), "SELECT count(*) FROM audit_entries WHERE kind = 'price_list'").Scan(&edits))
	if edits != want {
		s.t.Errorf("%d edits by price lists, want %d", edits, want)
	}
}

func TestTheBuiltInListIsSound(t *testing.T) {
	for year, flash := range map[int]money.Decimal{2026: "0.75", 2027: "1.5"} {
		date, models, err := pricelist.BuiltIn(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC))
		must(t, err)
		_, err = time.Parse(time.DateOnly, date)
		must(t, err)
		input := map[string]money.Decimal{}
		for _, m := range models {
			for _, name := range append(m.Aliases, m.Name) {
				if input[name] != "" {
					t.Errorf("%s is listed twice", name)
				}
				input[name] = m.Prices.Input
			}
			if warnings := m.Prices.Warnings(nil); len(warnings) > 0 && m.Prices.LongContext == nil {
				t.Errorf("%s: %v", m.Name, warnings)
			}
		}
		if input["gemini-3.7-flash"] != flash || input["claude-sonnet-5"] != "2" || input["gpt-5.6"] != "4" {
			t.Errorf("input prices in %d: %v", year, input)
		}
	}
}

func TestManyNodesInstallOnce(t *testing.T) {
	s := start(t)
	s.Put("/tenants/acme", `{}`)
	key := s.Put("/tenants/acme/keys/app", `{"access": ["enforce"]}`).Get("secret")
	const call = `{"model": "claude-haiku-4-5-20251001", "usage": {"input_tokens": 1000, "cache_write_1h_tokens": 1000, "units": {"web_searches": 1}}}`
	s.Call(key, http.MethodPost, "/v1/consume", call).Want(http.StatusBadRequest)
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			if err := s.Policy.UpdateBuiltIn(t.Context(), webtest.Start); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
	s.Call(key, http.MethodPost, "/v1/consume", call).Want(http.StatusOK, "cost=0.013")

	// With nothing to do, a start does not wait for the lock.
	tx, err := s.Pool.Begin(t.Context())
	must(t, err)
	_, err = tx.Exec(t.Context(), "SELECT FROM installation FOR UPDATE")
	must(t, err)
	s.install()
	must(t, tx.Rollback(t.Context()))
	s.wantEdits(1)
}

func TestANewerListLeavesTheOperatorsWorkAlone(t *testing.T) {
	s := start(t)
	s.install()
	s.Admin(http.MethodPatch, "/models/gpt-4o", `{"prices": {"input": "14"}}`).Want(http.StatusOK, "source=operator")
	s.Admin(http.MethodDelete, "/models/gpt-4.1", "").Want(http.StatusNoContent)
	s.Put("/models/gpt-5.1-2025-11-13", `{"prices": {"input": "7"}}`)
	s.Put("/models/mine", `{"prices": {"input": "7"}, "aliases": ["gpt-5.6", "gpt-5.6"]}`)
	s.Admin(http.MethodPut, "/models/other", `{"prices": {"input": "7"}, "aliases": ["gpt-5.6"]}`).Want(http.StatusConflict)
	s.imports(`{"gpt-5.2": {"litellm_provider": "openai", "input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6}}`, "?include_suspicious=true")
	s.install()
	s.wantEdits(2)

	_, newer, err := pricelist.BuiltIn(webtest.Start)
	must(t, err)
	for _, m := range newer {
		m.Prices.Input = "0.5"
	}
	must(t, s.Policy.InstallBuiltIn(t.Context(), "2999-01-01", append(newer, domain.Model{Name: "added", Prices: newer[0].Prices})))
	// An older Weir that starts later changes nothing.
	s.install()
	s.has("gpt-5.1", "prices.input=0.5", "source=built_in", "source_date=2999-01-01", "aliases.#=0")
	s.has("added", "source=built_in")
	s.has("gpt-4o", "prices.input=14")
	s.has("gpt-5.2", "prices.input=1", "source=import", "aliases.0=gpt-5.2-2025-12-11")
	s.has("gpt-5.1-2025-11-13", "prices.input=7")
	s.has("mine", "aliases.0=gpt-5.6")
	s.Admin(http.MethodGet, "/models/gpt-4.1", "").Want(http.StatusNotFound)
}

func TestACorrectionOfTheSameDateIsInstalled(t *testing.T) {
	s := start(t)
	date, released, err := pricelist.BuiltIn(webtest.Start)
	must(t, err)
	for _, m := range released {
		delete(m.Prices.ServiceTiers, pricing.Regional)
	}
	must(t, s.Policy.InstallBuiltIn(t.Context(), date, released))
	s.install()
	s.has("claude-haiku-4-5", "prices.service_tiers.regional=1.1")
}

func TestPublishedFiguresAreBilledOnAFreshInstall(t *testing.T) {
	s := start(t)
	s.install()
	for name, protocol := range map[string]string{"openai": "openai", "anthropic": "anthropic"} {
		s.Put("/providers/"+name, `{"protocol": "`+protocol+`", "base_url": "http://127.0.0.1:1", "credentials": [{}]}`)
	}
	s.Put("/tenants/acme", `{}`)
	key := s.Put("/tenants/acme/keys/app", `{"access": ["enforce"]}`).Get("secret")

	const tokens = `"input_tokens": 1000, "output_tokens": 1000`
	for _, c := range []struct{ model, tier, usage, cost string }{
		{"gpt-5.5", "priority", tokens, "0.0875"},
		{"gpt-5.5", "flex", tokens, "0.0175"},
		{"gpt-5.6-sol", "priority", tokens, "0.048"},
		{"gpt-6-astra", "fast", tokens, "0.12"},
		{"gpt-6-astra", "ultrafast", tokens, "0.36"},
		{"gpt-6-astra", "", `"cache_write_tokens": 1000, "cache_write_12h_tokens": 1000`, "0.025"},
		{"gpt-5.5", "", `"units": {"containers": 1, "web_searches": 1}`, "0.04"},
		{"claude-opus-5-5", "fast", tokens, "0.048"},
		{"claude-opus-5-5", "priority", tokens, "0.024"},
		{"claude-haiku-4-5", "standard+regional", tokens, "0.0066"},
		{"gemini-3.5-flash", "priority+regional", tokens, "0.02079"},
		{"gemini-2.5-pro", "flex+regional", tokens, "0.005625"},
		// These are newer than the list.
		{"claude-opus-5-6", "", tokens, "0.03"},
		{"claude-sonnet-5-6", "", tokens, "0.018"},
		{"claude-fable-5-2", "", tokens, "0.06"},
		{"gpt-6.3-astra", "", tokens, "0.06"},
		{"gpt-7", "", tokens, "0.06"},
		{"gpt-7-pro", "", tokens, "0.21"},
		{"gpt-image-2.6-sunburst", "", `"output_tokens": 7000`, "0.21"},
	} {
		body := fmt.Sprintf(`{"model": %q, "service_tier": %q, "usage": {%s}}`, c.model, c.tier, c.usage)
		if answer := s.Call(key, http.MethodPost, "/v1/consume", body); answer.Get("cost") != c.cost {
			t.Errorf("%s: got %s, want a cost of %s", body, answer.Body, c.cost)
		}
	}

	s.has("gpt-4.1", "prices.units.web_searches:preview=0.025", "prices.units.containers:64g=1.92")
	s.has("gemini-3-pro-image", "prices.output=12", "prices.image_output=120")
}

func TestRetiredModelsAreDroppedUnlessTheyAreInUse(t *testing.T) {
	s := start(t)
	var old []domain.Model
	for _, name := range []string{"o1", "o3", "o3-mini", "o4-mini", "gpt-4"} {
		old = append(old, domain.Model{Name: name, Prices: &pricing.Prices{TokenPrices: pricing.TokenPrices{Input: "1"}}})
	}
	must(t, s.Policy.InstallBuiltIn(t.Context(), "2026-01-01", old))

	s.Put("/tenants/acme", `{}`)
	key := s.Put("/tenants/acme/keys/app", `{"access": ["enforce"]}`).Get("secret")
	s.Call(key, http.MethodPost, "/v1/consume", `{"model": "o3", "usage": {"input_tokens": 1}}`).Want(http.StatusOK)
	s.Put("/tenants/acme/limits/cheaper", `{"scope": "tenant", "meter": "cost", "amount": "1", "window": "total",
		"action": "downgrade", "downgrade_to": "o3-mini"}`)
	s.Put("/tenants/acme/tiers/basic", `{"context_overflow": "summarize", "summary_model": "o4-mini"}`)
	s.Admin(http.MethodPatch, "/models/gpt-4", `{"prices": {"input": "2"}}`).Want(http.StatusOK)

	s.install()

	s.Admin(http.MethodGet, "/models/o1", "").Want(http.StatusNotFound)
	for _, kept := range []string{"o3", "o3-mini", "o4-mini", "gpt-4"} {
		s.has(kept)
	}
}

func TestARepriceIsOfferedForEveryPriceThatDiffersFromTodays(t *testing.T) {
	s := start(t)
	s.Put("/tenants/acme", `{}`)
	key := s.Put("/tenants/acme/keys/app", `{"access": ["enforce"]}`).Get("secret")
	for _, price := range []string{"2", "200", "20", "2"} {
		s.Put("/models/m", `{"prices": {"input": "`+price+`"}}`)
		s.Call(key, http.MethodPost, "/v1/consume", `{"model": "m", "usage": {"input_tokens": 1000}}`).Want(http.StatusOK)
		s.Clock.Advance(time.Hour)
	}

	period, used, err := s.Upkeep.PreviousPrices(t.Context(), "m")
	must(t, err)
	if !used || !period.Start.Equal(webtest.Start.Add(time.Hour)) {
		t.Errorf("got the range %v, used %t, want one from when the first wrong price was set", period, used)
	}

	body := fmt.Sprintf(`{"from": %q, "to": %q}`, period.Start.Format(time.RFC3339), period.End.Format(time.RFC3339))
	s.Admin(http.MethodPost, "/models/m/reprice", body).Want(http.StatusOK, "calls=2", "cost_change=-0.216")
}

func TestAnAnnouncedPriceTakesEffectWithoutARestart(t *testing.T) {
	s := start(t)
	checkPrices := func() {
		_, err := s.Jobs.RunOnce(t.Context(), "check-prices")
		must(t, err)
	}
	eve := time.Date(2026, time.December, 31, 23, 0, 0, 0, time.UTC)
	s.Clock.Advance(eve.Sub(s.Clock.Now()))
	must(t, s.Policy.UpdateBuiltIn(t.Context(), eve))
	checkPrices()
	s.has("gemini-3.7-flash", "prices.input=0.75")
	s.wantEdits(1)

	s.Clock.Advance(time.Hour)
	checkPrices()
	s.has("gemini-3.7-flash", "prices.input=1.5", "source=built_in")
}
