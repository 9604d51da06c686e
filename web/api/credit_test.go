package api_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/testkit"
	"github.com/weir/weir/internal/testkit/webtest"
)

// prepaid makes the credit limit of that name.
func (s *shop) prepaid(scope string, more ...string) {
	s.t.Helper()
	s.put("/limits/prepaid", object(append(more, `"scope": "`+scope+`", "window": "credit"`)...))
}

func (s *shop) topUp(name, amount string, more ...string) webtest.Answer {
	s.t.Helper()
	return s.admin(http.MethodPut, "/credits/"+name, object(append([]string{`"limit": "prepaid", "amount": "` + amount + `"`}, more...)...))
}

func (s *shop) expiringIn(d time.Duration) string {
	return fmt.Sprintf(`"expires_at": %q`, s.Clock.Now().Add(d).Format(time.RFC3339Nano))
}

// balance checks what the counter has left, and that the ledger's history says the same.
func (s *shop) balance(subject, want string, ofHistory ...string) {
	s.t.Helper()
	s.status("prepaid", subject, "remaining="+want, "prepaid=true")
	s.admin(http.MethodGet, "/limits/prepaid/balance?subject="+subject, "").Want(200, append(ofHistory, "balance="+want)...)
}

func (s *shop) loseRedis() {
	s.t.Helper()
	if err := s.Redis.FlushAll(s.t.Context()).Err(); err != nil {
		s.t.Fatal(err)
	}
}

// lastingBalance is balance, before and after Redis is lost.
func (s *shop) lastingBalance(subject, want string, ofHistory ...string) {
	s.t.Helper()
	s.balance(subject, want, ofHistory...)
	s.verify()
	s.loseRedis()
	s.balance(subject, want, ofHistory...)
}

func TestADollarOfCreditAdmitsExactly100Of500ParallelCalls(t *testing.T) {
	s := newShop(t, testkit.OwnRedis)
	callers := []caller{s.caller, s.on(s.AddNode())}
	s.prepaid("tenant")
	s.topUp("first", "1", s.expiringIn(time.Hour)).Want(201)
	consume := func(i int) webtest.Answer {
		return callers[i%2].post("consume", `{"model": "m", "usage": `+unitUsage+`}`)
	}
	wantAdmitted(t, atOnce(500, consume), 100)
	s.balance("", "0", "spent=1", "owed=0")

	// The first of these calls find that a top-up has expired, and that Redis has lost the counter.
	s.topUp("unused", "7", s.expiringIn(time.Minute)).Want(201)
	s.topUp("second", "1").Want(201)
	s.Clock.Advance(time.Hour)
	s.loseRedis()
	wantAdmitted(t, atOnce(500, func(i int) webtest.Answer { return callers[i%2].reserve() }), 100)
	s.status("prepaid", "", "amount=9", "used=8", "held=1", "remaining=0")
	s.verify()
}

func TestEachKindOfSubjectHasItsOwnBalance(t *testing.T) {
	const globex, initech = `"tags": {"customer": "globex"}`, `"tags": {"customer": "initech"}`
	for _, c := range []struct {
		scope, subject, payer, other, query string
		otherGets                           int
	}{
		{"team:ml", "", inML, `"team": "ops"`, "team=ml", 200},
		{"team:*", "ml", inML, `"team": "ops"`, "team=ml", 429},
		{"user:ana", "", ana, ben, "user=ana", 200},
		{"user:*", "ana", ana, ben, "user=ana", 429},
		{"tag.customer:globex", "", globex, initech, "tag.customer=globex", 200},
		{"tag.customer:*", "globex", globex, initech, "tag.customer=globex", 429},
	} {
		t.Run(c.scope, func(t *testing.T) {
			s := newShop(t, testkit.OwnRedis)
			s.put("/teams/ops", `{}`)
			s.put("/tags/customer", `{}`)
			s.spend(9, c.payer)
			s.Clock.Advance(time.Second)
			s.prepaid(c.scope)
			s.reserve(c.payer).Want(429, "error.code=quota_exceeded", "error.limit=prepaid")

			s.topUp("paid", "0.03", `"subject": "`+c.subject+`"`).Want(201)
			s.reserve(c.other).Want(c.otherGets)
			s.spend(2, c.payer)
			s.quota("?"+c.query).Want(200, "limits.0.remaining=0.01", "limits.0.prepaid=true")
			s.lastingBalance(c.subject, "0.01", "spent=0.02")
			s.admin(http.MethodGet, "/balances", "").Want(200, "items.#=1", "items.0.remaining=0.01")
			wantAdmitted(t, atOnce(9, func(int) webtest.Answer { return s.reserve(c.payer) }), 1)
		})
	}
}

