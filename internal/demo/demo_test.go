package demo

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/auth"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/report"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/webtest"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// seeded is a site with a small demo in it.
type seeded struct {
	*webtest.Site
	t    *testing.T
	acme *tenant
}

func TestTheStoryHoldsOnAnyDate(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]string{
		"the 1st, just after midnight": "2026-03-01T00:05:00-05:00",
		"mid-month":                    "2026-06-16T11:00:00-04:00",
		"the 31st, late":               "2026-12-31T23:40:00-05:00",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site, now := webtest.New(t), must(time.Parse(time.RFC3339, start))
			site.Clock.Set(now)
			world := must(Seed(t.Context(), site.Pool, site.Redis, Options{Now: now, Seed: 1, Size: 0.2, Password: "made-up password", Secret: webtest.Secret, ProviderURL: "http://127.0.0.1:1"}))
			s := seeded{site, t, world.tenants[0]}
			s.wantBudgets(world.TryKey())
			s.wantWeekdaysAndASpike()
			s.wantMishaps()
			s.wantTagsAndADepartment()
			s.wantRuns(world.TryKey())
			s.wantExportToApplyUnchanged()
			s.Admin(http.MethodGet, "/providers/owlworks/reconciliation?from="+now.AddDate(0, 0, -30).Format(time.DateOnly), "").Want(http.StatusOK,
				`findings.#(cause%"wrong_price").model=sage-large`, `findings.#(cause%"outside_weir").model=sage-medium`)
			s.Admin(http.MethodGet, "/tenants/acme/alerts?personal=false", "").Want(http.StatusOK,
				`items.#(title%"Team Marketing*").data.threshold=100`, `items.#(title%"Team Machine learning*").data.threshold=80`, `items.#(type%"usage.*").data.tenant=acme`)
			s.Admin(http.MethodGet, "/tenants/acme/directory", "").Want(http.StatusOK, "keys.0="+directoryKey, "users=21", "inactive_users=1", "groups=3")
			s.wantRefusals(s.acme, blockedTeam+"-monthly", 5)
			s.wantRefusals(world.tenants[1], "tier.free.requests-per-second", Days)
			s.Admin(http.MethodGet, "/tenants/acme/audit?kind=grant", "").Want(http.StatusOK, "items.0.actor="+acmeFinance)
			s.Admin(http.MethodGet, "/tenants/acme/grant-requests?status=pending", "").Want(http.StatusOK, "items.0.member="+acmeMember, "items.0.subject=team:"+nearTeam)
			for _, balance := range []string{"acme/limits/comet-couriers-credit", "tinyco/limits/prepaid-credit"} {
				history := s.Admin(http.MethodGet, "/tenants/"+balance+"/balance", "").Want(http.StatusOK, "items.#=3", "owed=0")
				if history.Get("balance") == "0" || history.Get("expired") == "0" {
					t.Errorf("%s has no balance, or nothing that expired: %s", balance, history.Body)
				}
			}
			if found := must(s.Upkeep.Verify(t.Context(), false)); len(found.Differences) > 0 || found.Tenants != 3 || found.Counters == 0 {
				t.Errorf("verify found %+v", found)
			}
		})
	}
}

func (s seeded) wantBudgets(key string) {
	share := func(team string) float64 {
		status := must(s.Limits.Status(s.t.Context(), auth.WholeTenant(s.acme.ID), team+"-monthly", ""))
		return must(strconv.ParseFloat(string(status.Used), 64)) / must(strconv.ParseFloat(string(status.Amount), 64))
	}
	for team, want := range map[string][2]float64{nearTeam: {0.8, 0.95}, blockedTeam: {1, 1}, "product": {0.1, 0.8}, "company": {0.1, 0.8}, department: {0.1, 0.9}} {
		if got := share(team); got < want[0] || got > want[1] {
			s.t.Errorf("%s has used %.5f of its budget; want %v", team, got, want)
		}
	}
	if forecast := s.Admin(http.MethodGet, "/tenants/acme/limits/ml-monthly/forecast", "").Want(http.StatusOK); forecast.Get("runs_out_at") == "" {
		s.t.Errorf("the near team will not run out: %s", forecast.Body)
	}
	reserve := func(team string) webtest.Answer {
		return s.Call(key, http.MethodPost, "/v1/reserve", `{"model": "wren-mini", "team": "`+team+`", "input_tokens": 1, "max_output_tokens": 1}`)
	}
	reserve(nearTeam).Want(http.StatusOK)
	reserve(blockedTeam).Want(http.StatusTooManyRequests, "error.limit=marketing-monthly")
}

