package words

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/people/sso"
	"github.com/weir/weir/internal/platform/lists"
)

// fields lists what an entry changed.
func (r auditReader) fields() (fields []FieldChange) {
	for _, d := range r.Differences() {
		change := FieldChange{
			Label: fieldLabel(d.Path), path: d.Path, isSwitch: d.Before.IsBool() || d.After.IsBool(),
			Before: r.value(d.Path, d.Before, d.OwnerBefore), After: r.value(d.Path, d.After, d.OwnerAfter),
		}
		if r.Kind == directory.KindUser && d.Path[0] == "changed" {
			change.Label = "Attributes changed"
		}

		// What was made or deleted is told without its name, and without switches that were off.
		trivial := slices.Contains(untoldFields, d.Path[0]) || d.Path[0] == "tenant" && r.Kind != sso.KindRule ||
			r.Action != audit.Update && len(d.Path) == 1 && change.Before+change.After == no
		if !trivial && change.Before != change.After {
			fields = append(fields, change)
		}
	}
	return fields
}

// untoldFields repeat the entry's own name, time or actor, or change by themselves.
var untoldFields = []string{"name", "created_at", "created_by", "stopped_at", "stopped_by", "last_used_at", "grant"}

// fieldNouns has each field whose own name is not what people call it.
var fieldNouns = map[string]string{
	"action":                "action at the limit",
	"added":                 "models added",
	"alert_at":              "alert thresholds",
	"aliases":               "other names",
	"ambient":               "cloud’s own identity",
	"aws_access_key_id":     "AWS access key ID",
	"base_url":              "base URL",
	"billing_key_hint":      "end of the billing key",
	"changed":               "models changed",
	"channels":              "alert channels",
	"client_id":             "client ID",
	"context_overflow":      "handling of long prompts",
	"cost_center":           "cost centre",
	"cost_change":           "change in cost",
	"created_keys":          "keys that still work",
	"decided_at":            "time of the decision",
	"default_output_tokens": "default output",
	"downgrade_to":          "cheaper model",
	"encoding":              "tokenizer",
	"expires_at":            "expiry",
	"first_at":              "first call",
	"first_byte_seconds":    "seconds to the first byte",
	"granted":               "amount granted",
	"has_billing_key":       "billing key",
	"hint":                  "end of the secret",
	"id":                    "reference",
	"input_tpm":             "input tokens per minute",
	"last_at":               "last call",
	"managed_by":            "team that manages it",
	"max_depth":             "depth of nested archives",
	"max_entries":           "files in an archive",
	"max_extracted_bytes":   "unpacked size",
	"max_file_bytes":        "file size",
	"max_output_tokens":     "most output tokens",
	"max_pages":             "pages",
	"max_pixels":            "pixels",
	"max_ratio":             "compression ratio",
	"max_tokens_field":      "output cap field",
	"meter":                 "thing counted",
	"models":                "allowed models",
	"month_starts_on":       "first day of the month",
	"muted_alerts":          "alerts that are off",
	"old_secret_ends_at":    "expiry of the old secret",
	"on_expiry":             "charge for a call that never reports",
	"on_outage":             "handling of an outage",
	"output_tpm":            "output tokens per minute",
	"parent":                "parent team",
	"per":                   "period",
	"replaces":              "limit that it replaces",
	"rpm":                   "requests per minute",
	"rule":                  "sign-on rule",
	"scope":                 "calls covered",
	"source_date":           "date of the prices",
	"sso":                   "single sign-on",
	"starts_at":             "start",
	"subject":               "recipient",
	"tenant_id":             "directory ID",
	"timeout_seconds":       "seconds to a time-out",
	"to":                    "recipients",
	"tpm":                   "tokens per minute",
	"trust_retry_after":     "trusted about providers",
	"unlisted_models":       "handling of models without a price",
	"upstream_model":        "provider’s name for it",
	"url":                   "URL",
	"values":                "allowed values",
	"window":                "kind of period",
}

var priceWords = strings.NewReplacer("_1h", " (1 hour)", "_12h", " (12 hours)", "_", " ")

func nounOf(field string) string {
	return cmp.Or(fieldNouns[field], strings.ReplaceAll(field, "_", " "))
}

// partOf splits a path into the named thing that holds a field, such as "limit rpm", and the field's own noun.
func partOf(path []string) (holder, noun string) {
	last := path[len(path)-1]
	switch {
	case len(path) == 1:
		return "", nounOf(last)
	case path[0] == "limits", path[0] == "credentials":
		holder = strings.TrimSuffix(path[0], "s") + " " + path[1]
		if len(path) == 2 {
			return "", holder
		}
		if path[2] == "models" && path[0] == "credentials" && len(path) > 4 {
			return holder, nounOf(last) + " for " + path[3]
		}
		if last == "models" {
			return holder, "models"
		}
		return holder, nounOf(last)
	case path[0] == "features":
		return "", "feature " + last
	case path[0] == "tags":
		return "", "fixed tag " + last
	case path[0] == "uploads":
		return "", "upload cap on " + nounOf(last)
	case path[0] != "prices":
		return "", strings.Join(lists.Map(path, nounOf), " ")
	case path[1] == "units":
		return "", "unit price of " + last
	case path[1] == "service_tiers":
		return "", "factor for " + last
	case last == "above":
		return "", "long context threshold"
	}
	return "", priceWords.Replace(strings.Join(path[1:], " ")) + " price"
}

// fieldLabel turns prices.long_context.input into "Long context input price",
// and limits.rpm.amount into "Limit rpm: amount".
func fieldLabel(path []string) string {
	holder, noun := partOf(path)
	return Capitalize(sentence("%s: ", holder) + noun)
}

// fieldNoun is fieldLabel within a sentence: "the amount of the limit rpm".
func fieldNoun(path []string) string {
	holder, noun := partOf(path)
	if path[0] == "sso" || path[0] == "global_routing" {
		return noun
	}
	return "the " + noun + sentence(" of the %s", holder)
}
