package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/cmd/weir/node"
	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/people/erasure"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/webtest"
)

func (s *site) erase(user string) (alias string) {
	s.t.Helper()
	return s.Admin(http.MethodPost, acmePath+"/users/"+user+"/erase", "").Want(http.StatusOK, "finished=true").Get("alias")
}

func (s *site) spentBy(user, cost string) {
	s.t.Helper()
	s.Admin(http.MethodGet, acmePath+"/usage?from=2026-05-01&user="+user, "").Want(http.StatusOK, "total.cost="+cost)
}

func (s *site) settle(key, id string) {
	s.t.Helper()
	s.Call(key, http.MethodPost, "/v1/settle", `{"id": "`+id+`", "usage": {"input_tokens": 500000}}`).Want(http.StatusOK)
}

func (s *site) exec(sql string) {
	s.t.Helper()
	_, err := s.Pool.Exec(s.t.Context(), sql)
	must(s.t, err)
}

func TestErasingSomeoneWhoUsedEverything(t *testing.T) {
	for _, name := range []string{"zelda", zeldaEmail} {
		t.Run(name, func(t *testing.T) {
			z := startZelda(t, name)
			other := z.AddNode()
			other.Call(z.appKey, http.MethodGet, "/v1/quota?user="+name, "").Want(http.StatusOK)
			z.runJobs()
			z.isFoundIn("entries.user_name", "entries.key_name", "entries.run", "entries.tags", "entries.author", "entries.reason",
				"entries.details", "rollups.", "runs.", "tag_quarters.", "tag_rollups.", "refusals.", "refusal_counts.",
				"audit_entries.actor", "audit_entries.before", "alerts.", "alert_marks.", "deliveries.content", "grant_requests.",
				"grants.", "top_ups.", "accounts.", "revoked_member_keys.", "stored_items.description", "batches.", "lasting_calls.",
				"uploads.", "stopped_runs.", "channels.", "directory_users.profile", "redis hash", "redis string", "redis zset")
			totals := z.totals()
			spent := z.Admin(http.MethodGet, acmePath+"/usage?from=2026-05-01&user="+name, "").Get("total.cost")

			answer := z.Admin(http.MethodPost, acmePath+"/users/"+name+"/erase", "").Want(http.StatusOK, "finished=true", "created_keys.#=1")
			alias := answer.Get("alias")
			z.hasNowhere(name, "quill")
			if after := z.totals(); after != totals {
				t.Errorf("the totals were\n%s and are\n%s", totals, after)
			}
			z.spentBy(alias, spent)
			z.verifies()
			z.browser.isSignedOut()
			z.Admin(http.MethodGet, acmePath+"/channels/leads", "").Want(http.StatusOK, `to=["lead@example.com"]`)
			z.Admin(http.MethodGet, acmePath+"/keys/"+answer.Get("created_keys.0"), "").Want(http.StatusOK, "name="+alias+"-service")
			z.Admin(http.MethodGet, acmePath+"/limits/"+alias+"-cap", "").Want(http.StatusOK, "scope=user:"+alias)
			if again := z.erase(name); again != alias {
				t.Errorf("a repeat answered %q, not %q", again, alias)
			}

			// Her open calls end in every way: one is settled on another node, one expires, and her batch is booked.
			other.Call(z.appKey, http.MethodPost, "/v1/settle", `{"id": "`+z.open[1]+`", "usage": {"input_tokens": 9}}`).Want(http.StatusOK)
			z.Clock.Advance(2 * time.Hour)
			z.runJobs("close-holds", "follow-batches", "rollups", "alerts")
			z.Admin(http.MethodGet, acmePath+"/holds", "").Want(http.StatusOK, "items.#=0")
			z.hasNowhere(name, "quill")

			// The one that expired is settled after Weir has forgotten her names.
			z.Clock.Advance(erasure.Watch)
			z.runJobs("finish-erasures")
			if kept := z.count("SELECT count(*) FROM erasures"); kept != 0 {
				t.Errorf("%d erasures still have their names", kept)
			}
			z.settle(z.appKey, z.open[0])
			z.runJobs("rollups", "alerts")
			z.hasNowhere(name, "quill")
			z.verifies()

			// Her name is free, and no node has kept her limits for it.
			other.Call(z.appKey, http.MethodPost, "/v1/consume", `{"model": "chat", "user": "`+name+`", "usage": {"input_tokens": 20000000}}`).Want(http.StatusOK)
			z.spentBy(name, "40")
		})
	}
}

