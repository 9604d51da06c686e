package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// Code says why Weir refused a request.
type Code string

// The codes of the enforcement API.
const (
	CodeRateLimited           Code = "rate_limited"
	CodeQuotaExceeded         Code = "quota_exceeded"
	CodeStepLimitExceeded     Code = "step_limit_exceeded"
	CodeRequestTooLarge       Code = "request_too_large"
	CodeContextWindowExceeded Code = "context_window_exceeded"
	CodeUnknownModel          Code = "unknown_model"
	CodeUnknownTeam           Code = "unknown_team"
	CodeInvalidRequest        Code = "invalid_request"
	CodeUnauthorized          Code = "unauthorized"
	CodeForbidden             Code = "forbidden"
	CodeModelNotAllowed       Code = "model_not_allowed"
	CodeNotFound              Code = "not_found"
	CodeConflict              Code = "conflict"
	CodeOverCapacity          Code = "over_capacity"
	CodeUnavailable           Code = "unavailable"
)

// Error is a refusal, or any other answer that is not a 200.
type Error struct {
	// Status is the HTTP status.
	Status int `json:"-"`
	// RetryAfter is how long to wait; zero when the answer names no wait.
	RetryAfter time.Duration `json:"-"`

	// Code is empty when the answer is not Weir's own, such as a proxy's 502.
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Retryable bool   `json:"retryable"`
	TraceID   string `json:"trace_id"`

	// The rest is set when a limit refused.
	Limit     string    `json:"limit"`
	Subject   string    `json:"subject"`
	Amount    string    `json:"amount"`
	Used      string    `json:"used"`
	Held      string    `json:"held"`
	Requested string    `json:"requested"`
	ResetsAt  time.Time `json:"resets_at"`
}

func (e *Error) Error() string {
	if e.Code == "" {
		return fmt.Sprintf("HTTP %d %s", e.Status, e.Message)
	}
	return fmt.Sprintf("%s: %s", e.Code, e.Message)
}

func newError(resp *http.Response, body []byte) *Error {
	var envelope struct {
		Error Error `json:"error"`
	}
	if json.Unmarshal(body, &envelope) != nil || envelope.Error.Code == "" {
		envelope.Error = Error{Message: http.StatusText(resp.StatusCode)}
	}
	e := &envelope.Error
	e.Status = resp.StatusCode
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 32); err == nil {
		e.RetryAfter = time.Duration(seconds) * time.Second
	}
	return e
}
