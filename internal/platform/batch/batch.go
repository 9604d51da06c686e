// Package batch lets concurrent callers share one round trip.
package batch

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/outage"
)

// maxWaiting bounds a queue; a node this far behind should shed load.
const maxWaiting = 20_000

// busyBatch is the size of a batch that shows its queue to be busy.
const busyBatch = 4

// Queue runs one batch at a time. A batch is whatever arrived since the last one began.
// Each item's batch starts after the item was added, and at once if the queue is not busy.
//
// After a batch has timed out, one caller at a time finds out whether the store is back, and the others fail at once.
type Queue[T any] struct {
	most int
	run  func([]T) error
	pace time.Duration

	mu      sync.Mutex
	waiting []*group[T]
	running bool
	// timeout is the last batch's error, if it timed out. probing is set once another batch has been let in since.
	timeout error
	probing bool
}

type group[T any] struct {
	items []T
	done  chan struct{}
	err   error
}

// New returns a queue that passes run at most `most` items at once. run must bound its own time.
func New[T any](most int, run func([]T) error) *Queue[T] {
	return &Queue[T]{most: most, run: run}
}

// Paced has a busy queue start its batches this far apart, unless they are full. Much of a round trip's cost does
// not depend on its size, so fuller batches leave more time for the callers.
func (q *Queue[T]) Paced(pace time.Duration) *Queue[T] {
	q.pace = pace
	return q
}

// Do returns once the item's batch has run, with that batch's error.
func (q *Queue[T]) Do(item T) error {
	g, wasIdle := q.join(item)
	if wasIdle {
		// Waking another goroutine, and being woken by it, would take a lone caller longer.
		q.runFirst()
	}
	return g.wait()
}

// Add queues the item and returns a function that waits as Do does. Items run in the order they were added.
func (q *Queue[T]) Add(item T) (wait func() error) {
	g, wasIdle := q.join(item)
	if wasIdle {
		go q.drain()
	}
	return g.wait
}

// join returns the item's batch. If the queue was idle, the caller must have it run.
func (q *Queue[T]) join(item T) (_ *group[T], wasIdle bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.probing {
		return failed[T](q.timeout), false
	}

	q.probing = q.timeout != nil
	if len(q.waiting) == 0 || len(q.waiting[len(q.waiting)-1].items) == q.most {
		if len(q.waiting)*q.most >= maxWaiting {
			return failed[T](errs.New(errs.Unavailable, "Weir is overloaded. Try again shortly.")), false
		}
		q.waiting = append(q.waiting, &group[T]{done: make(chan struct{})})
	}

	g := q.waiting[len(q.waiting)-1]
	g.items = append(g.items, item)
	wasIdle = !q.running
	q.running = true
	return g, wasIdle
}

func failed[T any](err error) *group[T] {
	g := &group[T]{done: make(chan struct{}), err: err}
	close(g.done)
	return g
}

func (g *group[T]) wait() error {
	<-g.done
	return g.err
}

// runFirst runs one batch, and leaves any others to a goroutine.
func (q *Queue[T]) runFirst() {
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.running = len(q.waiting) > 0; q.running {
			go q.drain()
		}
	}()
	q.runBatch(q.next())
}

func (q *Queue[T]) drain() {
	for g := q.next(); g != nil; g = q.next() {
		began := time.Now()
		q.runBatch(g)
		if len(g.items) >= busyBatch && len(g.items) < q.most {
			time.Sleep(q.pace - time.Since(began))
		}
	}
}

var errPanicked = errors.New("the batch panicked")

// runBatch ends the batch even after a panic, which a request's goroutine survives.
func (q *Queue[T]) runBatch(g *group[T]) {
	g.err = errPanicked
	defer func() {
		q.learn(g.err)
		close(g.done)
	}()
	g.err = q.run(g.items)
}

func (q *Queue[T]) next() *group[T] {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		q.running = false
		q.waiting = nil
		return nil
	}
	g := q.waiting[0]
	// The array must not keep the batch's items for as long as the queue is idle.
	q.waiting = slices.Delete(q.waiting, 0, 1)
	return g
}

// learn spares those who sat through one timeout from sitting through their own.
func (q *Queue[T]) learn(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()

	q.timeout = nil
	q.probing = false
	if err == nil || !outage.IsTimeout(err) {
		return
	}
	q.timeout = err
	for _, g := range q.waiting {
		g.err = err
		close(g.done)
	}
	q.waiting = nil
}
