package alert

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/notify"
	"github.com/weir/weir/internal/paths"
)

const (
	flushEvery = 200 * time.Millisecond
	// Past maxSightings of a tenant's, a refusal is passed over, and the next one tells instead.
	maxSightings = 2000
	// maxUnpriced bounds a day's alerts about one tenant, whose callers choose the names.
	maxUnpriced = 10
)

type counterID struct{ limit, subject string }

// sighted is what one tenant's refusals have shown.
type sighted struct {
	stops    map[counterID]Reading
	unpriced []string
}

// sightings waits for Flush, so that a refusal never waits for Postgres.
type sightings struct {
	mu      sync.Mutex
	tenants map[int64]*sighted
}

func (s *sightings) note(tenantID int64, change func(*sighted)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tenants == nil {
		s.tenants = map[int64]*sighted{}
	}
	if s.tenants[tenantID] == nil {
		s.tenants[tenantID] = &sighted{stops: map[counterID]Reading{}}
	}
	change(s.tenants[tenantID])
}

// Refused notes that usage alone kept a call from fitting a limit.
func (s *Service) Refused(r Reading) {
	r.Refused = true
	s.seen.note(r.TenantID, func(seen *sighted) {
		if len(seen.stops) < maxSightings || !r.Personal() {
			seen.stops[counterID{r.Limit.Name, r.Subject}] = r
		}
	})
}

// Unpriced notes a call to a model that has no price.
func (s *Service) Unpriced(tenantID int64, model string) {
	s.seen.note(tenantID, func(seen *sighted) {
		if len(seen.unpriced) < maxUnpriced && !slices.Contains(seen.unpriced, model) {
			seen.unpriced = append(seen.unpriced, model)
		}
	})
}

// Run records what this node's refusals show, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		// The last flush comes after the end.
		flushing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*spendersTimeout)
		err := s.Flush(flushing)
		cancel()
		if err != nil && !failing {
			s.Log.Error("recording alerts from refusals fails", "error", err)
		}
		failing = err != nil
	}
}

// Flush does once what Run does. What it cannot record, it keeps.
func (s *Service) Flush(ctx context.Context) (failure error) {
	s.seen.mu.Lock()
	tenants := s.seen.tenants
	s.seen.tenants = nil
	s.seen.mu.Unlock()

	for id, seen := range tenants {
		_, err := s.Record(ctx, slices.Collect(maps.Values(seen.stops)))
		for _, model := range seen.unpriced {
			if err == nil {
				_, err = s.record(ctx, []candidate{s.unpriced(id, model)})
			}
		}
		if err != nil {
			s.seen.note(id, func(newer *sighted) {
				maps.Copy(newer.stops, seen.stops)
				newer.unpriced = seen.unpriced
			})
		}
		failure = fault.First(failure, err)
	}
	return failure
}

func (s *Service) unpriced(tenantID int64, model string) candidate {
	now := s.Now()
	day := calendar.Calendar{Zone: time.UTC}.Period(calendar.Day, now)
	write := func(ctx context.Context, t *tenant) (Data, notify.Message, bool) {
		today, _ := s.queries.AlertCountUnpriced(ctx, db.AlertCountUnpricedParams{Since: day.Start, Tenant: t.name}) // The insert would fail too.
		return Data{Model: model}, notify.Message{
			Title: fmt.Sprintf("Calls to %s are refused: it has no price", model), Tone: notify.Warn,
			Lead:   "Weir never takes a model for free, so it refuses these calls until the model has a price or is an alias of one that has.",
			Facts:  []notify.Fact{{Label: "Model", Value: model}, {Label: "Called by the tenant", Value: t.name}},
			Action: "Add the model", URL: paths.WithQuery(s.Notify.Link("operator", "add", "model"), "name", model),
			Why: "You are an operator of this Weir. You hear of each model once a day.",
		}, today < maxUnpriced
	}
	return candidate{
		key: keyOf(tenantID, Unpriced, model, day.Start.Unix()), tenantID: tenantID, kind: Unpriced, at: now, ends: day.End,
		route: route{operator: true}, write: write,
	}
}
