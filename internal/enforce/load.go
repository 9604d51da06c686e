package enforce

import (
	"context"
	"errors"
	"time"

	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/limiter"
	"github.com/weir/weir/internal/money"
	"github.com/weir/weir/internal/rules"
)

const (
	maxLoads = 500
	// A long sliding window is added up from single entries, which can take a while.
	loadTimeout = 30 * time.Second
)

// counterLoad is a counter that waits for the ledger's sum through an entry.
type counterLoad struct {
	counter rules.Counter
	through int64
}

// load gives the counters that Redis asked for their sums.
func (s *Service) load(t *tenant, gauges []gauge, loading *limiter.LoadingError) error {
	loads := make([]counterLoad, len(loading.Counters))
	for i, wanted := range loading.Counters {
		loads[i] = counterLoad{gauges[wanted.Check].counter, wanted.Through}
	}
	return t.loads.Do(loads)
}

func (s *Service) loadCounters(t *tenant, requests [][]counterLoad) error {
	type identity struct {
		key                 string
		generation, through int64
	}
	var (
		counters []rules.Counter
		probes   []ledger.Probe
	)
	seen, now := map[identity]bool{}, s.limiter.Now()
	for _, loads := range requests {
		for _, load := range loads {
			if id := (identity{load.counter.Key, load.counter.Generation, load.through}); !seen[id] {
				seen[id] = true
				// Redis passes over slots that have left the window, so starting early is safe.
				since := now.Add(-load.counter.Length - 2*limiter.SlotLength(load.counter.Length))
				counters, probes = append(counters, load.counter), append(probes, load.counter.Probe(load.through, since))
			}
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	sums, err := s.sum(ctx, t, counters, probes)
	if err != nil {
		return err
	}
	waits := make([]func() error, len(counters))
	for i, counter := range counters {
		waits[i] = s.limiter.Load(t.ID, counter.Counter, probes[i].Through, sums[i])
	}
	for _, wait := range waits {
		err = errors.Join(err, wait())
	}
	s.metrics.loads.Add(float64(len(counters)))
	return err
}

// sum answers each counter's probe, by slot.
func (s *Service) sum(ctx context.Context, t *tenant, counters []rules.Counter, probes []ledger.Probe) ([]map[int64]int64, error) {
	answers, err := s.ledger.Sum(ctx, t.ID, t.Settings().Calendar.Zone, probes)
	if err != nil {
		return nil, err
	}
	sums := make([]map[int64]int64, len(counters))
	for i, counter := range counters {
		sums[i] = map[int64]int64{}
		for _, part := range answers[i] {
			if counter.Shape.Models.Match(part.Model) {
				sums[i][part.Slot] = money.Sum(sums[i][part.Slot], measure(counter.Shape, &part.Charge))
			}
		}
	}
	return sums, nil
}
