package words

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
)

// acmeNames are those of a tenant whose teams' own names, which begin with "t-", must never be shown.
type acmeNames struct{}

func (acmeNames) Tenant(string) string { return "Acme Rockets" }

func (acmeNames) Team(_, name string) string {
	return map[string]string{"t-ml": "Machine learning", "t-eng": "Engineering"}[name]
}

func (acmeNames) Limit(_, fullName string) domain.SourcedLimit {
	scope := map[string]string{"each": "team:*", "own": "team:t-ml", "customers": "tag.customer:*"}[fullName]
	if scope == "" {
		return domain.SourcedLimit{}
	}
	return domain.WithSource(domain.Limit{Scope: scope, Meter: domain.MeterCost}, "", "")
}

var internalTerm = regexp.MustCompile(`\bt-(ml|eng)|[a-z]_[a-z]|\b(team|user|key|run):\S|\b(tag|tier|plan|units)\.[a-z]|→|[{}"]|\b(true|false|null)\b`)

func TestEveryAuditEntryIsAPlainSentence(t *testing.T) {
	const (
		budget  = `"scope": "team:t-ml", "meter": "cost", "window": "calendar", "per": "month", "action": "block", "on_outage": "deny"`
		request = `"limit": "tier.staff.monthly", "subject": "team:t-ml", "meter": "cost", "per": "month", "amount": "5"`
		rpm     = `"name": "rpm", "meter": "requests", "window": "sliding"`
	)
	for _, c := range []struct{ kind, name, before, after, want string }{
		{"team", "t-ml", ``, `{"display_name": "Machine learning", "parent": "t-eng", "disabled": false, "cost_center": "R&D"}`, "added the team Machine learning. It is under team Engineering."},
		{"team", "t-ml", `{"display_name": "Machine learning", "parent": "t-eng"}`, ``, "deleted the team Machine learning. It was under team Engineering."},
		{"team", "data", `{"parent": "t-eng"}`, `{"parent": "t-ml", "cost_center": "R&D"}`, "changed the team data. This set the cost centre to R&D and changed the parent team from Engineering to Machine learning."},
		{"team", "data", `{"parent": "t-eng"}`, `{"models": ["sage-*", "!sage-large"]}`, "changed the team data. This changed the allowed models from every model to sage-* except sage-large and removed the parent team."},
		{"team", "data", `{"disabled": false}`, `{"disabled": true}`, "disabled the team data."},
		{"key", "bot", ``, `{"team": "t-ml", "access": ["gateway", "enforce"], "hint": "abcd", "created_by": "key:ci"}`, "added the key bot. It is for team Machine learning."},
		{"key", "bot", `{"tags": {"team": "red"}, "models": ["a"]}`, `{"tags": {"team": "blue", "env": "prod"}, "models": []}`, "changed the key bot. This changed the allowed models from a to no model, set the fixed tag env to prod and changed the fixed tag team from red to blue."},
		{"key", "bot", `{"hint": "abcd"}`, `{"hint": "efgh", "last_used_at": "2026-06-01T00:00:00Z"}`, "rotated the secret of the key bot."},
		{"key", "bot", `{"disabled": true}`, `{"disabled": false, "expires_at": "2026-07-01T00:00:00Z"}`, "changed the key bot. This enabled it and set the expiry to Jul 1, 2026, 00:00."},
		{"user", "bo", ``, `{"disabled": true}`, "added the user bo. They are disabled."},
		{"user", "bo", ``, `{"team": "t-ml"}`, "added the user bo. They are in team Machine learning."},
		{"user", "bo", `{"team": "t-ml"}`, `{"team": "t-eng", "tier": "pro", "email": "bo@example.com", "month_starts_on": 3}`, "changed the user bo. This set the email to bo@example.com, set the first day of the month to 3 and made 2 more changes."},
		{"tag", "project", ``, `{"values": ["search", "chat"], "required": true}`, "added the tag project. It allows search or chat. Every call must have it."},
		{"tag", "project", `{"required": false}`, `{"values": ["search"], "required": true}`, "changed the tag project. This made it required and changed the allowed values from any value to search."},
		{"tag", "project", `{"required": false}`, ``, "deleted the tag project. It allowed any value."},
		{"stopped_run", "loop", ``, `{"team": "t-ml", "stopped_by": "key:ci", "stopped_at": "2026-06-01T00:00:00Z"}`, "stopped the run loop. This applies only to its calls in team Machine learning."},
		{"stopped_run", "loop", `{"team": "t-ml"}`, `{}`, "stopped the run loop."},
		{"stopped_run", "loop", `{}`, ``, "resumed the run loop."},
		{"limit", "own", ``, `{` + budget + `, "amount": "500", "managed_by": "t-eng", "alert_at": [80]}`, "added the limit own. Team Machine learning may spend $500 per month."},
		{"limit", "own", `{` + budget + `, "amount": "500", "managed_by": "t-eng"}`, `{` + budget + `, "amount": "600"}`, "changed the limit own. This changed the amount from $500 to $600 and removed the team that manages it."},
		{"limit", "own", `{"scope": "tag.customer:*", "action": "observe"}`, `{"scope": "tag.project:search", "action": "block"}`, "changed the limit own. This changed the action at the limit from only observing to refusing calls and changed the calls covered from each customer to the project search."},
		{"limit", "own", `{` + budget + `, "amount": "500"}`, ``, "deleted the limit own. It said: Team Machine learning may spend $500 per month."},
		{"grant", "request-0193", ``, `{"limit": "each", "subject": "t-ml", "amount": "1200", "reason": "A launch."}`, "granted an extra $1,200. It is for team Machine learning, on the limit each. The reason was “A launch”."},
		{"grant", "g", `{"limit": "own", "amount": "5"}`, `{"limit": "own", "amount": "6"}`, "changed a grant of $6. This changed the amount from $5 to $6."},
		{"grant", "g", `{"limit": "customers", "subject": "moonbeam", "amount": "5"}`, ``, "took back a grant of $5. It was for the customer moonbeam, on the limit customers."},
		{"grant", "g", `{"limit": "plan.gone", "amount": "5000"}`, ``, "took back a grant of 5,000. It was for the limit gone of the plan."},
		{"grant_request", "bo", ``, `{` + request + `, "status": "pending"}`, "asked for an extra $5. It is for team Machine learning, on the limit monthly of the tier staff."},
		{"grant_request", "bo", `{` + request + `}`, `{` + request + `, "status": "approved", "granted": "3", "decided_by": "key:ci"}`, "approved a request from bo. They asked for an extra $5 for team Machine learning, on the limit monthly of the tier staff. They got $3."},
		{"tier", "pro", ``, `{"context_overflow": "reject", "max_output_tokens": 5, "uploads": {"max_file_bytes": 2000}}`, "added the tier pro."},
		{"tier", "pro", `{"limits": []}`, `{"features": {"ads": true}, "limits": [{` + rpm + `, "per": "1m", "amount": "60"}]}`, "changed the tier pro. This turned on the feature ads and added the limit rpm."},
		{"plan", "gold", `{"limits": [{` + rpm + `, "per": "1m", "amount": "60"}]}`, `{"limits": [{` + rpm + `, "per": "5m", "amount": "90"}]}`, "changed the plan gold. This changed the amount of the limit rpm from 60 requests to 90 requests and changed the period of the limit rpm from per minute to in any 5 minutes."},
		{"tenant", "acme", `{"on_expiry": "charge", "weekly_summary": true}`, `{"display_name": "Acme", "on_expiry": "refund", "weekly_summary": false}`, "changed the settings of Acme. This set the display name to Acme, changed the charge for a call that never reports from what it reserved to nothing and turned off the weekly summary."},
		{"channel", "finance", `{"to": ["a@example.com"]}`, `{"to": ["b@example.com"]}`, "changed the channel finance. This changed the recipients from a@example.com to b@example.com."},
		{"account", "bo", ``, `{"role": "team_admin", "team": "t-eng", "tenant": "acme"}`, "added the account bo. They are an admin of team Engineering."},
		{"account", "bo", `{"role": "viewer", "team": "t-ml"}`, `{"role": "team_admin", "team": "t-eng"}`, "changed the account bo. This changed the role from viewer to team admin and changed the team from Machine learning to Engineering."},
		{"account", "bo", `{"role": "operator"}`, ``, "deleted the account bo. They were an operator."},
		{"account", "bo", `{"role": "admin"}`, `{"role": "admin", "password_set": true}`, "set the password of bo."},
		{"account", "bo", `{"role": "admin"}`, `{"role": "admin", "signed_out": true}`, "ended every session of bo."},
		{"invitation", "bo", ``, `{"role": "team_admin", "team": "t-ml", "invited_by": "key:ci"}`, "invited bo. They will be an admin of team Machine learning."},
		{"invitation", "bo", `{"role": "member"}`, ``, "revoked the invitation for bo. It was for a member."},
		{"reset_link", "bo", ``, `{"expires_at": "2026-06-01T00:00:00Z"}`, "made a password reset link for bo."},
		{"offboarding", "bo", ``, `{"revoked_keys": ["a", "b"], "removed_accounts": ["bo@example.com"]}`, "offboarded bo. This revoked 2 keys and removed 1 account."},
		{"directory_user", "bo", `{"active": true}`, `{"active": false}`, "changed the directory user bo. This deactivated them."},
		{"directory_user", "bo", `{"active": false}`, `{"active": true, "changed": ["title", "emails"]}`, "changed the directory user bo. This reactivated them. The directory sent a new value of title, emails."},
		{"bill", "owl", ``, `{"billed": "7987.268426183", "days": 90}`, "uploaded a bill of owl. It is for $7,987.26 over 90 days."},
		{"sign_on_rule", "leads", ``, `{"tenant": "acme", "role": "team_admin", "team": "t-eng", "group": "leads"}`, "added the sign-on rule leads. It makes each person whom it matches an admin of team Engineering at Acme Rockets."},
		{"sign_on_refusal", "bo", ``, `{"reason": "No rule matches."}`, "refused single sign-on for bo. The reason was “No rule matches”."},
		{"refund", "0193-c0de", ``, `{"cost_change": "-1.5", "reason": "A test"}`, "refunded a call of $1.50. The reason was “A test”."},
		{"reprice", "sage", ``, `{"calls": 2, "cost_change": "3", "reason": "A typo", "from": "2026-06-01T00:00:00Z"}`, "repriced past calls to sage. This changed the cost of 2 calls by +$3.00. The reason was “A typo”."},
		{"usage_import", "june.csv", ``, `{"rows": 2, "requests": 400, "cost_change": "3.5"}`, "imported past usage from june.csv. This added 400 calls for $3.50."},
		{"price_list", "prices.json", ``, `{"added": 1, "changed": 2}`, "imported prices from prices.json. This added 1 model and changed 2."},
		{"model", "sage", ``, `{"prices": {"input": "2", "output": "10", "cache_write_1h": "4"}, "source": "built_in"}`, "added the model sage. It costs $2.00 in, $10.00 out per million tokens."},
		{"model", "sage", `{"prices": {"input": "2"}}`, `{"prices": {"input": "3"}, "upstream_model": "sage-1"}`, "changed the model sage. This changed the input price from $2.00 to $3.00 and set the provider’s name for it to sage-1."},
		{"provider", "owl", ``, `{"base_url": "https://owl.example", "credentials": [{"name": "a", "input_tpm": 5, "models": {"sage": {"rpm": 1}}}]}`, "added the provider owl. It is at https://owl.example."},
		{"provider", "owl", `{"credentials": [{"name": "a", "rpm": 5}]}`, `{"credentials": [{"name": "a", "rpm": 6}]}`, "changed the provider owl. This changed the requests per minute of the credential a from 5 to 6."},
	} {
		entry := audit.Entry{
			Tenant: "acme", Actor: "ana", Action: audit.Update, Kind: c.kind, Name: c.name,
			Before: json.RawMessage(cmp.Or(c.before, "null")), After: json.RawMessage(cmp.Or(c.after, "null")),
		}
		if c.before == "" {
			entry.Action = audit.Create
		} else if c.after == "" {
			entry.Action = audit.Delete
		}

		line := AuditLine(entry, time.UTC, acmeNames{})
		if got := strings.TrimSpace(line.Verb + " " + line.Name + ". " + line.Gist); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
		for _, field := range line.Fields {
			if shown := field.Label + " | " + field.Before + " | " + field.After; internalTerm.MatchString(shown) {
				t.Errorf("the details of %q show %s", c.want, shown)
			}
		}
	}
}
