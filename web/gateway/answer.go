package gateway

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/paths"
	"github.com/weir/weir/web/middleware"
	"github.com/weir/weir/web/overload"
)

// keepAliveEvery is well inside the minute after which load balancers cut an idle connection.
var keepAliveEvery = 15 * time.Second

// answer is the gateway.Client that writes to an HTTP caller. It fills a stream's silences with keep-alives.
// A timer writes those, so a stream needs no goroutine for them. They must be stopped before the handler returns.
type answer struct {
	*overload.Pass
	c         echo.Context
	key       engine.APIKey
	publicURL string
	keepAlive func(http.Header) string

	mu sync.Mutex
	// silence is nil unless keep-alives are running.
	silence *time.Timer
	// unflushed is set when something has been written since the last flush.
	unflushed, begun, unwritable bool
}

func (a *answer) Shortened(how string) { a.c.Response().Header().Set("X-Weir-Context", how) }

// Refuse says which limit it is, and how to get more. The person at an agent's terminal sees nothing but the message.
func (a *answer) Refuse(decision *engine.Decision) error {
	refusal := *decision.Refusal
	if refusal.Code == errs.StepLimitExceeded || refusal.Code == errs.RateLimited && refusal.Retryable {
		refusal.Message = fmt.Sprintf("The limit %q stopped this call. %s", refusal.Limit, refusal.Message)
	}

	switch {
	case refusal.Retryable && refusal.Wait <= time.Minute:
		// The client tries again by itself.
	case refusal.MayAsk:
		page := middleware.BaseURL(a.c, a.publicURL) + "/me/ask"
		link := paths.WithQuery(page, "tenant", a.key.TenantName(), "limit", refusal.Limit, "subject", refusal.Subject)
		refusal.Message += " Ask for more, or send an admin this link: " + link
	default:
		refusal.Message += " For help, give an admin the trace id " + refusal.TraceID + "."
	}

	middleware.SetHeadroom(a.c.Response().Header(), decision)
	return middleware.Refuse(a.c, &refusal)
}

func (a *answer) Admit(decision *engine.Decision, withheld []string) {
	header := a.c.Response().Header()
	middleware.SetHeadroom(header, decision)
	if decision.Model != "" {
		header["X-Weir-Model"] = []string{headerText(decision.Model)}
	}
	if decision.LoweredCap > 0 {
		header.Set("X-Weir-Max-Output", strconv.FormatInt(decision.LoweredCap, 10))
	}
	if len(withheld) > 0 {
		header.Set("X-Weir-Withheld", headerText(strings.Join(withheld, ", ")))
	}
	if len(decision.Features) > 0 {
		header["X-Weir-Features"] = []string{featuresOn(decision.Features)}
	}
	for _, notice := range decision.Notices {
		header.Add("X-Weir-Notice", notice.Message)
	}
}

// ServedBy comes too late if a keep-alive has begun the answer.
func (a *answer) ServedBy(provider string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.begun {
		a.c.Response().Header()["X-Weir-Provider"] = []string{headerText(provider)}
	}
}

// featuresOn escapes the names, since one may hold a comma.
func featuresOn(features map[string]bool) string {
	var names []string
	for name, on := range features {
		if on {
			names = append(names, url.PathEscape(name))
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// headerText makes a name fit for a header.
func headerText(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, name)
}

func (a *answer) WriteHead(head gateway.Head) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.writeHeadLocked(head)
}

func (a *answer) writeHeadLocked(head gateway.Head) {
	if a.begun {
		return
	}

	header := a.c.Response().Header()
	head.CopyHeader(header)
	if head.IsStream {
		// This tells nginx, if it is in front, not to buffer.
		header["X-Accel-Buffering"] = []string{"no"}
	} else if head.Length >= 0 {
		header["Content-Length"] = []string{strconv.Itoa(head.Length)}
	}
	a.c.Response().WriteHeader(head.Status)
	a.begun, a.unflushed = true, true
}

func (a *answer) Write(data []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.writeLocked(data)
}

func (a *answer) writeLocked(data []byte) {
	if !a.unwritable {
		_, err := a.c.Response().Write(data)
		a.unwritable = err != nil
		a.unflushed = true
	}
}

func (a *answer) Flush() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.flushLocked()
	return !a.unwritable
}

func (a *answer) flushLocked() {
	if !a.unflushed || a.unwritable {
		return
	}
	err := http.NewResponseController(a.c.Response().Writer).Flush()
	a.unwritable = err != nil
	a.unflushed = false
	if a.silence != nil {
		a.silence.Reset(keepAliveEvery)
	}
}

func (a *answer) StartKeepAlives() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.silence == nil {
		// A keep-alive before the provider's headers costs the caller those headers and the status, so it waits longer.
		a.silence = time.AfterFunc(2*keepAliveEvery, a.breakSilence)
	}
}

func (a *answer) breakSilence() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.silence == nil {
		return
	}

	if !a.begun {
		a.c.Response().Header().Set("Content-Type", "text/event-stream")
		a.writeHeadLocked(gateway.Head{Status: http.StatusOK, IsStream: true})
	}
	a.writeLocked([]byte(a.keepAlive(a.c.Request().Header)))
	a.flushLocked()
}

func (a *answer) StopKeepAlives() (begun bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.silence != nil {
		a.silence.Stop()
		a.silence = nil
	}
	return a.begun
}
