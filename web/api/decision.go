package api

import (
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/enforce"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/money"
	"github.com/weir/weir/web/middleware"
)

// longWait is how long an SDK should sleep at most. Some sleep for the whole of Retry-After, even a month.
const longWait = 60 * time.Second

type refusalBody struct {
	middleware.ErrorBody
	Limit     string        `json:"limit"`
	Subject   string        `json:"subject"`
	Meter     string        `json:"meter"`
	Amount    money.Decimal `json:"amount"`
	Used      money.Decimal `json:"used"`
	Held      money.Decimal `json:"held"`
	Requested money.Decimal `json:"requested"`
	ResetsAt  *time.Time    `json:"resets_at,omitempty"`
}

// answer writes a decision: the admission if the call was admitted, else the refusal.
func answer(c echo.Context, d *enforce.Decision, admission any) error {
	header := c.Response().Header()
	setHeadroom(header, d)
	r := d.Refusal
	if r == nil {
		return c.JSON(http.StatusOK, admission)
	}

	if r.Wait > 0 {
		header.Set("Retry-After", decimal(enforce.Seconds(r.Wait)))
	}
	if !r.Retryable || r.Wait > longWait {
		header.Set("X-Should-Retry", "false")
	}
	err := c.JSON(middleware.Status(r.Code), struct {
		Error refusalBody `json:"error"`
	}{refusalBody{
		ErrorBody: middleware.ErrorBody{Code: r.Code, Message: r.Message, Retryable: r.Retryable, TraceID: r.TraceID},
		Limit:     r.Limit, Subject: r.Subject, Meter: r.Meter,
		Amount: r.Amount, Used: r.Used, Held: r.Held, Requested: r.Requested, ResetsAt: r.ResetsAt,
	}})
	// The answer is written; this gives the log its code.
	return fault.First(err, &fault.Error{Code: r.Code, Message: r.Message})
}

// setHeadroom writes the RateLimit fields of IETF draft 7 and the headers that OpenAI's clients read.
// The names are in Go's canonical form already, which spares converting them on every call.
func setHeadroom(header http.Header, d *enforce.Decision) {
	values := make([]string, 0, 10)
	set := func(name, value string) {
		values = append(values, value)
		header[name] = values[len(values)-1 : len(values) : len(values)]
	}
	if room := d.Requests; room != nil {
		capacity, remaining := decimal(room.Capacity), decimal(room.Remaining)
		policy := decimal(room.Amount)
		if room.Window > 0 {
			policy += ";w=" + decimal(enforce.Seconds(room.Window))
		}
		set("Ratelimit-Policy", policy)
		set("Ratelimit", "limit="+capacity+", remaining="+remaining+", reset="+decimal(enforce.Seconds(room.Reset)))
		set("X-Ratelimit-Limit", capacity)
		set("X-Ratelimit-Remaining", remaining)
		set("X-Ratelimit-Limit-Requests", capacity)
		set("X-Ratelimit-Remaining-Requests", remaining)
		set("X-Ratelimit-Reset-Requests", room.Reset.Round(time.Millisecond).String())
	}
	if room := d.Tokens; room != nil {
		set("X-Ratelimit-Limit-Tokens", decimal(room.Capacity))
		set("X-Ratelimit-Remaining-Tokens", decimal(room.Remaining))
		set("X-Ratelimit-Reset-Tokens", room.Reset.Round(time.Millisecond).String())
	}
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
