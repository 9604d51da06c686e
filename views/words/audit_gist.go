package words

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/upkeep"
	"github.com/weir/weir/internal/imports/usageimport"
	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/people/offboard"
	"github.com/weir/weir/internal/people/selfservice"
	"github.com/weir/weir/internal/people/sso"
	"github.com/weir/weir/internal/platform/english"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/report/reconcile"
	"github.com/weir/weir/views/ui"
)

const (
	// changesTold is how many changes a gist names, and longestValue the longest value that it quotes.
	changesTold  = 3
	longestValue = 60
)

// gist is the little of an entry that fits beside its verb, in whole sentences.
func (r auditReader) gist(fields []FieldChange) string {
	switch {
	case r.Kind == selfservice.KindRequest:
		return r.requestGist()
	case r.Kind == account.KindInvitation:
		return r.tense("They will be ", "It was for ") + r.role() + "."
	case r.is(policy.KindStoppedRun):
		return sentence("This applies only to its calls in team %s.", r.team(r.text("team")))
	case r.Kind == directory.KindUser && r.Action == audit.Update:
		return r.directoryUserGist()
	case r.Action == audit.Update:
		return changesInWords(fields)
	case kindVerbs[r.Kind] != "", r.is(policy.KindPriceList):
		return r.eventGist()
	case r.Kind == account.KindAccount:
		return r.tense("They are ", "They were ") + r.role() + "."
	case r.Kind == sso.KindRule:
		return fmt.Sprintf("It %s each person whom it matches %s at %s.",
			r.tense("makes", "made"), r.role(), r.tenant(r.text("tenant")))
	}
	return r.policyGist()
}

func (r auditReader) tense(present, past string) string {
	if r.Action == audit.Delete {
		return past
	}
	return present
}