func (s seeded) wantWeekdaysAndASpike() {
	query := report.Query{Range: report.Range{From: s.acme.history.Start, To: s.acme.history.End}, GroupBy: []report.Dimension{report.Day}, PageSize: 1000}
	days, calls := must(s.Reports.Usage(s.t.Context(), auth.WholeTenant(s.acme.ID), query)).Rows, map[bool]int64{}
	for _, row := range days {
		calls[isWeekend(row.Start.In(s.acme.days.Zone))] += row.Requests
	}
	if len(days) < Days || calls[false]/5 < 3*(calls[true]/2) {
		s.t.Errorf("%d days have calls: %d on weekdays and %d at weekends", len(days), calls[false], calls[true])
	}

	query.Team, query.GroupBy, query.Sort, query.PageSize = new(spikeTeam), []report.Dimension{report.Hour}, report.Cost, 3
	hours := must(s.Reports.Usage(s.t.Context(), auth.WholeTenant(s.acme.ID), query)).Rows
	if hours[0].Cost < 5*hours[2].Cost || s.acme.history.End.Sub(hours[0].Start) > 8*day {
		s.t.Errorf("the most expensive hour, %s, cost $%s, and the third $%s", hours[0].Hour, hours[0].Cost, hours[2].Cost)
	}
}

func (s seeded) wantMishaps() {
	seen := map[string]bool{}
	for _, entry := range must(ledger.New(s.Pool, s.Clock.Now).After(s.t.Context(), s.acme.ID, 0, 1<<40)) {
		if wait := entry.BookedAt.Sub(entry.At); wait <= 0 || wait > lateBy || entry.BookedAt.After(s.Clock.Now()) {
			s.t.Fatalf("a call at %s was booked at %s", entry.At, entry.BookedAt)
		}
		seen[string(entry.Kind)] = true
		for what, shown := range map[string]bool{
			"correction": entry.Step == 1 && entry.Change.Cost < 0, "images": entry.Change.Usage.Units[images] > 0,
			"cached step": entry.Run != "" && entry.Change.CacheSavings > 0, "downgrade": entry.Team == "support" && entry.Model == sageSmall,
		} {
			seen[what] = seen[what] || shown
		}
	}
	for _, what := range []string{"settle", "release", "expiry", "correction", "images", "cached step", "downgrade"} {
		if !seen[what] {
			s.t.Errorf("the ledger has no %s", what)
		}
	}
}

func (s seeded) wantRefusals(t *tenant, limit string, days int) {
	counts := must(s.Refusals.Counts(s.t.Context(), auth.WholeTenant(t.ID), calendar.Period{Start: t.daysAgo(days, 0), End: t.history.End}, nil))
	for _, count := range counts.ByLimit {
		if count.Limit == limit && count.Refused > 0 {
			return
		}
	}
	s.t.Errorf("%s was not refused by %s, only %v", t.Name, limit, counts.ByLimit)
}

func TestEveryDateIsInMidMonth(t *testing.T) {
	t.Parallel()
	for now := time.Date(2027, time.January, 1, 12, 0, 0, 0, time.UTC); now.Year() < 2029; now = now.Add(day) {
		month := calendar.Calendar{Zone: time.UTC, MonthStartsOn: midMonthStart(now)}.Period(calendar.Month, now)
		if now.Sub(month.Start) < 11*day || month.End.Sub(now) < 6*day {
			t.Errorf("%s is near an end of the month %v", now, month)
		}
	}
}

func TestPeopleDiffer(t *testing.T) {
	t.Parallel()
	names := new(nameSource).take(len(strings.Fields(firstNames)) * len(strings.Fields(lastNames)))
	slices.Sort(names)
	if distinct := len(slices.Compact(slices.Clone(names))); distinct != len(names) || distinct < 500 {
		t.Errorf("%d of %d names differ", distinct, len(names))
	}
}

func TestOnlyTheSpikeRaisesASpikeAlert(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	world := must(Seed(t.Context(), site.Pool, site.Redis, Options{Now: webtest.Start, Seed: 1, Size: 1, Password: "made-up password", Secret: webtest.Secret, ProviderURL: "http://127.0.0.1:1"}))
	// The last minute of a quarter hour sees the most.
	for at := world.tenants[0].history.Start.Add(-time.Minute); at.Before(webtest.Start); at = at.Add(ledger.Quarter) {
		site.Clock.Set(at)
		must(site.Alerts.CheckSpikes(t.Context()))
	}
	var spiking string
	if err := site.Pool.QueryRow(t.Context(), "SELECT string_agg(data ->> 'subject', ' ') FROM alerts WHERE type = 'spend.spike'").Scan(&spiking); err != nil || spiking != "team:"+spikeTeam {
		t.Errorf("spike alerts are about %q: %v", spiking, err)
	}
}