func TestAnErasureLeavesOthersAlone(t *testing.T) {
	s := start(t, testkit.OwnRedis)
	s.seedAna()
	s.Put(acmePath+"/limits/rpm", `{"scope": "user:*", "meter": "requests", "amount": "1", "window": "bucket", "per": "1h"}`)
	s.Put("/tenants/globex/users/ml", `{}`)
	others := []string{"ml-bot", "html", "ML", "jo.ml@example.com"}
	for _, user := range append(others, "ml") {
		s.consumeAs("ml", user, 1).Want(http.StatusOK)
	}
	s.Put(acmePath+"/users/ml", `{"email": "ml@example.com"}`)
	s.Put(acmePath+"/users/ml-bot", `{"email": "ml@example.com"}`)
	policy := s.Admin(http.MethodGet, acmePath+"/limits", "").Body

	s.spentBy(s.erase("ml"), "1")
	s.spentBy("ml", "0")
	for _, user := range others {
		s.spentBy(user, "1")
		s.consumeAs("ml", user, 1).Want(http.StatusTooManyRequests)
	}
	if after := s.Admin(http.MethodGet, acmePath+"/limits", "").Body; after != policy {
		t.Errorf("the limits were %s, and are %s", policy, after)
	}
	s.Admin(http.MethodGet, acmePath+"/limits/ml-total/status", "").Want(http.StatusOK, "used=14")
	s.Admin(http.MethodGet, acmePath+"/keys/app-ml", "").Want(http.StatusOK, "team=ml")
	s.Admin(http.MethodGet, acmePath+"/users/ml-bot", "").Want(http.StatusOK, "email=", "disabled=false")
	s.Admin(http.MethodGet, acmePath+"/audit?kind=team&name=ml", "").Want(http.StatusOK, "items.0.after.name=ml")
	s.Admin(http.MethodGet, "/tenants/globex/users/ml", "").Want(http.StatusOK)
	s.verifies()
}

func TestErasingSomeoneWithoutARecord(t *testing.T) {
	s := start(t, testkit.OwnRedis)
	s.seed()
	for name, body := range map[string]string{"yuri": `{"email": "y.vane@example.org"}`, "wilma": `{"email": "w.oake@example.org"}`, "ulric": `{"email": "u.pell@example.org", "disabled": true}`} {
		s.consumeAs("ml", name, 1).Want(http.StatusOK)
		s.Put(acmePath+"/users/"+name, body)
		s.Admin(http.MethodDelete, acmePath+"/users/"+name, "").Want(http.StatusNoContent)
	}
	s.signedIn("y.vane@example.org", account.Member)
	for _, name := range []string{"Xénia Ørn", "4207719"} {
		s.consumeAs("ml", name, 1).Want(http.StatusOK)
	}
	// Retention has left only the rollups of these calls.
	s.Clock.Advance(72 * time.Hour)
	_, err := s.Upkeep.DropOldCalls(t.Context(), 1)
	must(t, err)

	for _, name := range []string{"yuri", "W.Oake@example.org", "ulric", "X%C3%A9nia%20%C3%98rn", "4207719", "never-seen"} {
		s.erase(name)
	}
	s.hasNowhere("yuri", "y.vane", "wilma", "w.oake", "ulric", "u.pell", "nia ", "4207719", "never-seen")
	s.Admin(http.MethodGet, acmePath+"/usage?group_by=user", "").Want(http.StatusOK, "rows.#=5", "total.cost=5")
	s.verifies()
}

func TestAnErasureThatIsCutShortGoesOn(t *testing.T) {
	z := startZelda(t, "zelda")
	totals := z.totals()
	z.exec(`CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''cut short''; END';
		CREATE TRIGGER fail BEFORE DELETE ON rollups FOR EACH ROW WHEN (OLD.start >= '2026-06-01') EXECUTE FUNCTION fail()`)
	z.Admin(http.MethodPost, acmePath+"/users/zelda/erase", "").Want(http.StatusInternalServerError)

	// Her calls have moved to the alias, and her empty rollups are still there. She cannot call, and no team admin can let her.
	z.enforce("consume", `"usage": {"input_tokens": 1}`).Want(http.StatusForbidden)
	z.as(account.TeamAdmin, "acme", "ml").post("/t/acme/users/zelda/enable").is(http.StatusNotFound)
	if after := z.totals(); after != totals {
		t.Errorf("the totals were\n%s and are\n%s", totals, after)
	}
	for _, change := range []string{"cost = 0", "team = 'sales'", "details = '{}'"} {
		if _, err := z.Pool.Exec(t.Context(), "UPDATE entries SET "+change); err == nil || !strings.Contains(err.Error(), "append-only") {
			t.Errorf("setting %s during an erasure: %v", change, err)
		}
	}
	z.settle(z.appKey, z.open[1])

	z.exec("DROP TRIGGER fail ON rollups")
	z.Clock.Advance(30 * time.Second)
	z.runJobs("finish-erasures")
	z.hasNowhere("zelda", "quill")
	z.verifies()
	if _, err := z.Pool.Exec(t.Context(), "UPDATE entries SET user_name = 'someone'"); err == nil {
		t.Error("the ledger can be rewritten with no erasure under way")
	}
}