func TestARefusalForCreditSaysWhetherWaitingHelps(t *testing.T) {
	s := newShop(t)
	s.prepaid("tenant")
	s.topUp("paid", "0.015").Want(201)
	open := s.hold()
	if held := s.reserve().Want(429, "error.retryable=true"); held.Header.Get("Retry-After") != "1" {
		t.Errorf("with a hold in the way, Retry-After is %q", held.Header.Get("Retry-After"))
	}

	s.settle(open, unitUsage).Want(200)
	spent := s.reserve().Want(429, "error.retryable=false", "error.resets_at=",
		`error.message=The prepaid credit "prepaid" has $0.005 left, and this call needs $0.01. Top it up.`)
	if wait := spent.Header.Get("Retry-After"); wait != "" {
		t.Errorf("with the credit spent, Retry-After is %q", wait)
	}
}

func TestATopUpCountsOnceHoweverOftenItIsSent(t *testing.T) {
	s := newShop(t)
	nodes := []*webtest.Node{s.Node, s.AddNode()}
	s.prepaid("user:*")
	expiry := s.expiringIn(time.Hour)
	body := object(`"limit": "prepaid", "subject": "ana", "amount": "0.05"`, expiry)

	var all sync.WaitGroup
	made := make(chan string, 40)
	for i := range cap(made) {
		all.Go(func() {
			name := fmt.Sprint("payment-", i/10)
			if answer := nodes[i%2].Admin(http.MethodPut, "/tenants/acme/credits/"+name, body); answer.Status == 201 {
				made <- name
			} else {
				answer.Want(200)
			}
		})
	}
	all.Wait()
	if len(made) != 4 {
		t.Errorf("4 payments made %d top-ups", len(made))
	}
	s.balance("ana", "0.2", "items.#=4")

	s.Clock.Advance(2 * time.Hour)
	s.admin(http.MethodPut, "/credits/payment-0", body).Want(200)
	s.balance("ana", "0", "expired=0.2")
	s.admin(http.MethodGet, "/audit?kind=credit", "").Want(200, "items.#=4")
	s.topUp("payment-0", "0.05", `"subject": "ben"`, expiry).Want(409)

	first := s.admin(http.MethodGet, "/limits/prepaid/balance?subject=ana&limit=3", "").Want(200, "items.#=3")
	s.admin(http.MethodGet, "/limits/prepaid/balance?subject=ana&cursor="+first.Get("next"), "").Want(200, "items.#=1", "items.0.name=payment-0")
}

func TestWhatExpiresFirstIsSpentFirst(t *testing.T) {
	s := newShop(t, testkit.OwnRedis)
	s.prepaid("tenant")
	for _, topUp := range [][]string{{"lasting"}, {"late", s.expiringIn(2 * day)}, {"soon", s.expiringIn(day)}} {
		s.topUp(topUp[0], "0.1", topUp[1:]...).Want(201)
		s.Clock.Advance(time.Second)
	}
	s.spend(4)
	s.balance("", "0.26", "items.0.name=soon", "items.0.spent=0.04", "items.1.spent=0")

	// A call is paid by the top-ups that were valid when it was reserved.
	s.Clock.Advance(day - time.Minute)
	straddling := s.hold()
	s.Clock.Advance(2 * time.Minute)
	s.status("prepaid", "", "remaining=0.19")
	s.settle(straddling, unitUsage).Want(200)
	s.lastingBalance("", "0.2", "expired=0.05")

	s.spend(13)
	s.Clock.Advance(day)
	s.lastingBalance("", "0.07", "items.1.spent=0.1", "items.1.expired=0", "items.2.spent=0.03")

	s.admin(http.MethodPatch, "/credits/soon", `{"expires_at": null}`).Want(200)
	s.lastingBalance("", "0.12", "expired=0")
	s.admin(http.MethodDelete, "/credits/lasting", "").Want(204)
	s.lastingBalance("", "0.02", "paid_in=0.2")
}

func TestUsageAboveTheBalanceIsOwed(t *testing.T) {
	s := newShop(t, testkit.OwnRedis)
	s.prepaid("tenant")
	s.topUp("first", "0.01").Want(201)
	s.settle(s.hold(), `{"output_tokens": 3000}`).Want(200)
	s.balance("", "0", "owed=0.02", "spent=0.03")

	s.Clock.Advance(time.Second)
	s.topUp("second", "0.05", s.expiringIn(time.Hour)).Want(201)
	s.balance("", "0.03", "owed=0")
	s.Clock.Advance(time.Hour)
	s.lastingBalance("", "0", "owed=0", "expired=0.03")
}

