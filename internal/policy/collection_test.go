package policy_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/paging"
	"github.com/weir/weir/internal/policy"
)

func TestDefaults(t *testing.T) {
	f := newFixture(t)
	for _, c := range [][3]string{
		{"models/m", `{"prices": {"input": 2.50}}`, `{"name":"m","prices":{"input":"2.5"},"aliases":[],"source":"operator"}`},
		{
			"models/chosen", `{"prices": {"input": 1}, "default_output_tokens": 4096}`,
			`{"name":"chosen","prices":{"input":"1"},"aliases":[],"default_output_tokens":4096,"source":"operator"}`,
		},
		{"plans/p", ``, `{"name":"p","limits":[],"weight":1,"features":{}}`},
		{"tenants/t", `{}`, `{"name":"t","time_zone":"UTC","month_starts_on":1,"on_expiry":"charge","disabled":false,"weekly_summary":false,"trust_retry_after":false,"created_at":"2026-06-18T09:30:00Z"}`},
		{"limits/l", scoped("tenant", monthly), `{"name":"l","scope":"tenant","meter":"cost","amount":"500","window":"calendar","per":"month",` +
			`"action":"block","on_outage":"deny","alert_at":[50,80,100]}`},
		{"limits/l", scoped("user:*", rpm), `{"name":"l","scope":"user:*","meter":"requests","amount":"30","window":"bucket","per":"1m",` +
			`"action":"block","on_outage":"allow","alert_at":[]}`},
	} {
		f.equal(c[0], f.put(c[0], c[1]), c[2])
	}
	f.contains(f.put("keys/k", `{}`), `"access":["gateway"],"priority":"interactive"`)
}

func TestWhatIsReadCanBePutBackAndChangesNothing(t *testing.T) {
	f := newFixture(t).furnish()
	full := `"models": ["b*", "!big"], "action": "downgrade", "downgrade_to": "small", "on_outage": "deny", "alert_at": [5], "burst": 7`
	docs := [][2]string{
		{"models/m", `{"prices": {"input": "1.50", "units": {"images": 0.04}, "service_tiers": {"flex": null}, "long_context": {"above": 5, "input": 3}},
			"provider": "p", "upstream_model": "u", "aliases": ["z", "y"], "context_window": 9, "max_output_tokens": 8, "encoding": "o200k_base"}`},
		{"plans/p", `{"weight": 3, "features": {"sso": true}, "limits": [` + named("z", rpm, full, `"batch_share": 5`) + `,` + named("a", monthly) + `]}`},
		{"tenants/acme", `{"display_name": "Acme", "plan": "p", "time_zone": "Asia/Kathmandu", "month_starts_on": 31, "default_tier": "free", "on_expiry": "refund"}`},
		{"tiers/t", `{"models": ["b*"], "max_output_tokens": 5, "limits": [` + named("z", rpm, full) + `]}`},
		{"teams/t", `{"display_name": "T", "cost_center": "42", "default_tier": "t", "disabled": true}`},
		{"users/u", `{"team": "t", "tier": "t", "email": "u@example.com", "month_starts_on": 5, "disabled": true}`},
		{"keys/k", `{"team": "t", "user": "u", "access": ["enforce"], "priority": "batch", "expires_at": "2027-01-01T00:00:00.123456789+02:00"}`},
		{"limits/l", scoped("user:u", rpm, full, `"replaces": "tier.t.z"`)},
		{"grants/g", granting("tier.free.cap", "u")},
	}
	for _, doc := range docs {
		path := doc[0]
		answer := f.put(path, doc[1])
		read, versions, entries := f.get(path), f.versions(), f.query("SELECT count(*) FROM audit_entries")
		f.equal(path+" put back", f.put(path, read), read)
		f.equal(path+" answer put back", f.put(path, answer), read)
		f.equal(path+" put again", f.put(path, doc[1]), read)
		f.equal(path+" patched with nothing", f.patch(path, `{}`), read)
		f.equal(path+" versions", f.versions(), versions)
		f.equal(path+" audit entries", f.query("SELECT count(*) FROM audit_entries"), entries)
	}
	for _, doc := range slices.Backward(docs) {
		f.delete(doc[0])
		f.refuses("get", doc[0], "", errs.NotFound, "There is no")
	}
}

func TestPatch(t *testing.T) {
	f := newFixture(t).furnish()
	f.contains(f.patch("limits/all", `{"amount": 999999999.999999999}`), `"amount":"999999999.999999999"`)
	f.contains(f.patch("limits/all", `{"meter": "tokens", "amount": 9007199254740993}`), `"amount":"9007199254740993"`)
	f.contains(f.patch("models/big", `{"prices": {"output": null, "cache_read": 0.2}}`), `"prices":{"input":"2","cache_read":"0.2"}`, `"latest"`)
	for body, words := range map[string]string{
		`{"amont": null}`:  "amont is not a known field",
		`{"Amount": 5}`:    "Amount must be written in lower case",
		`{"amount": null}`: "amount is required",
		`{"name": "new"}`:  "cannot be renamed",
		`null`:             "JSON object",
		`[]`:               "JSON object",
		``:                 "JSON object",
		`{"amount": `:      "not valid JSON",
	} {
		f.refuses("patch", "limits/all", body, errs.InvalidRequest, words)
	}
}

