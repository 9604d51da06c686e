package pricelist_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/money"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/pricelist"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/web/webtest"
)

func TestMain(m *testing.M) { testenv.Main(m) }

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

func (s site) install() { must(s.t, pricelist.Install(s.t.Context(), s.Policy, webtest.Start)) }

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
			if warnings := m.Prices.Warnings(nil); len(warnings) > 0 && m.Name != "o1-pro" && m.Prices.LongContext == nil {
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
			if err := pricelist.Install(t.Context(), s.Policy, webtest.Start); err != nil {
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
	s.Admin(http.MethodPatch, "/models/o1", `{"prices": {"input": "14"}}`).Want(http.StatusOK, "source=operator")
	s.Admin(http.MethodDelete, "/models/o3", "").Want(http.StatusNoContent)
	s.Put("/models/gpt-5-2025-08-07", `{"prices": {"input": "7"}}`)
	s.Put("/models/mine", `{"prices": {"input": "7"}, "aliases": ["gpt-5.6", "gpt-5.6"]}`)
	s.Admin(http.MethodPut, "/models/other", `{"prices": {"input": "7"}, "aliases": ["gpt-5.6"]}`).Want(http.StatusConflict)
	s.imports(`{"o3-mini": {"litellm_provider": "openai", "input_cost_per_token": 1e-6, "output_cost_per_token": 4e-6}}`, "?include_suspicious=true")
	s.install()
	s.wantEdits(2)

	_, newer, err := pricelist.BuiltIn(webtest.Start)
	must(t, err)
	for _, m := range newer {
		m.Prices.Input = "0.5"
	}
	must(t, s.Policy.InstallBuiltIn(t.Context(), "2999-01-01", append(newer, policy.Model{Name: "added", Prices: newer[0].Prices})))
	// An older Weir that starts later changes nothing.
	s.install()
	s.has("gpt-5", "prices.input=0.5", "source=built_in", "source_date=2999-01-01", "aliases.#=0")
	s.has("added", "source=built_in")
	s.has("o1", "prices.input=14")
	s.has("o3-mini", "prices.input=1", "source=import", "aliases.0=o3-mini-2025-01-31")
	s.has("gpt-5-2025-08-07", "prices.input=7")
	s.has("mine", "aliases.0=gpt-5.6")
	s.Admin(http.MethodGet, "/models/o3", "").Want(http.StatusNotFound)
}

func TestPriorityIsNeverBilledAsStandard(t *testing.T) {
	s := start(t)
	s.install()
	s.has("gpt-5.5", "prices.service_tiers.priority=2.5", "prices.service_tiers.flex=0.5")
	s.has("gpt-5.4", "prices.service_tiers.priority=2")
}