func TestRefundsAndRepricesGoBackToTheTopUpThatPaid(t *testing.T) {
	s := newShop(t, testkit.OwnRedis)
	s.prepaid("tenant")
	s.topUp("trial", "0.05", s.expiringIn(time.Hour)).Want(201)
	s.topUp("paid", "1").Want(201)
	s.spend(3)
	early := s.newestCall()
	s.spend(1)
	s.Clock.Advance(2 * time.Hour)
	s.spend(7)
	late := s.newestCall()
	s.balance("", "0.93", "expired=0.01")

	s.Put("/models/m", `{"prices": {"input": "2", "output": "20"}}`)
	s.reprice().Want(200, "cost_change=0.11")
	s.lastingBalance("", "0.83", "expired=0")
	s.refund(early).Want(200)
	s.lastingBalance("", "0.86", "expired=0.03")
	s.refund(late).Want(200)
	s.lastingBalance("", "1", "spent=0.02")
}

func TestABalanceIsExactAfterRetention(t *testing.T) {
	const globex = `"tags": {"customer": "globex"}`
	for scope, subject := range map[string]string{"tenant": "", "team:*": "ml", "user:*": "ana", "tag.customer:*": "globex"} {
		t.Run(scope, func(t *testing.T) {
			s := newShop(t, testkit.OwnRedis)
			s.put("/tags/customer", `{}`)
			whose := `"subject": "` + subject + `"`
			// All of this is within one quarter hour, which is the finest that rollups have.
			spend := func(cents int) {
				s.Clock.Advance(time.Minute)
				s.spend(cents, ana, inML, globex)
				s.Clock.Advance(time.Minute)
			}
			spend(1)
			s.prepaid(scope)
			s.put("/limits/plain", `{"scope": "user:ana", "window": "credit"}`)
			s.put("/credits/plain", `{"limit": "plain", "amount": "1"}`)
			s.topUp("paid", "1", whose).Want(201)
			spend(2)
			s.topUp("trial", "0.1", whose, s.expiringIn(2*time.Minute)).Want(201)
			spend(4)
			spend(8)
			s.balance(subject, "0.9", "expired=0.06")

			s.Clock.Advance(9 * day)
			s.run("rollups")
			s.runOn(s.keeping(7), "retention")
			s.wantCount(0, "SELECT count(*) FROM entries")
			s.lastingBalance(subject, "0.9", "expired=0.06", "spent=0.14")
			s.status("plain", "", "remaining=0.86")
		})
	}
}

func TestOnlyTheOperatorTopsUpAPlansCredit(t *testing.T) {
	s := newShop(t)
	const plan, paid = `{"limits": [{"name": "prepaid", "window": "credit"}]}`, `{"limit": "plan.prepaid", "amount": "0.02"}`
	s.Put("/plans/small", plan)
	s.Put("/plans/large", plan)
	s.admin(http.MethodPatch, "", `{"plan": "small"}`).Want(200)
	secret := s.put("/keys/admin", `{"access": ["admin"]}`).Get("secret")
	admin := func(method, path, body string) webtest.Answer {
		return s.Call(secret, method, "/admin/v1/tenants/acme"+path, body)
	}

	admin(http.MethodPut, "/credits/paid", paid).Want(403)
	s.put("/credits/paid", paid)
	s.spend(2)
	admin(http.MethodPatch, "/credits/paid", `{"amount": "9"}`).Want(403)
	admin(http.MethodDelete, "/credits/paid", "").Want(403)
	admin(http.MethodPatch, "", `{"plan": null}`).Want(403)
	admin(http.MethodPut, "/limits/own", `{"scope": "tenant", "window": "credit"}`).Want(201)
	admin(http.MethodPut, "/credits/own", `{"limit": "own", "amount": "9"}`).Want(201)
	admin(http.MethodPatch, "/credits/own", `{"limit": "plan.prepaid"}`).Want(403)
	s.reserve().Want(429, "error.limit=plan.prepaid")

	// The balance follows the tenant to a plan that has credit of the same name.
	s.put("/credits/more", paid)
	s.admin(http.MethodPatch, "", `{"plan": "large"}`).Want(200)
	admin(http.MethodGet, "/limits/plan.prepaid/balance", "").Want(200, "balance=0.02", "spent=0.02")
	s.verify()
}

func TestATiersCreditCountsOnlyCallsOnThatTier(t *testing.T) {
	s := newShop(t, testkit.OwnRedis)
	s.put("/tiers/free", `{}`)
	s.put("/tiers/pro", `{"limits": [{"name": "prepaid", "window": "credit"}]}`)
	s.put("/credits/paid", `{"limit": "tier.pro.prepaid", "subject": "ana", "amount": "0.1"}`)
	s.spend(50, ana, `"tier": "free"`)
	s.spend(3, ana, `"tier": "pro"`)

	s.status("tier.pro.prepaid", "ana", "remaining=0.07")
	s.verify()
	s.loseRedis()
	s.status("tier.pro.prepaid", "ana", "remaining=0.07")
	s.admin(http.MethodGet, "/limits/tier.pro.prepaid/balance?subject=ana", "").Want(200, "balance=0.07")
}

