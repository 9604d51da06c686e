package client

import "time"

// Caller says whose limits a call counts under. Every field is optional.
type Caller struct {
	User string `json:"user,omitempty"`
	Team string `json:"team,omitempty"`
	Tier string `json:"tier,omitempty"`
	// Run names the agent run that the call is a step of.
	Run string `json:"run,omitempty"`
	// Priority is "interactive" or "batch".
	Priority string `json:"priority,omitempty"`
}

// Usage is what a call used. The first five classes never overlap.
type Usage struct {
	// InputTokens is the part of the prompt that no cache read or wrote.
	InputTokens        int64 `json:"input_tokens,omitempty"`
	CacheReadTokens    int64 `json:"cache_read_tokens,omitempty"`
	CacheWriteTokens   int64 `json:"cache_write_tokens,omitempty"`
	CacheWrite1hTokens int64 `json:"cache_write_1h_tokens,omitempty"`
	OutputTokens       int64 `json:"output_tokens,omitempty"`

	// These three are already counted in the classes above.
	ReasoningTokens   int64 `json:"reasoning_tokens,omitempty"`
	AudioInputTokens  int64 `json:"audio_input_tokens,omitempty"`
	AudioOutputTokens int64 `json:"audio_output_tokens,omitempty"`

	Units map[string]int64 `json:"units,omitempty"`
}

// ReserveRequest is the estimate of a call about to be made.
type ReserveRequest struct {
	Caller
	Model       string `json:"model"`
	InputTokens int64  `json:"input_tokens"`
	// MaxOutputTokens of nil means the model's default.
	MaxOutputTokens *int64           `json:"max_output_tokens,omitempty"`
	Units           map[string]int64 `json:"units,omitempty"`
	// TTLSeconds of zero means ten minutes.
	TTLSeconds int `json:"ttl_seconds,omitempty"`
	// IdempotencyKey, if set, makes a repeat return the first answer.
	IdempotencyKey string `json:"-"`
}

// Reservation is an admitted call. Make the call with its Model and
// MaxOutputTokens, which a downgrade or a tier's cap may have changed.
type Reservation struct {
	ID              string          `json:"id"`
	Model           string          `json:"model"`
	MaxOutputTokens int64           `json:"max_output_tokens"`
	ExpiresAt       time.Time       `json:"expires_at"`
	Reserved        Reserved        `json:"reserved"`
	Notices         []Notice        `json:"notices"`
	Features        map[string]bool `json:"features"`
}

// Reserved is the size of a hold.
type Reserved struct {
	Tokens int64  `json:"tokens"`
	Cost   string `json:"cost"`
}

// Notice warns that a quota is nearly used up. Its Message is fit to show an end user.
type Notice struct {
	Code      string    `json:"code"`
	Limit     string    `json:"limit"`
	Message   string    `json:"message"`
	Percent   float64   `json:"percent"`
	Remaining string    `json:"remaining"`
	ResetsAt  time.Time `json:"resets_at"`
}

// SettleRequest reports what a reserved call used.
type SettleRequest struct {
	ID          string `json:"id"`
	Usage       Usage  `json:"usage"`
	ServiceTier string `json:"service_tier,omitempty"`
}

// Settlement is a booked call. Duplicate means that an earlier settle booked it.
type Settlement struct {
	Cost      string `json:"cost"`
	Duplicate bool   `json:"duplicate"`
}

// Reason says why a hold is released.
type Reason string

// The reasons that Weir accepts.
const (
	ReasonProviderError Reason = "provider_error"
	ReasonTimeout       Reason = "timeout"
	ReasonNotSent       Reason = "not_sent"
	ReasonCancelled     Reason = "cancelled"
)

// ReleaseRequest gives a hold back.
type ReleaseRequest struct {
	ID     string `json:"id"`
	Reason Reason `json:"reason"`
	// RetryAfterSeconds passes on the wait that the provider asked for.
	RetryAfterSeconds int `json:"retry_after_seconds,omitempty"`
}

// Released confirms a release. Duplicate means that an earlier one did it.
type Released struct {
	Duplicate bool `json:"duplicate"`
}

// ExtendRequest gives an open hold a new time to live.
type ExtendRequest struct {
	ID         string `json:"id"`
	TTLSeconds int    `json:"ttl_seconds"`
}

// Extension is a hold's new expiry.
type Extension struct {
	ExpiresAt time.Time `json:"expires_at"`
}

// ConsumeRequest is usage that is known up front. Units alone need no Model.
type ConsumeRequest struct {
	Caller
	Model string `json:"model,omitempty"`
	Usage Usage  `json:"usage"`
	// IdempotencyKey, if set, makes a repeat return the first answer.
	IdempotencyKey string `json:"-"`
}

// Consumption is usage that was admitted and booked.
type Consumption struct {
	Cost     string          `json:"cost"`
	Notices  []Notice        `json:"notices"`
	Features map[string]bool `json:"features"`
}

// Quota is what a user has left.
type Quota struct {
	Limits   []LimitStatus   `json:"limits"`
	Notices  []Notice        `json:"notices"`
	Features map[string]bool `json:"features"`
}

// LimitStatus is one limit of a Quota. ResetsAt is zero when it never resets.
type LimitStatus struct {
	Name      string    `json:"name"`
	Meter     string    `json:"meter"`
	Amount    string    `json:"amount"`
	Remaining string    `json:"remaining"`
	ResetsAt  time.Time `json:"resets_at"`
}