func TestPatchChoosesDefaultsAfreshAndKeepsChoices(t *testing.T) {
	f := newFixture(t).furnish()
	for _, c := range [][3]string{
		{rpm, `{"meter": "cost", "window": "total"}`, `"window":"total","action":"block","on_outage":"deny","alert_at":[50,80,100]`},
		{monthly, `{"meter": "tokens"}`, `"on_outage":"allow","alert_at":[]`},
		{monthly, `{"window": "sliding", "per": "2h"}`, `"on_outage":"deny","alert_at":[]`},
		{monthly + `, "on_outage": "allow", "alert_at": []`, `{"meter": "cost", "per": "day"}`, `"on_outage":"allow","alert_at":[]`},
		{monthly + `, "alert_at": [10]`, `{"meter": "tokens", "on_outage": "deny"}`, `"on_outage":"deny","alert_at":[10]`},
		{rpm + `, "burst": 5`, `{"window": "sliding"}`, `"per":"1m","action"`},
		{rpm + `, "burst": 5`, `{"amount": 6}`, `"burst":"5"`},
		{rpm + `, "action": "downgrade", "downgrade_to": "small"`, `{"action": "observe"}`, `"action":"observe","on_outage"`},
	} {
		f.put("limits/x", scoped("tenant", c[0]))
		f.contains(f.patch("limits/x", c[1]), c[2])
	}
}

func TestListsPageInByteOrder(t *testing.T) {
	f := newFixture(t)
	names := []string{"B", "a", "a\n", "a b", "z", "日本"}
	for _, name := range names {
		f.put("users/"+name, `{}`)
	}
	f.withTenant("other", `{}`).put("users/b", `{}`)
	for size := 1; size <= len(names)+1; size++ {
		var got []string
		for request := (paging.Request{Size: size}); ; {
			page, err := f.store.Users(f.tenantID).List(f.ctx, request)
			if err != nil || len(page.Items) == 0 || len(page.Items) > size {
				t.Fatalf("size %d: got %v, %v", size, page, err)
			}
			for _, user := range page.Items {
				got = append(got, user.Name)
			}
			if page.Next == nil {
				break
			}
			request.Cursor = *page.Next
		}
		if !slices.Equal(got, names) {
			t.Errorf("size %d: got %q", size, got)
		}
	}
}

func TestWhatIsInUseCannotBeDeleted(t *testing.T) {
	f := newFixture(t).furnish()
	for _, c := range []struct{ user, field, used, words string }{
		{"users/ana", `"team": "ml"`, "teams/ml", `user "ana"`},
		{"keys/ci", `"team": "ml"`, "teams/ml", `key "ci"`},
		{"users/ana", `"tier": "free"`, "tiers/free", `user "ana"`},
		{"teams/ml", `"default_tier": "free"`, "tiers/free", `default_tier of team "ml"`},
		{"tenants/acme", `"default_tier": "free"`, "tiers/free", `default_tier of tenant "acme"`},
		{"tenants/acme", `"plan": "gold"`, "plans/gold", `tenant "acme"`},
		{"limits/ml", `"action": "downgrade", "downgrade_to": "small"`, "models/small", `limit "ml" of tenant "acme"`},
		{"plans/gold", `"limits": [` + named("a", rpm, `"action": "downgrade", "downgrade_to": "big"`) + `]`, "models/big", `limit "plan.a" of plan "gold"`},
	} {
		before := f.get(c.user)
		f.patch(c.user, "{"+c.field+"}")
		f.refuses("delete", c.used, "", errs.Conflict, c.words)
		f.put(c.user, before)
	}
	f.put("teams/viewed", `{}`)
	if _, err := f.Pool.Exec(f.ctx, `INSERT INTO accounts (email, password_hash, role, tenant_id, team)
		VALUES ('vic@example.com', '', 'viewer', $1, 'viewed')`, f.tenantID); err != nil {
		t.Fatal(err)
	}
	f.refuses("delete", "teams/viewed", "", errs.Conflict, "vic@example.com")
	for i := range 9 {
		f.put(fmt.Sprint("users/", i), `{"team": "ml"}`)
	}
	f.refuses("delete", "teams/ml", "", errs.Conflict, `" and others.`)
}

func TestALimitOutlivesWhatItNamesAndStaysEditable(t *testing.T) {
	f := newFixture(t).furnish()
	f.put("limits/x", scoped("team:ml", monthly, `"replaces": "teams", "models": ["next"]`))
	f.put("limits/y", scoped("key:ci", monthly))
	f.delete("teams/ml")
	f.delete("keys/ci")
	f.delete("limits/teams")
	f.patch("models/big", `{"aliases": ["next"]}`)
	for _, path := range []string{"limits/x", "limits/y"} {
		f.contains(f.put(path, f.patch(path, `{"amount": 1}`)), `"amount":"1"`)
	}
}

