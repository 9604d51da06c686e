package words

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/engine/upkeep"
	"github.com/weir/weir/internal/people/selfservice"
	"github.com/weir/weir/internal/policy"
)

const yes, no = "yes", "no"

// choiceWords has, by field, each choice whose own name is not what people call it.
var choiceWords = map[string]map[string]string{
	"access": {"enforce": "enforcement API", "admin": "admin API"},
	"action": {"block": "refusing calls", "downgrade": "moving to a cheaper model", "observe": "only observing"},
	"context_overflow": {
		"reject": "refusing them", "truncate": "shortening them", "summarize": "summarising them",
		"retrieve": "keeping what is relevant",
	},
	"meter":           {"cost": "spend"},
	"muted_alerts":    {"forecast": "budgets on course to run out", "spike": "unusual spend"},
	"on_expiry":       {"charge": "what it reserved", "refund": "nothing"},
	"on_outage":       {"allow": "allowing calls", "deny": "refusing calls"},
	"source":          {"built_in": "built-in"},
	"unlisted_models": {"estimate": "estimating them", "refuse": "refusing them"},
	"window": {
		"calendar": "a calendar period", "sliding": "a sliding period", "bucket": "a steady refill",
		"total": "all time", "concurrent": "calls at once", "credit": "prepaid credit",
	},
}

// spokenFields hold Weir's own words, which are joined by underscores, rather than anybody's text.
var spokenFields = []string{"meter", "role", "source"}

func choiceInWords(field, choice string) string {
	if word := choiceWords[field][choice]; word != "" {
		return word
	}
	if slices.Contains(spokenFields, field) {
		return strings.ReplaceAll(strings.TrimPrefix(choice, "units."), "_", " ")
	}
	return choice
}

// value is empty for one that is absent or an empty list. owner is the object that has the field.
func (r auditReader) value(path []string, value, owner gjson.Result) string {
	name := path[len(path)-1]
	switch {
	case !value.Exists():
		return r.absent(path, owner)
	case value.IsBool():
		return map[bool]string{true: yes, false: no}[value.Bool()]
	case path[0] == "tags":
		return value.Str
	case path[0] == "prices" && value.Type == gjson.String:
		return priceInWords(path[1], value.Str)
	case value.IsObject() && path[0] == "limits":
		return r.limitInWords(value)
	case path[0] == "credentials" && len(path) == 2:
		return credentialInWords(value)
	case name == "targets":
		return targetsInWords(value)
	case value.IsArray():
		return listInWords(name, value)
	case value.Type == gjson.Number && (name == "batch_share" || name == "difference_threshold"):
		return value.Raw + "%"
	case len(path) == 1 && (name == "markup" || name == "discount"):
		return value.Str + "%"
	case value.Type == gjson.Number && strings.HasSuffix(name, "_bytes"):
		return FileSize(value.Int())
	case value.Type == gjson.Number:
		return Number(value.Int())
	}
	return r.textInWords(name, value.String(), owner)
}

// absent says what a missing list allows, so that adding one does not read as allowing more.
func (r auditReader) absent(path []string, owner gjson.Result) string {
	name := path[len(path)-1]
	switch {
	case !owner.Exists() || path[0] == "tags" || path[0] == "features" || path[0] == "credentials":
		return ""
	case name == "models":
		return "every model"
	case name == "values":
		return "any value"
	}
	return ""
}

func (r auditReader) textInWords(name, text string, owner gjson.Result) string {
	switch name {
	case "team", "parent", "managed_by":
		return r.team(text)
	case "tenant":
		return r.tenant(text)
	case "decided_by", "invited_by":
		return Actor(text)
	case "limit", "replaces":
		return LimitName(text)
	case "scope":
		return r.scope(text)
	case "subject":
		return r.subject(text)
	case "cost_change":
		return dollarChange(text)
	case "amount", "burst", "granted":
		return r.quantity(text, owner)
	case "per":
		var limit domain.Limit
		if json.Unmarshal([]byte(owner.Raw), &limit) == nil && limit.Window != "" {
			return Window(limit)
		}
	}

	isTime := strings.HasSuffix(name, "_at") || r.Kind == upkeep.KindReprice
	if at, err := time.Parse(time.RFC3339, text); err == nil && isTime {
		return at.In(r.zone).Format("Jan 2, 2006, 15:04")
	}
	return choiceInWords(name, text)
}

// quantity has no unit for a grant whose limit is gone, since a grant does not say what it counts.
func (r auditReader) quantity(amount string, owner gjson.Result) string {
	meter := domain.Meter(owner.Get("meter").Str)
	if r.is(policy.KindCredit) {
		meter = domain.MeterCost
	}
	if meter == "" {
		meter = r.limit().Meter
	}
	if meter == "" {
		return money.Grouped(amount)
	}
	return Quantity(meter, money.Decimal(amount))
}

