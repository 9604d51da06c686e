package engine

import (
	"sync"
	"time"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/wire"
)

// A hold is the most that a call may use, and most calls use far less. This file says what a gateway call is likely
// to use. That paces its provider, and is what the call is charged if Weir never learns how it ended.

const (
	// usualOutput is assumed until a node has seen a tenant's calls to a model.
	usualOutput = 1024
	// streamOpening is assumed of a stream until it first records its progress.
	streamOpening = 25
	// An average follows about the latest averagedCalls calls.
	averagedCalls = 64
	// maxAveragedModels bounds a tenant's averages, since callers choose the names.
	maxAveragedModels = 256
)

// average is the mean of a tenant's latest calls to one model.
type average struct {
	calls float64
	// counted is Weir's count of the prompt. The rest is what the provider reported.
	counted, input, cacheRead, cacheWrite, cacheWrite1h, output float64
}

// averages are one tenant's.
type averages struct {
	mu      sync.Mutex
	byModel map[string]average
}

func (s *Service) averagesOf(t *books.Tenant) *averages {
	known, ok := s.averages.Load(t.ID)
	if !ok {
		known, _ = s.averages.LoadOrStore(t.ID, &averages{})
	}
	return known.(*averages)
}

func (a *averages) of(model string) average {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.byModel[model]
}

// learn takes in what a provider reported of a call whose prompt Weir counted.
func (a *averages) learn(model string, counted int64, used *pricing.Usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	mean, known := a.byModel[model]
	if a.byModel == nil || !known && len(a.byModel) >= maxAveragedModels {
		a.byModel = map[string]average{}
	}

	mean.calls = min(mean.calls+1, averagedCalls)
	move := func(figure *float64, towards int64) { *figure += (float64(towards) - *figure) / mean.calls }
	move(&mean.counted, counted)
	move(&mean.input, used.InputTokens)
	move(&mean.cacheRead, used.CacheReadTokens)
	move(&mean.cacheWrite, used.CacheWriteTokens)
	move(&mean.cacheWrite1h, used.CacheWrite1hTokens)
	move(&mean.output, used.OutputTokens)
	a.byModel[model] = mean
}

// likelyOutput is for a call that may put out so much.
func (a average) likelyOutput(most int64) int64 {
	if a.calls == 0 {
		return min(usualOutput, most)
	}
	return min(int64(a.output+0.5), most)
}

// likelyPrompt is how the provider will count and cache a prompt, going by the latest calls.
// It is never above the hold.
func (a average) likelyPrompt(size wire.Size) pricing.Usage {
	reported := a.input + a.cacheRead + a.cacheWrite + a.cacheWrite1h
	if a.counted == 0 || reported == 0 {
		return pricing.Usage{InputTokens: size.Likely}
	}

	scale := min(float64(size.Likely)/a.counted, float64(size.Hold.PromptTokens())/reported)
	scaled := func(mean float64) int64 { return int64(mean*scale + 0.5) }
	return pricing.Usage{
		InputTokens: scaled(a.input), CacheReadTokens: scaled(a.cacheRead),
		CacheWriteTokens: scaled(a.cacheWrite), CacheWrite1hTokens: scaled(a.cacheWrite1h),
	}
}

// likelyUsage is what a gateway call will have used if it is lost just after it has been sent.
func (req *request) likelyUsage(p *holdPlan, known *averages) *pricing.Usage {
	mean := known.of(p.model.Name)
	usage := mean.likelyPrompt(req.wholePromptSize(p.model))
	usage.OutputTokens = mean.likelyOutput(p.Reservation.Estimate.Usage.OutputTokens)
	if req.prompt.Stream {
		usage.OutputTokens = min(usage.OutputTokens, streamOpening)
	}
	return &usage
}

// A stream records its progress after firstProgress, and then each time that it has run a tenth longer.
const firstProgress = time.Second

// Progress keeps what a stream has used so far on its hold, in case this node dies. It is cheap to call for each event.
func (c *Call) Progress(meter *wire.Meter) {
	now := c.Now()
	if c.reservation.Likely == nil || now.Before(c.progressDue) {
		return
	}
	c.progressDue = now.Add(max(firstProgress, now.Sub(c.reservation.At)/10))

	bill := meter.Bill()
	usage := bill.Parts[0].Usage
	if bill.PromptCounted {
		// The provider has not yet said how much of the prompt it had cached.
		usage = *c.reservation.Likely
		usage.OutputTokens = bill.Parts[0].Usage.OutputTokens
		usage.Units = bill.Parts[0].Usage.Units
	}

	progressed := c.reservation
	progressed.Likely = &usage
	// The stream must not wait for Redis. If this is lost, the hold keeps its earlier figure.
	go c.tenant.Extend(books.AcceptAll, progressed.ID, keptTTL, progressed.Encode()) //nolint:errcheck // As above.
}
