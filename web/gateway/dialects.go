package gateway

import (
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/web/middleware"
)

// typedError is Weir's error with the members that the providers' SDKs read.
type typedError struct {
	middleware.ErrorBody
	Type  string  `json:"type"`
	Param *string `json:"param"`
}

func dialectOf(protocol policy.Protocol) middleware.Dialect {
	if protocol == policy.Anthropic {
		return anthropicError
	}
	return openAIError
}

func typed(body middleware.ErrorBody, kind string) typedError {
	e := typedError{ErrorBody: body, Type: kind}
	if body.Field != "" {
		e.Param = &body.Field
	}
	return e
}

func isSpent(body middleware.ErrorBody) bool {
	return !body.Retryable && (body.Code == fault.QuotaExceeded || body.Code == fault.StepLimitExceeded)
}

// commonType is a name that both protocols have for a status, or else the one for a server's fault.
func commonType(status int, serverFault string) string {
	switch {
	case status == http.StatusUnauthorized:
		return "authentication_error"
	case status == http.StatusForbidden:
		return "permission_error"
	case status == http.StatusNotFound:
		return "not_found_error"
	case status == http.StatusTooManyRequests:
		return "rate_limit_error"
	case status >= http.StatusInternalServerError:
		return serverFault
	default:
		return "invalid_request_error"
	}
}

func openAIError(c echo.Context, status int, body middleware.ErrorBody) any {
	e := typed(body, commonType(status, "server_error"))
	if isSpent(body) {
		e.Type = "insufficient_quota"
	}
	if !isSpent(body) || !strings.HasPrefix(strings.ToLower(c.Request().Header.Get("Originator")), "codex") {
		return struct {
			Error typedError `json:"error"`
		}{e}
	}
	// Codex shows a 429 only if it has this type, and its time in seconds.
	type codexError struct {
		typedError
		ResetsAt *int64 `json:"resets_at,omitempty"`
	}
	e.Type = "usage_limit_reached"
	codex := codexError{typedError: e}
	if body.ResetsAt != nil {
		codex.ResetsAt = new(body.ResetsAt.Unix())
	}
	return struct {
		Error codexError `json:"error"`
	}{codex}
}

func anthropicError(_ echo.Context, status int, body middleware.ErrorBody) any {
	e := typed(body, commonType(status, "api_error"))
	switch {
	case isSpent(body):
		e.Type = "billing_error"
	case body.Code == fault.OverCapacity:
		e.Type = "overloaded_error"
	case status == http.StatusRequestEntityTooLarge:
		e.Type = "request_too_large"
	case status == http.StatusGatewayTimeout:
		e.Type = "timeout_error"
	}
	return struct {
		Type      string     `json:"type"`
		Error     typedError `json:"error"`
		RequestID string     `json:"request_id"`
	}{"error", e, body.TraceID}
}
