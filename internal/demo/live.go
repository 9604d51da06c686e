package demo

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/weir/weir/client"
)

// A day of history has under a thousand calls, which a steady few a second would bury within minutes.
// So live calls begin at firstRate a second, are down to half after halvedAfter, and level out at leastRate.
const (
	firstRate   = 3.0
	leastRate   = 0.1
	halvedAfter = 20 * time.Second

	// leastScale keeps a shrunken call from looking empty.
	leastScale = 0.01
)

func liveRate(elapsed time.Duration) float64 {
	return max(firstRate/(1+elapsed.Seconds()/halvedAfter.Seconds()), leastRate)
}

// lane carries on one stream of the history.
type lane struct {
	*stream
	tenant *tenant
	client *client.Client
	// waiting is the rest of the current sitting.
	waiting []call
	// share is the lane's part of all live calls, and owed how far it has fallen behind that.
	share, owed float64
}

type lanes []*lane

func (w *World) lanes(baseURL string, httpClient *http.Client) (all lanes) {
	var total float64
	for _, t := range w.tenants {
		for _, s := range t.streams {
			all, total = append(all, &lane{stream: s, tenant: t, client: client.New(baseURL, t.secrets[s.key], httpClient)}), total+s.perDay
		}
	}
	for _, l := range all {
		l.share = l.perDay / total
	}
	return all
}

// next takes the calls to send together from the lane that is furthest behind its share.
// They shrink by as much as they are more frequent than in the history, so spend keeps its usual pace.
func (all lanes) next(now time.Time, perSecond float64) (*lane, []call) {
	due := all[0]
	for _, l := range all {
		if l.owed += l.share; l.owed > due.owed {
			due = l
		}
	}
	due.owed--
	if len(due.waiting) == 0 {
		due.waiting = due.sitting(due.tenant.random, now)
	}
	together := 1
	for together < len(due.waiting) && due.waiting[together].At.Sub(due.waiting[0].At) < time.Second {
		together++
	}
	calls := due.waiting[:together]
	due.waiting = due.waiting[together:]
	scale := min(max(due.tenant.perHour(due.stream, now)/(due.share*perSecond*3600), leastScale), 1)
	for i := range calls {
		calls[i].Used = scaled(calls[i].Used, scale)
	}
	return due, calls
}

// Live sends calls to the Weir at baseURL until ctx ends: perSecond of them, or if that is 0, fewer and fewer.
func (w *World) Live(ctx context.Context, baseURL string, perSecond float64, log *slog.Logger) {
	// This transport takes no proxy from the environment.
	httpClient := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: time.Minute}
	defer httpClient.CloseIdleConnections()
	var sending sync.WaitGroup
	defer sending.Wait()

	all, began := w.lanes(baseURL, httpClient), time.Now()
	for rate := perSecond; ; {
		if perSecond == 0 {
			rate = liveRate(time.Since(began))
		}
		l, calls := all.next(time.Now(), rate)
		for _, c := range calls {
			sending.Go(func() {
				// Whatever Weir answers is part of the show, also after a visitor has changed a key or a limit.
				err := c.send(ctx, l.client)
				if _, answered := errors.AsType[*client.Error](err); err != nil && !answered && ctx.Err() == nil {
					log.Warn("a live call failed", "error", err)
				}
			})
		}
		if !pause(ctx, time.Duration((0.5+w.random.Float64())/rate*float64(time.Second))) {
			return
		}
	}
}

// send does what an application would, with a pause where the model would be.
func (c *call) send(ctx context.Context, weir *client.Client) error {
	estimate := c.estimate()
	hold, err := weir.Reserve(ctx, client.ReserveRequest{
		Caller: client.Caller{User: c.User, Team: c.Team, Run: c.Run}, Model: c.Model,
		InputTokens: estimate.InputTokens, MaxOutputTokens: &estimate.OutputTokens, Units: estimate.Units,
	})
	if err != nil || !pause(ctx, c.takes) {
		return err
	}
	if c.ending == released {
		_, err = weir.Release(ctx, client.ReleaseRequest{ID: hold.ID, Reason: client.ReasonProviderError})
	} else {
		_, err = weir.Settle(ctx, client.SettleRequest{ID: hold.ID, Usage: client.Usage(c.Used)})
	}
	return err
}

// pause reports whether ctx outlasted the wait.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
