package demo

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/limitstatus"
	"github.com/weir/weir/internal/ledger"
)

// tenant is one story.
type tenant struct {
	domain.Tenant
	days calendar.Calendar
	// history begins at a midnight and ends now.
	history calendar.Period
	size    float64
	random  *rand.Rand
	// rates and terms are by model.
	rates map[string]*pricing.Rates
	terms map[string]pricing.Terms

	// parents has the team above each team that has one.
	parents map[string]string

	streams []*stream
	calls   []call
	script  []change
	// spikeAt is when the story's spike, if it has one, is plain to see.
	spikeAt time.Time
	// stepsToCome are those of a run that is still going when the history ends.
	stepsToCome []call

	// These are filled as the story is played.
	secrets      map[string]string
	directoryIDs map[string]string
	bookings     []ledger.Booking
	crossings    []limitstatus.Reading
}

func newTenant(doc domain.Tenant, ageDays int, options Options, random *rand.Rand) (*tenant, error) {
	days, err := doc.Calendar()
	if err != nil {
		return nil, err
	}
	t := &tenant{
		Tenant: doc, days: days, size: options.Size, random: random,
		rates: map[string]*pricing.Rates{}, terms: map[string]pricing.Terms{},
		secrets: map[string]string{}, parents: map[string]string{}, directoryIDs: map[string]string{},
	}

	t.history.End = options.Now.In(days.Zone)
	t.history.Start = t.daysAgo(ageDays, 0)
	plan := plans()[slices.IndexFunc(plans(), func(p domain.Plan) bool { return p.Name == doc.Plan })]
	markup, err := pricing.ParsePercent("markup", plan.Markup, pricing.MaxMarkup)
	if err != nil {
		return nil, err
	}
	discounts := domain.DiscountsOf(providers(options.ProviderURL))
	for _, model := range models() {
		t.terms[model.Name] = pricing.Terms{Discount: discounts[model.FirstTarget().Provider], Markup: markup}
		if t.rates[model.Name], err = model.Prices.Compile(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

// daysAgo is an hour of the tenant's own clock.
func (t *tenant) daysAgo(days int, hour float64) time.Time {
	year, month, date := t.history.End.Date()
	return time.Date(year, month, date-days, 0, 0, int(hour*3600), 0, t.days.Zone)
}

// workingDayAgo is daysAgo, or the Friday before if that is a weekend.
func (t *tenant) workingDayAgo(days int, hour float64) time.Time {
	for isWeekend(t.daysAgo(days, hour)) {
		days++
	}
	return t.daysAgo(days, hour)
}

// perHour is how many calls a stream makes in the hour of a time.
func (t *tenant) perHour(s *stream, at time.Time) float64 {
	toCome := max(t.history.End.Sub(at).Seconds(), 0) / t.history.End.Sub(t.history.Start).Seconds()
	return t.size * s.perDay * s.rhythm.share(at.In(t.days.Zone)) * math.Pow(s.growth, -toCome)
}

// generate draws the history of some streams that share a rhythm.
func (t *tenant) generate(rhythm *rhythm, streams ...stream) {
	const step = 5 * time.Minute
	for i := range streams {
		s := &streams[i]
		s.rhythm = rhythm
		t.streams = append(t.streams, s)

		// Carrying over the calls that are owed keeps ordinary hours alike. Random arrivals would bunch.
		owed := 0.0
		busyness := 1.0
		for at := t.history.Start; at.Before(t.history.End); at = at.Add(step) {
			if at.Sub(t.history.Start)%day == 0 {
				busyness = 0.85 + 0.3*t.random.Float64()
			}
			owed += busyness * t.perHour(s, at) * step.Hours()
			for owed > 0 {
				calls := s.session(t.random, at.Add(time.Duration(t.random.Int64N(int64(step)))))
				owed -= float64(len(calls))
				t.add(calls)
			}
		}
	}
}

// add keeps the calls that were over before now.
func (t *tenant) add(calls []call) {
	for _, c := range calls {
		if c.At.Add(lateBy).After(t.history.End) {
			c.ending = settled
		}
		switch c.ending {
		case released:
			c.Used = pricing.Usage{}
		case expired, settledLate:
			c.Asked = c.estimate()
		case settled:
		}
		if c.At.Add(c.takes).Before(t.history.End) {
			t.calls = append(t.calls, c)
		}
	}
}

func (t *tenant) sortCalls() {
	slices.SortStableFunc(t.calls, func(a, b call) int { return a.At.Compare(b.At) })
}

func (t *tenant) cost(c *call) money.Amount {
	cost, _ := t.rates[c.Model].Cost(c.Used, "") // No made-up call is expensive enough to fail.
	return t.terms[c.Model].Cost(cost)
}

// spent is what a team and those under it would spend in a period if nothing were refused.
// With no name, it is what the whole tenant would.
func (t *tenant) spent(team string, within calendar.Period) (sum money.Amount) {
	for i := range t.calls {
		c := &t.calls[i]
		if within.Contains(c.At) && (team == "" || c.Team == team || t.parents[c.Team] == team) {
			sum += t.cost(c)
		}
	}
	return sum
}
