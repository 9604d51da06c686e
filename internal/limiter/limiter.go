// Package limiter keeps counters and holds in Redis. It knows nothing of tenants' rules or of HTTP.
//
// Operations from all callers are batched: one script call per tenant, one round trip for all.
// Every operation is safe to run twice. Besides its answer, one can fail with:
//
//   - ErrUnverified: Redis is new, emptied, restarted or failed over. Begin and Confirm first.
//   - *StaleError: the caller's policy is older than Redis knows of.
//   - *BehindError: Redis lacks ledger entries. Apply them first.
//   - *LoadingError: counters need their sums from the ledger. Load them first.
//   - ErrLate: the batch reached Redis after its deadline and did nothing.
//   - any other error: Redis did not answer, and the operation may or may not have run.
package limiter

import (
	"context"
	"embed"
	"io/fs"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/batch"
)

//go:embed lua/*.lua
var luaFiles embed.FS

const (
	// DefaultTimeout lets a call be answered within a second when Redis hangs.
	DefaultTimeout = 900 * time.Millisecond
	maxBatch       = 256
)

// Options configure a Limiter.
type Options struct {
	// Namespace sets this installation's keys apart.
	Namespace string
	// Timeout bounds one round trip. Zero means DefaultTimeout.
	Timeout time.Duration
	// Clock, if set, takes the place of Redis's clock.
	Clock func() time.Time
}

// Limiter is safe for concurrent use.
type Limiter struct {
	client  redis.UniversalClient
	options Options
	script  *redis.Script
	queue   *batch.Queue[*operation]
	// skew is how far Redis's clock is ahead of this machine's.
	skew atomic.Int64
}

func New(client redis.UniversalClient, options Options) *Limiter {
	if options.Timeout == 0 {
		options.Timeout = DefaultTimeout
	}
	l := &Limiter{client: client, options: options, script: redis.NewScript(joinLua())}
	l.queue = batch.New(maxBatch, l.send)
	return l
}

func joinLua() string {
	var source strings.Builder
	names, _ := fs.Glob(luaFiles, "lua/*.lua")
	for _, name := range names {
		part, _ := luaFiles.ReadFile(name) // Embedded files cannot fail to be read.
		source.Write(part)
	}
	return source.String()
}

// Now is the time by Redis's clock, so that nodes whose own clocks differ still agree on periods.
func (l *Limiter) Now() time.Time {
	if l.options.Clock != nil {
		return l.options.Clock()
	}
	return time.Now().Add(time.Duration(l.skew.Load()))
}

// Timeout is how long after it is sent a reserve may still take effect.
func (l *Limiter) Timeout() time.Duration { return l.options.Timeout }

// observeClock adopts Redis's time when it cannot be explained by the round trip.
func (l *Limiter) observeClock(redisTime, sent time.Time) {
	const tolerance = 50 * time.Millisecond
	half := time.Since(sent) / 2
	skew := redisTime.Sub(sent.Add(half))
	if (skew - time.Duration(l.skew.Load())).Abs() > half+tolerance {
		l.skew.Store(int64(skew))
	}
}

// headKey starts all of a tenant's keys. The braces put them in one Redis Cluster slot.
func (l *Limiter) headKey(tenantID int64) string {
	return l.keyPrefix() + strconv.FormatInt(tenantID, 10) + "}"
}

func (l *Limiter) keyPrefix() string { return "weir:" + l.options.Namespace + ":{" }

type tenantKeys struct{ head, holds, due string }

func (l *Limiter) keys(tenantID int64) tenantKeys {
	head := l.headKey(tenantID)
	return tenantKeys{head: head, holds: head + ":holds", due: head + ":due"}
}

type operation struct {
	tenantID int64
	request  []byte

	reply string
	now   time.Time
	err   error
}

// do runs one operation and returns its reply, or the reason it could not be run.
func (l *Limiter) do(tenantID int64, request *encoder) (*reply, error) {
	return l.start(tenantID, request)()
}

func (l *Limiter) start(tenantID int64, request *encoder) (wait func() (*reply, error)) {
	op := &operation{tenantID: tenantID, request: request.bytes}
	sent := l.queue.Add(op)
	return func() (*reply, error) {
		if err := sent(); err != nil {
			return nil, err
		}
		if op.err != nil {
			return nil, op.err
		}
		return parseReply(op.reply, op.now)
	}
}

type scriptCall struct {
	keys []string
	args []any
	ops  []*operation
	cmd  *redis.Cmd
}

func (l *Limiter) send(ops []*operation) error {
	ctx, cancel := context.WithTimeout(context.Background(), l.options.Timeout)
	defer cancel()
	calls := l.groupByTenant(ops)

	sent := time.Now()
	pipe := l.client.Pipeline()
	for _, call := range calls {
		call.cmd = l.script.EvalSha(ctx, pipe, call.keys, call.args...)
	}
	_, failure := pipe.Exec(ctx)
	if failure != nil {
		// Sending the script itself also loads it, on whichever server needs it.
		for _, call := range calls {
			if redis.HasErrorPrefix(call.cmd.Err(), "NOSCRIPT") {
				call.cmd = l.script.Run(ctx, l.client, call.keys, call.args...)
			}
		}
	}

	answered := false
	for _, call := range calls {
		replies, err := call.cmd.Slice()
		if err != nil {
			failure = err
			for _, op := range call.ops {
				op.err = err
			}
			continue
		}
		now := time.UnixMilli(replies[0].(int64))
		if !answered && l.options.Clock == nil {
			l.observeClock(now, sent)
		}
		answered = true
		for i, op := range call.ops {
			op.reply, op.now = replies[i+1].(string), now
		}
	}
	if answered {
		return nil
	}
	return failure
}

func (l *Limiter) groupByTenant(ops []*operation) []*scriptCall {
	now := l.Now()
	var clock any = ""
	if l.options.Clock != nil {
		clock = now.UnixMilli()
	}
	var deadline any = now.Add(l.options.Timeout).UnixMilli()

	var calls []*scriptCall
	byTenant := make(map[int64]*scriptCall)
	for _, op := range ops {
		call := byTenant[op.tenantID]
		if call == nil {
			keys := l.keys(op.tenantID)
			call = &scriptCall{keys: []string{keys.head, keys.holds, keys.due}, args: []any{clock, deadline}}
			byTenant[op.tenantID], calls = call, append(calls, call)
		}
		call.ops, call.args = append(call.ops, op), append(call.args, op.request)
	}
	return calls
}
