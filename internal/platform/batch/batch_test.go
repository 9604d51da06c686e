package batch

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir/weir/internal/platform/errs"
)

// gated runs each batch only when the test gives it a result.
func gated(most int) (q *Queue[int], batches chan []int, results chan error) {
	batches, results = make(chan []int), make(chan error)
	return New(most, func(items []int) error { batches <- items; return <-results }), batches, results
}

func TestWhatArrivesMeanwhileSharesTheNextBatch(t *testing.T) {
	q, batches, results := gated(3)
	waits := []func() error{q.Add(0)}
	got := [][]int{<-batches}
	for i := 1; i <= 4; i++ {
		waits = append(waits, q.Add(i))
	}
	refused := errors.New("refused")
	results <- nil
	got = append(got, <-batches)
	results <- refused
	got = append(got, <-batches)
	results <- nil

	if want := [][]int{{0}, {1, 2, 3}, {4}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the batches were %v; want %v", got, want)
	}
	for i, want := range []error{nil, refused, refused, refused, nil} {
		if err := waits[i](); !errors.Is(err, want) {
			t.Errorf("item %d: %v; want %v", i, err, want)
		}
	}
}

func TestATimeoutFailsThoseWaitingAndAFullQueueRefuses(t *testing.T) {
	q, batches, results := gated(100)
	q.Add(0)
	<-batches
	var last func() error
	for i := range maxWaiting {
		last = q.Add(i)
	}
	if err := q.Do(0); !errs.Is(err, errs.Unavailable) {
		t.Errorf("a full queue answered %v", err)
	}
	results <- context.DeadlineExceeded
	if err := last(); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a waiting item got %v", err)
	}
}

func TestAfterATimeoutOneCallerTriesAndTheOthersFailAtOnce(t *testing.T) {
	q, batches, results := gated(100)
	for _, result := range []error{context.DeadlineExceeded, context.DeadlineExceeded, nil} {
		stalled, first := q.timeout != nil, q.Add(0)
		<-batches
		if stalled && !errors.Is(q.Do(1), context.DeadlineExceeded) {
			t.Error("a second caller was not failed")
		}
		results <- result
		if err := first(); !errors.Is(err, result) {
			t.Errorf("the first caller got %v; want %v", err, result)
		}
	}
	first := q.Add(0)
	<-batches
	second := q.Add(1)
	results <- nil
	<-batches
	results <- nil
	if err := errors.Join(first(), second()); err != nil {
		t.Errorf("after a success: %v", err)
	}
}

func TestOnlyABusyQueueIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(100, func([]int) error {
			time.Sleep(time.Millisecond)
			return nil
		}).Paced(time.Hour)
		took := func(items int) time.Duration {
			began := time.Now()
			// The first keeps the queue running while the others gather.
			wait := q.Add(0)
			synctest.Wait()
			for range items - 1 {
				wait = q.Add(0)
			}
			if err := wait(); err != nil {
				t.Fatal(err)
			}
			return time.Since(began).Round(time.Hour)
		}

		got := []time.Duration{took(1), took(busyBatch), took(busyBatch + 1), took(1), took(1)}
		if want := []time.Duration{0, 0, 0, time.Hour, 0}; !slices.Equal(got, want) {
			t.Errorf("the callers waited %v; want %v", got, want)
		}
	})
}

func TestAQueueOutlivesAPanicInItsCallersGoroutine(t *testing.T) {
	var ran []int
	q := New(3, func(items []int) error {
		if items[0] == 0 {
			panic("made up")
		}
		ran = append(ran, items...)
		return nil
	})
	func() {
		defer func() { _ = recover() }()
		_ = q.Do(0)
	}()

	if err := q.Do(1); err != nil || !slices.Equal(ran, []int{1}) {
		t.Errorf("after a panic the queue ran %v, with %v", ran, err)
	}
}