func TestALongErasureGoesOnInTheBackground(t *testing.T) {
	z := startZelda(t, "zelda")
	totals := z.totals()
	// With no patience, a request takes no step, and each pass of the job takes one.
	z.Erasure.Patience = 0
	admin := z.as(account.Admin, "acme", "")
	admin.post("/t/acme/users/zelda/erase").leadsTo("/t/acme/users")
	page := admin.get("/t/acme/users")
	alias := z.Admin(http.MethodPost, acmePath+"/users/zelda/erase", "").Want(http.StatusAccepted, "finished=false", "created_keys.#=1").Get("alias")
	page.shows("The erasure goes on in the background", alias)

	passes := 0
	for ; z.count("SELECT count(*) FROM erasures WHERE NOT finished") > 0 && passes < 20; passes++ {
		z.Admin(http.MethodPost, acmePath+"/users/zelda/erase", "").Want(http.StatusAccepted, "alias="+alias)
		z.enforce("consume", `"usage": {"input_tokens": 1}`).Want(http.StatusForbidden)
		z.runJobs("finish-erasures")
		if after := z.totals(); after != totals {
			t.Errorf("the totals were\n%s and are\n%s", totals, after)
		}
	}
	if passes < 2 || z.erase("zelda") != alias {
		t.Errorf("the erasure took %d passes, or has another alias", passes)
	}
	z.hasNowhere("zelda", "quill")
	z.verifies()
}

func TestCallsAreSettledWhileAnErasureRewritesTheLedger(t *testing.T) {
	s := start(t, testkit.OwnRedis)
	s.seedAna()
	var open []string
	for range 20 {
		reserve := `{"model": "chat", "user": "zelda", "run": "zelda-1", "input_tokens": 1, "max_output_tokens": 1}`
		open = append(open, s.Call(s.secrets["ml"], http.MethodPost, "/v1/reserve", reserve).Want(http.StatusOK).Get("id"))
	}
	s.settle(s.secrets["ml"], open[0])

	// A lock on her entry stands for a rewrite that takes long.
	slow, err := s.Pool.Begin(t.Context())
	must(t, err)
	defer slow.Rollback(t.Context())
	_, err = slow.Exec(t.Context(), "SELECT FROM entries WHERE user_name = 'zelda' FOR UPDATE")
	must(t, err)
	var alias string
	var work sync.WaitGroup
	work.Go(func() { alias = s.erase("zelda") })
	for s.count("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%UPDATE entries%'") == 0 && !t.Failed() {
		time.Sleep(10 * time.Millisecond)
	}
	s.consumeAs("ml", "bo", 1).Want(http.StatusOK)
	for _, id := range open[1:10] {
		s.settle(s.secrets["ml"], id)
	}

	for _, id := range open[10:] {
		work.Go(func() { s.settle(s.secrets["ml"], id) })
	}
	must(t, slow.Rollback(t.Context()))
	work.Wait()
	s.runJobs("rollups")
	s.hasNowhere("zelda")
	s.spentBy(alias, "20")
	s.verifies()
}