func TestModelsAndAliasesShareNames(t *testing.T) {
	f := newFixture(t).furnish()
	f.refuses("put", "models/latest", priced, errs.Conflict, `alias of the model "big"`)
	f.refuses("patch", "models/small", `{"aliases": ["big"]}`, errs.Conflict, `aliases[0] is already a name of the model "big"`)
	f.refuses("patch", "models/small", `{"aliases": ["a", "latest"]}`, errs.Conflict, `aliases[1]`)
	f.patch("models/big", `{"aliases": null}`)
	f.contains(f.patch("models/small", `{"aliases": ["latest"]}`), `"aliases":["latest"]`)
}

func TestWhatOnlyTheOperatorMayChange(t *testing.T) {
	f := newFixture(t).furnish()
	f.put("grants/extra", granting("plan.cap", ""))
	admin := f.asAdmin()
	admin.put("grants/own", granting("all", ""))
	for _, c := range [][3]string{
		{"put", "models/big", priced}, {"patch", "models/big", `{}`}, {"delete", "models/big", ""}, {"create", "plans/p", `{}`},
		{"put", "tenants/acme", `{}`}, {"delete", "tenants/acme", ""}, {"patch", "tenants/acme", `{"plan": null}`},
		{"patch", "tenants/acme", `{"display_name": "A", "time_zone": "Asia/Tokyo"}`}, {"patch", "tenants/acme", `{"disabled": false}`},
		{"put", "grants/new", granting("plan.cap", "")}, {"patch", "grants/own", `{"limit": "plan.cap"}`},
		{"put", "grants/extra", granting("all", "")}, {"patch", "grants/extra", `{"amount": 9}`}, {"delete", "grants/extra", ""},
	} {
		admin.refuses(c[0], c[1], c[2], errs.Forbidden, "Only the operator")
	}
	f.contains(admin.patch("tenants/acme", `{"display_name": "A", "default_tier": "free", "on_expiry": "refund"}`),
		`"display_name":"A","plan":"gold"`, `"default_tier":"free","on_expiry":"refund"`)
}

func TestConcurrentPatchesAllTakeEffect(t *testing.T) {
	f := newFixture(t).furnish()
	const writers = 12
	var group sync.WaitGroup
	for i := range writers {
		for _, path := range []string{"tiers/free", "plans/gold"} {
			group.Go(func() {
				if _, err := f.do("patch", path, fmt.Sprintf(`{"features": {"f%d": true}}`, i)); err != nil {
					t.Error(err)
				}
			})
		}
	}
	group.Wait()
	for i := range writers {
		f.contains(f.get("tiers/free"), fmt.Sprintf(`"f%d":true`, i))
		f.contains(f.get("plans/gold"), fmt.Sprintf(`"f%d":true`, i))
	}
}

func TestOneOfManyCreatesWins(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"tenants/new", "keys/new"} {
		results := make([]error, 8)
		var group sync.WaitGroup
		for i := range results {
			group.Go(func() { _, results[i] = f.do("create", path, `{}`) })
		}
		group.Wait()
		if rest := slices.DeleteFunc(results, func(err error) bool { return errs.Is(err, errs.Conflict) }); len(rest) != 1 || rest[0] != nil {
			t.Errorf("%s: besides conflicts, got %v", path, rest)
		}
	}
}

func TestInstallationIDIsMadeOnce(t *testing.T) {
	f := newFixture(t)
	if again, err := policy.InstallationID(f.ctx, f.Pool); err != nil || again != f.namespace || len(again) != 8 {
		t.Errorf("got %q, %v after %q", again, err, f.namespace)
	}
}

func TestUsersAreCountedUnderTheNearestDefaultTierAndAfterEachEdit(t *testing.T) {
	f := newFixture(t)
	f.put("tiers/free", `{}`)
	f.put("tiers/pro", `{}`)
	f.put("teams/eng", `{"default_tier": "pro"}`)
	f.put("teams/ml", `{"parent": "eng"}`)
	f.put("users/ana", `{"team": "ml", "tier": "free"}`)
	_, err := f.Pool.Exec(f.ctx, `INSERT INTO users (tenant_id, name, team, email, disabled)
		SELECT $1, 'user-' || n, 'ml', '', false FROM generate_series(1, 1000) AS n`, f.tenantID)
	f.succeeds(err)
	counts := func() string {
		byTier, err := f.store.UsersByTier(f.ctx, f.tenantID)
		f.succeeds(err)
		all, err := f.store.CountUsers(f.ctx, f.tenantID, policy.UserFilter{})
		f.succeeds(err)
		return fmt.Sprint(byTier, " ", all)
	}

	f.equal("under a parent's default", counts(), "map[free:1 pro:1000] 1001")
	f.patch("teams/ml", `{"default_tier": "free"}`)
	f.delete("users/ana")
	f.equal("after two edits", counts(), "map[free:1000] 1000")
}