// scope reads within a sentence: "team Platform", "each customer".
func (r auditReader) scope(scope string) string {
	kind, subject, _ := strings.Cut(scope, ":")
	return r.whom(domain.ScopeKind(kind), subject)
}

func (r auditReader) whom(kind domain.ScopeKind, subject string) string {
	switch {
	case kind == domain.ScopeTenant:
		return "the whole tenant"
	case subject == domain.EachSubject:
		return "each " + kind.Noun()
	case kind == domain.ScopeTeam:
		return "team " + r.team(subject)
	case kind == domain.ScopeUser || kind == "":
		return subject
	}
	return "the " + kind.Noun() + " " + subject
}

// subject says whom a request, a grant or a top-up is for. A request has a scope, and the others at most a name.
func (r auditReader) subject(subject string) string {
	if r.Kind == selfservice.KindRequest {
		return r.scope(subject)
	}
	if !r.is(policy.KindGrant) && !r.is(policy.KindCredit) {
		return subject
	}
	limit := r.limit()
	return r.whom(limit.Kind, cmp.Or(subject, limit.Subject))
}

// LimitName says a full name in words. It reads after "the limit".
func LimitName(fullName string) string {
	if name, isPlans := strings.CutPrefix(fullName, domain.PlanPrefix); isPlans {
		return name + " of the plan"
	}
	rest, isTiers := strings.CutPrefix(fullName, domain.TierPrefix)
	if tier, name, isWhole := strings.Cut(rest, "."); isTiers && isWhole {
		return name + " of the tier " + tier
	}
	return fullName
}

// limitInWords says a limit that is the entry's own, or one of its tier or plan.
func (r auditReader) limitInWords(value gjson.Result) string {
	var limit domain.Limit
	if json.Unmarshal([]byte(value.Raw), &limit) != nil {
		return value.Raw
	}
	holder := map[policy.Kind]string{policy.Kind(r.Kind): r.Name}
	sourced := domain.WithSource(limit, holder[policy.KindTier], holder[policy.KindPlan])
	if sourced.Kind == domain.ScopeTeam {
		sourced.Subject = r.team(sourced.Subject)
	}
	return Limit(sourced)
}

func priceInWords(group, price string) string {
	switch group {
	case "service_tiers":
		return "× " + price
	case "units":
		return "$" + price
	}
	return Dollars(money.Decimal(price)).Exact
}

func credentialInWords(credential gjson.Result) string {
	var parts []string
	for name, value := range credential.ForEach {
		if name.Str == "hint" {
			parts = append(parts, "key ending in "+value.Str)
		} else if name.Str != "name" {
			parts = append(parts, nounOf(name.Str)+" "+objectInWords(value))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "no limits")
}

// objectInWords spells out every field, at any depth: "(input 2.2, output 9)".
func objectInWords(value gjson.Result) string {
	if !value.IsObject() {
		return value.String()
	}
	var parts []string
	for name, field := range value.ForEach {
		parts = append(parts, nounOf(name.Str)+" "+objectInWords(field))
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// targetsInWords names the own prices of a target in full, so that no change to them is hidden.
func targetsInWords(list gjson.Result) string {
	var targets []string
	for _, target := range list.Array() {
		text := target.Get("provider").Str
		if upstream := target.Get("upstream_model").Str; upstream != "" {
			text += " as " + upstream
		}
		text += fmt.Sprintf(", order %d, weight %d", target.Get("order").Int(), target.Get("weight").Int())
		if prices := target.Get("prices"); prices.Exists() {
			text += ", prices " + objectInWords(prices)
		}
		targets = append(targets, text)
	}
	return strings.Join(targets, "; ")
}

func dollarChange(stored string) string { return SignedMoney(storedAmount(stored)) }

// storedAmount reads dollars that may be negative.
func storedAmount(stored string) money.Amount {
	size, fell := strings.CutPrefix(stored, "-")
	change, _ := money.Parse(size) // Weir wrote it.
	if fell {
		change = -change
	}
	return change
}

func listInWords(name string, list gjson.Result) string {
	var items []string
	for _, item := range list.Array() {
		if name == "alert_at" {
			items = append(items, strconv.FormatInt(item.Int(), 10)+"%")
		} else {
			items = append(items, choiceInWords(name, item.String()))
		}
	}
	// A tier without a list allows every model, so an empty one must not read as absent.
	if len(items) == 0 && name == "models" {
		return "no model"
	}
	if name == "models" {
		return Models(items)
	}
	return strings.Join(items, ", ")
}
