package provider

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/policy"
)

// Failure says whose fault an error from a provider is.
type Failure string

const (
	// TheCalls own fault would be the same on any credential.
	TheCalls Failure = ""
	// Throttled passes by waiting.
	Throttled  Failure = "throttled"
	BadKey     Failure = "bad_key"
	Forbidden  Failure = "forbidden"
	OutOfMoney Failure = "out_of_money"
)

const statusOverloaded = 529

// Classify reads an answer that is not a success.
func Classify(status int, body []byte) Failure {
	details := gjson.GetBytes(body, "error")
	code, message := details.Get("code").Str, details.Get("message").Str
	spent := code == "insufficient_quota" || code == "credit_balance_exhausted" || strings.HasSuffix(code, "_spend_limit_exceeded") ||
		code == "organization_usage_limit_exceeded" || details.Get("type").Str == "insufficient_quota" ||
		details.Get("details.error_code").Str == "enforced_spend_limit_reached" ||
		strings.HasPrefix(message, "You have reached your specified") || strings.HasPrefix(message, "Your credit balance is too low")
	switch {
	case status == http.StatusUnauthorized:
		return BadKey
	case status == http.StatusForbidden:
		return Forbidden
	case spent || status == http.StatusPaymentRequired:
		return OutOfMoney
	case status == http.StatusTooManyRequests && !strings.HasPrefix(message, "Request too large"), status == statusOverloaded:
		return Throttled
	default:
		return TheCalls
	}
}

// RetryAfter is the wait that a provider asks for, or 0.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	const longest = 24 * time.Hour
	for _, field := range [...]struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if n, err := strconv.ParseFloat(header.Get(field.name), 64); err == nil && n >= 0 {
			return time.Duration(min(n*float64(field.unit), float64(longest)))
		}
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return min(max(at.Sub(now), 0), longest)
	}
	return 0
}

// Room is what a provider's headers say of an account's limits, and of what is left of them.
type Room struct{ Limit, Left policy.Capacity }

// RoomIn reads OpenAI's and Anthropic's rate limit headers.
func RoomIn(header http.Header) (room Room) {
	read := func(name string, slack int64) *int64 {
		if values := header[name]; len(values) > 0 {
			if n, err := strconv.ParseInt(values[0], 10, 41); err == nil && n >= 0 {
				return new(n + slack)
			}
		}
		return nil
	}
	// Anthropic rounds what is left of its tokens to a thousand.
	const rounding = 500
	room.Limit = policy.Capacity{
		RPM: cmp.Or(read("X-Ratelimit-Limit-Requests", 0), read("Anthropic-Ratelimit-Requests-Limit", 0)), TPM: read("X-Ratelimit-Limit-Tokens", 0),
		InputTPM: read("Anthropic-Ratelimit-Input-Tokens-Limit", 0), OutputTPM: read("Anthropic-Ratelimit-Output-Tokens-Limit", 0),
	}
	room.Left = policy.Capacity{
		RPM: cmp.Or(read("X-Ratelimit-Remaining-Requests", 0), read("Anthropic-Ratelimit-Requests-Remaining", 0)), TPM: read("X-Ratelimit-Remaining-Tokens", 0),
		InputTPM:  read("Anthropic-Ratelimit-Input-Tokens-Remaining", rounding),
		OutputTPM: read("Anthropic-Ratelimit-Output-Tokens-Remaining", rounding),
	}
	return room
}