func TestWhoMayErase(t *testing.T) {
	s := start(t)
	s.seedAna()
	admin := s.as(account.Admin, "acme", "")
	operator := s.addAccount(account.Operator, "", "")
	for _, v := range []*visitor{s.as(account.TeamAdmin, "acme", "ml"), s.as(account.Viewer, "acme", ""), s.as(account.Member, "acme", "")} {
		if got := v.post("/t/acme/users/ana/erase").status; got != http.StatusForbidden && got != http.StatusNotFound {
			t.Errorf("an erasure was answered %d", got)
		}
	}
	s.Call(s.secrets["ml"], http.MethodPost, acmeAPI+"/users/ana/erase", "").Want(http.StatusForbidden)
	admin.post("/t/acme/users/" + operator + "/erase").is(http.StatusForbidden).shows("Only the operator")
	admin.post("/t/acme/users/" + acmeAdmin + "/erase").is(http.StatusConflict).shows("is the only admin")
	s.spentBy("ana", "9")

	admin.get("/t/acme/users/ana").shows("Erase this person…")
	admin.get("/t/acme/users/ana/erase").shows("ana and "+memberEmail, "cannot be undone", "Every total stays", "is deleted and signed out")
	s.lookAs(acmeAdmin, map[string]string{"erase": "/t/acme/users/ana/erase"})
	admin.post("/t/acme/users/ana/erase").leadsTo("/t/acme/users")
	admin.get("/t/acme/audit?kind=erasure").shows("erased the person who is now", "erased-")
	s.spentBy("ana", "0")
	// What she spent still counts toward her team's limit and the plan's.
	s.Admin(http.MethodGet, acmePath+"/limits/ml-total/status", "").Want(http.StatusOK, "used=9")
	s.Admin(http.MethodGet, acmePath+"/limits/plan.cap/status", "").Want(http.StatusOK, "used=46")
}

func TestALaterUserOfAnErasedNameIsLeftAlone(t *testing.T) {
	s := start(t)
	s.seedAna()
	first := s.erase("ana")
	s.Clock.Advance(time.Second)
	s.Put(acmePath+"/users/ana", `{"tier": "staff"}`)
	s.consumeAs("ml", "ana", 8).Want(http.StatusOK)

	s.Clock.Advance(time.Minute)
	s.runJobs("finish-erasures")
	s.consumeAs("ml", "ana", 8).Want(http.StatusTooManyRequests)
	s.Admin(http.MethodGet, acmePath+"/audit?kind=user&name=ana", "").Want(http.StatusOK, "items.#=1")
	s.spentBy(s.erase("ana"), "8")
	s.spentBy(first, "9")
}

func TestPurgingADeletedTenant(t *testing.T) {
	z := startZelda(t, "zelda")
	z.Node = z.AddNode(func(c *node.Config) { c.PurgeDays = 30 })
	id := z.count("SELECT id FROM tenants WHERE name = 'acme'")
	z.Put("/sso-rules/staff", `{"domain": "example.net", "tenant": "acme", "role": "viewer"}`)
	key := z.Put("/tenants/globex/keys/app", `{"access": ["enforce"]}`).Get("secret")
	z.Call(key, http.MethodPost, "/v1/consume", `{"model": "of-openai", "user": "gus", "usage": {"input_tokens": 500000}}`).Want(http.StatusOK)
	z.Call(webtest.OperatorToken, http.MethodPost, "/admin/v1/providers/openai/bills", "day,model,cost\n2026-06-15,of-openai,3", "Content-Type", "text/csv").Want(http.StatusOK)
	z.runJobs()
	z.Admin(http.MethodDelete, acmePath, "").Want(http.StatusNoContent)
	reports := func() (all string) {
		for _, path := range []string{"/providers/openai/reconciliation", "/margin", "/tenants/globex/usage"} {
			all += z.Admin(http.MethodGet, path+"?from=2026-06-15&to=2026-06-16", "").Want(http.StatusOK).Body + "\n"
		}
		return all
	}

	// However long ago it was deleted, its days count from when the job first finds it, as they do after an upgrade.
	for _, days := range []int{40, 29} {
		z.Clock.Advance(time.Duration(days) * 24 * time.Hour)
		z.runJobs("purge-tenants")
		z.isFoundIn("entries.", "audit_entries.", "redis string")
	}
	before := reports()

	z.Clock.Advance(24 * time.Hour)
	z.runJobs("purge-tenants", "purge-tenants", "partitions")
	z.hasNowhere("zelda", "quill", "acme", "sales", "search\n", fmt.Sprintf("{%d}", id))
	if after := reports(); after != before {
		t.Errorf("the reports were\n%s and are\n%s", before, after)
	}
	z.verifies()

	const tables = `SELECT table_name::text FROM information_schema.columns WHERE table_schema = current_schema() AND column_name = 'tenant_id'`
	rows, _ := z.Pool.Query(t.Context(), tables)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	must(t, err)
	nameless := map[string]string{"heads": "true", "rollups": "level = 4 AND team || user_name || key_name || tier = ''", "stored_items": "deleted AND user_name || team = ''"}
	for _, table := range names {
		sql := fmt.Sprintf("SELECT count(*) FROM %s WHERE tenant_id = %d", table, id)
		if kept := nameless[table]; kept != "" {
			sql += " AND NOT (" + kept + ")"
		}
		if left := z.count(sql); left > 0 {
			t.Errorf("%s has %d of its rows left", table, left)
		}
	}
}
