package targethealth

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/wire"
)

const (
	// An endpoint is down after failuresInARow, and silent while it owes so many calls an answer.
	failuresInARow = 3
	// crowd is more calls than are likely to be sent in a row to an endpoint that answers.
	crowd = 16
	// witnessLife is how long one tenant's success speaks for an endpoint that fails another's calls.
	witnessLife = 10 * time.Second
	// A silent endpoint still gets a call so often, which tells a hang from a few long calls.
	silentProbeEvery = 5 * time.Second
)

// Endpoint is one credential at one target.
type Endpoint struct {
	id        ID
	service   *Service
	successes prometheus.Counter
	firstByte prometheus.Observer

	mu sync.Mutex
	// outage is nil while it is up. It is replaced rather than changed. This node heard of it at downAt.
	outage *Outage
	downAt time.Time
	// isUnshared is set while Redis has not been told of a change to the outage.
	isUnshared bool

	streak streak
	// witnesses are the last two tenants whose calls it served.
	witnesses [2]witness

	// unanswered counts the calls that were sent since it last answered any. The first few are late from lateAt.
	unanswered                 int
	lateAt, sentAt, answeredAt time.Time

	paces  [2]pace
	counts counts
}

// streak is the failures since the last success.
type streak struct {
	failures int
	// tenantID is whose calls they all were, if they may have been at fault. Otherwise it is 0.
	tenantID int64
}

type witness struct {
	tenantID int64
	at       time.Time
}

// paceOf is that of calls whose replies begin only when the work is done, or of the other calls.
func (e *Endpoint) paceOf(startsSilent bool) *pace {
	if startsSilent {
		return &e.paces[1]
	}
	return &e.paces[0]
}

// IsSound reports whether a new call should come here: it is not down, and has not gone silent.
func (e *Endpoint) IsSound() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.outage != nil || e.unanswered < failuresInARow {
		return e.outage == nil
	}
	now := time.Now()
	return now.Before(e.lateAt) || now.Sub(e.sentAt) > silentProbeEvery
}

// IsCrowded reports whether so many calls wait for it that an equal target is the better choice.
func (e *Endpoint) IsCrowded() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.unanswered >= crowd
}

// Attempt is one request to an endpoint. It must end in Succeeded, Failed or Dropped.
type Attempt struct {
	Endpoint *Endpoint
	TenantID int64
	// StartsSilent is set when the provider does the work, or its thinking, before it sends anything.
	StartsSilent bool
	SentAt       time.Time
}

// Sent begins the attempt.
func (a *Attempt) Sent() {
	e := a.Endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	a.SentAt = time.Now()
	e.sentAt = a.SentAt

	e.unanswered++
	lateAt := a.SentAt.Add(e.paceOf(a.StartsSilent).expectedWait())
	if e.unanswered == 1 || e.unanswered <= failuresInARow && lateAt.After(e.lateAt) {
		e.lateAt = lateAt
	}
}

// Answered says that a successful reply has begun.
func (a Attempt) Answered() {
	e := a.Endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answeredAt = time.Now()
	e.unanswered = 0

	waited := e.answeredAt.Sub(a.SentAt)
	e.paceOf(a.StartsSilent).add(waited)
	e.counts.addFirstByte(waited)
	e.firstByte.Observe(waited.Seconds())
}

// IsAmongUnanswered reports whether the endpoint has answered nobody since the attempt was sent, and is failing other
// calls too.
func (a Attempt) IsAmongUnanswered() bool {
	e := a.Endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	return a.isUnanswered() && (e.outage != nil || e.unanswered >= failuresInARow)
}

func (a Attempt) isUnanswered() bool { return a.Endpoint.answeredAt.Before(a.SentAt) }

// stopWaiting takes the attempt out of those that the endpoint owes an answer.
func (a Attempt) stopWaiting() {
	if a.isUnanswered() {
		a.Endpoint.unanswered = max(a.Endpoint.unanswered-1, 0)
	}
}

// Succeeded ends an attempt that the endpoint served.
func (a Attempt) Succeeded() {
	e := a.Endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	a.stopWaiting()
	e.counts.attempts++
	e.successes.Inc()

	e.streak = streak{}
	if e.witnesses[0].tenantID != a.TenantID {
		e.witnesses[1] = e.witnesses[0]
	}
	e.witnesses[0] = witness{tenantID: a.TenantID, at: a.SentAt}

	// A long call that began before the outage says nothing of how new ones fare.
	if e.outage != nil && a.SentAt.After(e.downAt) {
		e.setOutage(nil)
	}
}

// Dropped ends an attempt that says nothing of the endpoint: its caller left, or was at fault.
func (a Attempt) Dropped() {
	e := a.Endpoint
	e.mu.Lock()
	defer e.mu.Unlock()
	a.stopWaiting()
	e.counts.attempts++
	e.successes.Inc()
}

// Failed ends an attempt that the provider failed. It reports whether that has taken the endpoint down.
func (a Attempt) Failed(failure wire.Failure) (wentDown bool) {
	e := a.Endpoint
	e.service.attempts.WithLabelValues(e.id.Provider, string(failure)).Inc()
	e.mu.Lock()
	defer e.mu.Unlock()
	if failure != wire.TimedOut {
		a.stopWaiting()
	}
	e.counts.addFailure(failure)
	if !failure.IsOutage() {
		return false
	}

	e.streak.add(a.TenantID, failure)
	if e.outage != nil || e.streak.failures < failuresInARow || e.servesOthersThan(e.streak.tenantID) {
		return false
	}
	now := e.service.Now().UTC()
	e.setOutage(&Outage{Since: now, Reason: failure, ProbeAt: now.Add(firstProbeAfter)})
	return true
}

func (s *streak) add(tenantID int64, failure wire.Failure) {
	s.failures++
	if s.failures == 1 {
		s.tenantID = tenantID
	}
	// Nothing that a caller sends makes a connection fail.
	if s.tenantID != tenantID || failure == wire.ConnectionFailed {
		s.tenantID = 0
	}
}

// servesOthersThan reports whether the endpoint has just served another tenant. One tenant's calls may then be what
// makes it fail, and must not send everyone else's to a target that costs more.
func (e *Endpoint) servesOthersThan(tenantID int64) bool {
	for _, served := range e.witnesses {
		if tenantID != 0 && served.tenantID != tenantID && time.Since(served.at) < witnessLife {
			return true
		}
	}
	return false
}