func TestSavingATierOrAPlanLosesNoTopUp(t *testing.T) {
	s := newShop(t)
	const withCredit = `{"limits": [{"name": "prepaid", "window": "credit"}]}`
	s.Put("/plans/small", withCredit)
	s.admin(http.MethodPatch, "", `{"plan": "small"}`).Want(200)
	s.put("/tiers/pro", withCredit)
	s.put("/credits/of-plan", `{"limit": "plan.prepaid", "amount": "5"}`)
	s.put("/credits/of-tier", `{"limit": "tier.pro.prepaid", "subject": "ana", "amount": "2"}`)

	for _, body := range []string{`{}`, `{"limits": [{"name": "renamed", "window": "credit"}]}`} {
		s.admin(http.MethodPut, "/tiers/pro", body).Want(409)
		s.Admin(http.MethodPut, "/plans/small", body).Want(409)
	}
	s.admin(http.MethodGet, "/credits", "").Want(200, "items.#=2")

	// A deletion still takes them along.
	tiersLimit := domain.WithSource(domain.Limit{Name: "prepaid"}, "pro", "")
	if err := s.Policy.DeleteLimit(audit.WithActor(t.Context(), "operator"), 1, tiersLimit); err != nil {
		t.Fatal(err)
	}
	s.put("/tiers/pro", withCredit)
	s.put("/credits/again", `{"limit": "tier.pro.prepaid", "subject": "ana", "amount": "2"}`)
	s.admin(http.MethodDelete, "/tiers/pro", "").Want(204)
	s.admin(http.MethodGet, "/credits", "").Want(200, "items.#=1", "items.0.name=of-plan")
}

func TestWhatCreditDoesNotTake(t *testing.T) {
	s := newShop(t)
	s.prepaid("user:*")
	s.limit("budget", "tenant", "cost", "1", "total")
	for field, more := range map[string]string{
		"amount": `"amount": "5"`, "meter": `"meter": "tokens"`, "per": `"per": "month"`, "scope": `"scope": "run:*"`,
	} {
		s.admin(http.MethodPut, "/limits/bad", object(`"scope": "tenant", "window": "credit"`, more)).Want(400, "error.field="+field)
	}
	for _, bad := range [][2]string{
		{"amount", `"amount": "0"`}, {"amount", `"amount": "-1"`}, {"subject", `"subject": ""`}, {"limit", `"limit": "budget"`},
		{"limit", `"limit": "none"`}, {"expires_at", `"expires_at": "2020-01-01"`}, {"expires_at", `"expires_at": "soon"`},
	} {
		s.topUp("bad", "1", `"subject": "ana"`, bad[1]).Want(400, "error.field="+bad[0])
	}

	const draft = `{"scope": "user:*", "window": "credit"}`
	s.admin(http.MethodPut, "/grants/more", `{"limit": "prepaid", "subject": "ana", "amount": "1", "reason": "r"}`).Want(400, "error.field=limit")
	s.admin(http.MethodPost, "/simulate", `{"limits": [`+draft+`]}`).Want(400, "error.field=limits[0].window")
	s.admin(http.MethodGet, "/limits/budget/balance", "").Want(400)
	s.admin(http.MethodPost, "/limits/prepaid/preview", draft).Want(200, "at_once=true", "allows_nothing=false")

	s.topUp("paid", "1", `"subject": "ana"`).Want(201)
	s.admin(http.MethodPost, "/limits/prepaid/preview", draft).Want(200, "at_once=false")
	s.admin(http.MethodPatch, "/limits/prepaid", `{"scope": "team:*"}`).Want(409)
	s.admin(http.MethodDelete, "/limits/prepaid", "").Want(204)
	s.prepaid("user:*")
	s.balance("ana", "0", "items.#=0")
}

func TestCreditIsForecastToRunOut(t *testing.T) {
	s := newShop(t)
	for days := 1; days <= 7; days++ {
		s.importCalls(1, s.Clock.Now().AddDate(0, 0, -days).Format(time.RFC3339))
	}
	s.prepaid("tenant")
	s.topUp("paid", "0.03").Want(201)
	s.admin(http.MethodGet, "/limits/prepaid/forecast", "").Want(200, "runs_out_at="+s.Clock.Now().Add(3*day).UTC().Format(time.RFC3339))
}