// sentence is empty if there is no value to tell.
func sentence(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func sentences(each ...string) string {
	return strings.Join(slices.DeleteFunc(each, func(text string) bool { return text == "" }), " ")
}

func (r auditReader) role() string {
	return RoleWithArticle(account.Access{Role: account.Role(r.text("role")), Team: r.team(r.text("team"))})
}

func (r auditReader) requestGist() string {
	if r.Action == audit.Create {
		return "It is for " + r.raised() + "."
	}
	asked := fmt.Sprintf("They asked for an extra %s for %s.", r.quantity(r.text("amount"), r.whole), r.raised())
	if granted := r.text("granted"); granted != "" && granted != r.text("amount") {
		return asked + " They got " + r.quantity(granted, r.whole) + "."
	}
	return asked
}

// directoryUserGist names the attributes that changed. The entry does not have their values.
func (r auditReader) directoryUserGist() string {
	var state string
	switch wasActive, isActive := gjson.GetBytes(r.Before, "active").Bool(), gjson.GetBytes(r.After, "active").Bool(); {
	case wasActive && !isActive:
		state = "This deactivated them."
	case !wasActive && isActive:
		state = "This reactivated them."
	}
	changed := lists.Map(gjson.GetBytes(r.After, "changed").Array(), gjson.Result.String)
	return sentences(state, sentence("The directory sent a new value of %s.", strings.Join(changed, ", ")))
}

// raised says what a grant, a top-up or a request raises: "team Platform, on the limit platform-monthly".
func (r auditReader) raised() string {
	return sentence("%s, on ", r.subject(r.text("subject"))) + "the limit " + LimitName(r.text("limit"))
}

func (r auditReader) eventGist() string {
	count := func(field, noun string) string { return Count(r.whole.Get(field).Int(), noun) }
	change := dollarChange(r.text("cost_change"))
	switch r.Kind {
	case upkeep.KindRefund:
		return r.reason()
	case upkeep.KindReprice:
		if !r.whole.Get("calls").Exists() {
			return r.reason()
		}
		return sentences("This changed the cost of "+count("calls", "call")+" by "+change+".", r.reason())
	case usageimport.KindUsageImport:
		return "This added " + count("requests", "call") + " for " + strings.TrimPrefix(change, "+") + "."
	case reconcile.KindBill:
		return "It is for " + ui.Money(storedAmount(r.text("billed"))).Short + " over " + count("days", "day") + "."
	case offboard.KindOffboarding:
		keys, accounts := count("revoked_keys.#", "key"), count("removed_accounts.#", "account")
		return "This revoked " + keys + " and removed " + accounts + "."
	case sso.KindRefusal:
		return r.reason()
	case string(policy.KindPriceList):
		return "This added " + count("added", "model") + " and changed " + Number(r.whole.Get("changed").Int()) + "."
	}
	return ""
}

func (r auditReader) reason() string {
	return sentence("The reason was “%s”.", strings.TrimSuffix(r.text("reason"), "."))
}

// policyGist tells of a resource that was made or deleted.
func (r auditReader) policyGist() string {
	is := r.tense("is", "was")
	switch policy.Kind(r.Kind) {
	case policy.KindLimit:
		return r.tense("", "It said: ") + r.limitInWords(r.whole) + "."
	case policy.KindGrant:
		return sentences("It "+is+" for "+r.raised()+".", r.reason())
	case policy.KindCredit:
		expiry := r.textInWords("expires_at", r.text("expires_at"), r.whole)
		return sentences("It "+is+" for "+r.raised()+".", sentence("Its expiry "+is+" %s.", expiry), r.reason())
	case policy.KindTeam:
		return sentence("It "+is+" under team %s.", r.team(r.text("parent")))
	case policy.KindUser:
		if r.whole.Get("disabled").Bool() {
			return r.tense("They are", "They were") + " disabled."
		}
		return sentence(r.tense("They are", "They were")+" in team %s.", r.team(r.text("team")))
	case policy.KindKey:
		return sentence("It "+is+" for %s.", cmp.Or(r.text("user"), sentence("team %s", r.team(r.text("team")))))
	case policy.KindTag:
		return r.tagGist()
	case policy.KindProvider:
		hosting := sentence("on %s", Capitalize(cmp.Or(r.text("hosting"), "a cloud"))) + sentence(" in %s", r.text("region"))
		return "It " + is + " " + cmp.Or(sentence("at %s", r.text("base_url")), hosting) + "."
	case policy.KindModel:
		var prices pricing.Prices
		_ = json.Unmarshal([]byte(r.whole.Get("prices").Raw), &prices) // What cannot be read shows as free.
		perMillion := InAndOut(prices.Input, prices.Output) + " per million tokens"
		return r.tense("It costs ", "It cost ") + cmp.Or(UnitPrices(&prices), perMillion) + "."
	default:
		return ""
	}
}

func (r auditReader) tagGist() string {
	allowed := "any value"
	if values := r.whole.Get("values"); values.Exists() {
		allowed = english.List(lists.Map(values.Array(), gjson.Result.String), "or")
		if len(allowed) > longestValue {
			allowed = Count(len(values.Array()), "value")
		}
	}

	gist := r.tense("It allows ", "It allowed ") + allowed + "."
	if r.whole.Get("required").Bool() {
		gist += r.tense(" Every call must have it.", " Every call had to have it.")
	}
	return gist
}

// changesInWords reads "This changed the amount from $500 to $600 and set the cost centre to R&D."
func changesInWords(fields []FieldChange) string {
	var clauses []string
	for _, field := range fields {
		// The entry's verb has told of these.
		if field.path[0] != "password_set" && field.path[0] != "signed_out" {
			clauses = append(clauses, field.clause())
		}
	}

	if len(clauses) > changesTold {
		clauses = append(clauses[:changesTold-1], "made "+Count(len(clauses)-changesTold+1, "more change"))
	}
	if len(clauses) == 0 {
		return ""
	}
	return "This " + english.List(clauses, "and") + "."
}

// switchClauses say what turning a switch on did, and then what turning it off did.
var switchClauses = map[string][2]string{
	"disabled":          {"disabled it", "enabled it"},
	"required":          {"made it required", "made it optional"},
	"fallback":          {"made it a fallback", "stopped using it as a fallback"},
	"trust_retry_after": {"began to trust what it reports of providers", "stopped trusting what it reports of providers"},
}

func (f FieldChange) clause() string {
	noun := fieldNoun(f.path)
	isNamedItem := len(f.path) == 2 && (f.path[0] == "limits" || f.path[0] == "credentials")
	switch {
	case f.isSwitch:
		clauses, isOwn := switchClauses[f.path[0]]
		if !isOwn {
			clauses = [2]string{"turned on " + noun, "turned off " + noun}
		}
		if f.After == yes {
			return clauses[0]
		}
		return clauses[1]
	case f.After == "":
		return "removed " + noun
	case f.Before == "" && isNamedItem:
		return "added " + noun
	case len(f.Before) > longestValue || len(f.After) > longestValue:
		return "changed " + noun
	case f.Before == "":
		return "set " + noun + " to " + f.After
	}
	return "changed " + noun + " from " + f.Before + " to " + f.After
}
