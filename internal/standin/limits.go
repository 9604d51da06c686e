package standin

import (
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// Limits are for one model in a minute. They refill steadily. 0 is no limit.
type Limits struct{ Requests, Tokens float64 }

type account struct {
	used Limits
	at   time.Time
}

type accounts struct {
	mu  sync.Mutex
	all map[[2]string]*account
}

// admit counts a call as OpenAI does, or answers it with a 429.
func (p *Provider) admit(c *call, key string) bool {
	if p.Limits == nil {
		return true
	}
	limits, now := p.Limits(key), time.Now()
	if p.Now != nil {
		now = p.Now()
	}
	p.accounts.mu.Lock()
	defer p.accounts.mu.Unlock()
	if p.accounts.all == nil {
		p.accounts.all = map[[2]string]*account{}
	}
	id := [2]string{key, c.model}
	if p.accounts.all[id] == nil {
		p.accounts.all[id] = &account{at: now}
	}
	a := p.accounts.all[id]
	minutes, wait := max(now.Sub(a.at).Minutes(), 0), 0.0
	a.at = a.at.Add(time.Duration(minutes * float64(time.Minute)))
	buckets := [...]struct {
		name        string
		used        *float64
		limit, need float64
	}{{"Requests", &a.used.Requests, limits.Requests, 1}, {"Tokens", &a.used.Tokens, limits.Tokens, float64(c.usage.TotalTokens())}}
	for _, b := range buckets {
		if *b.used = max(*b.used-minutes*b.limit, 0); b.limit > 0 {
			wait = max(wait, (*b.used+b.need-b.limit)/b.limit*60)
		}
	}
	const rounding = 1e-6
	for _, b := range buckets {
		if wait < rounding {
			*b.used += b.need
		}
		if b.limit > 0 {
			c.w.Header().Set("X-Ratelimit-Limit-"+b.name, strconv.Itoa(int(b.limit)))
			c.w.Header().Set("X-Ratelimit-Remaining-"+b.name, strconv.Itoa(int(b.limit-*b.used+rounding)))
		}
	}
	if wait >= rounding {
		p.Throttled.Add(1)
		c.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait))))
		c.fail(http.StatusTooManyRequests, "rate_limit_error", "The stand-in's rate limit is reached.")
	}
	return wait < rounding
}
