package enforce

import (
	"context"
	"sync"
	"time"

	"github.com/weir/weir/internal/fault"
)

const (
	interactiveWait, batchWait = 2 * time.Second, 300 * time.Second
	// A waiting call looks this often, since an edit or a settlement can make room sooner than the refusal said.
	lookEvery = 250 * time.Millisecond
	// maxWaitingBatch bounds one tenant's calls that wait for its rate limits, on one node.
	maxWaitingBatch = 1000
)

// admitInTime is admit, except that a batch call waits for rate limits. It also returns when the call's waiting must end.
func (s *Service) admitInTime(ctx context.Context, in *intent) (r *ruling, deadline time.Time, err error) {
	began := time.Now()
	if r, err = s.admit(ctx, in); err != nil {
		return nil, deadline, err
	}
	switch {
	case in.MaxWaitSeconds != nil:
		deadline = began.Add(time.Duration(*in.MaxWaitSeconds * float64(time.Second)))
	case r.Batch:
		deadline = began.Add(batchWait)
	default:
		deadline = began.Add(interactiveWait)
	}
	if r.admitted || !r.Batch {
		return r, deadline, nil
	}
	t := in.credential.tenant
	defer t.waitingBatch.Add(-1)
	if t.waitingBatch.Add(1) > maxWaitingBatch {
		return r, deadline, nil
	}

	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	var place turn
	defer place.leave()
	for err == nil && waiting.Err() == nil {
		refusal := r.refusal(time.UTC)
		if refusal == nil || refusal.Code != fault.RateLimited || !refusal.Retryable || refusal.Wait > max(time.Until(deadline), shortWait) {
			break
		}
		// Only the first in a counter's line asks, so the calls go in their order and a long line costs no more than a short one.
		if line := (lineID{t.ID, refusal.Limit, refusal.Subject}); place.line != line {
			place.leave()
			place = s.turns.await(waiting, line)
		} else {
			select {
			case <-time.After(min(refusal.Wait, lookEvery)):
			case <-waiting.Done():
			}
		}
		if err = ctx.Err(); err != nil {
			return nil, deadline, unavailable(err)
		}
		in.at = s.limiter.Now().Truncate(time.Millisecond)
		in.callID = newCallID(in.at)
		r, err = s.admit(ctx, in)
	}
	return r, deadline, err
}

type lineID struct {
	tenantID       int64
	limit, subject string
}

// turnstiles let one caller at a time through for each line.
type turnstiles struct {
	mu    sync.Mutex
	lines map[lineID]*turnstile
}

type turnstile struct {
	gate  chan struct{}
	users int
}

// turn is a place in a line. The zero one is in none.
type turn struct {
	line    lineID
	release func()
}

func (t *turn) leave() {
	if t.release != nil {
		t.release()
	}
	*t = turn{}
}

// await returns when it is the caller's turn, or ctx has ended.
func (ts *turnstiles) await(ctx context.Context, line lineID) turn {
	ts.mu.Lock()
	if ts.lines == nil {
		ts.lines = map[lineID]*turnstile{}
	}
	if ts.lines[line] == nil {
		ts.lines[line] = &turnstile{gate: make(chan struct{}, 1)}
	}
	t := ts.lines[line]
	t.users++
	ts.mu.Unlock()

	through := false
	select {
	case t.gate <- struct{}{}:
		through = true
	case <-ctx.Done():
	}
	return turn{line, func() {
		if through {
			<-t.gate
		}
		ts.mu.Lock()
		defer ts.mu.Unlock()
		if t.users--; t.users == 0 {
			delete(ts.lines, line)
		}
	}}
}
