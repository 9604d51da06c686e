package middleware_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/web/middleware"
)

func TestAFloodOfRefusalsIsSampledAndAPanicNeverIs(t *testing.T) {
	var log strings.Builder
	e := echo.New()
	e.HTTPErrorHandler = middleware.HandleError
	e.Use(middleware.Observe(slog.New(slog.NewTextHandler(&log, nil)), prometheus.NewRegistry()))
	e.GET("/panic", func(echo.Context) error { panic("made-up detail") })
	get := func(path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		e.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
		return answer
	}

	for range 2000 {
		get("/missing")
	}
	if lines := strings.Count(log.String(), "status=404"); lines < 50 || lines > 500 {
		t.Errorf("2,000 refusals left %d lines", lines)
	}
	answer := get("/panic")
	if answer.Code != http.StatusInternalServerError || strings.Contains(answer.Body.String(), "detail") || !strings.Contains(log.String(), "made-up detail") {
		t.Errorf("a panic answered %d %s", answer.Code, answer.Body)
	}
}
