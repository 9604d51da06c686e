package alert

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/alert/delivery"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/paths"
	"github.com/weir/weir/internal/report"
)

// A spike is an hour that costs at least spikeLeast, and spikeFactor times the team's normal busiest hour.
const (
	spikeLeast  = 10 * money.Dollar
	spikeFactor = 4
	// The normal is taken from normalDays, of which leastNormalDays must have had spend.
	normalDays      = 28
	leastNormalDays = 5
)

// normals keeps each tenant's teams' normal hours, for the hour that they were worked out in.
type normals struct {
	mu      sync.Mutex
	hour    time.Time
	tenants map[int64]map[string]money.Amount
}

func (s *Service) normalsOf(ctx context.Context, tenantID int64, now time.Time) (map[string]money.Amount, error) {
	n := &s.normals
	hour := now.Truncate(time.Hour)
	n.mu.Lock()
	defer n.mu.Unlock()
	if !n.hour.Equal(hour) {
		n.hour = hour
		n.tenants = map[int64]map[string]money.Amount{}
	}

	if teams := n.tenants[tenantID]; teams != nil {
		return teams, nil
	}
	until := hour.Add(-time.Hour)
	rows, err := s.queries.AlertNormalHours(ctx, db.AlertNormalHoursParams{
		TenantID: tenantID, Since: until.Add(-normalDays * 24 * time.Hour), Until: until, LeastDays: leastNormalDays,
	})

	teams := map[string]money.Amount{}
	for _, row := range rows {
		teams[row.Team] = money.Amount(row.Normal)
	}
	if len(teams) > 0 {
		n.tenants[tenantID] = teams
	}
	return teams, err
}

// CheckSpikes compares each team's spend in this quarter hour and the three before it with its normal.
func (s *Service) CheckSpikes(ctx context.Context) (summary string, _ error) {
	now := s.Now()
	since := now.Truncate(ledger.Quarter).Add(ledger.Quarter - time.Hour)
	busy, err := s.queries.AlertHourSpend(ctx, db.AlertHourSpendParams{Since: since, Now: now, Least: int64(spikeLeast)})
	var candidates []candidate
	for _, team := range busy {
		normals, failure := s.normalsOf(ctx, team.TenantID, now)
		err = errs.First(err, failure)
		found := spike{
			tenantID: team.TenantID, team: team.Team, hour: calendar.Period{Start: since, End: now},
			spend: money.Amount(team.Cost), normal: normals[team.Team],
		}
		if found.normal <= 0 || found.spend < spikeFactor*found.normal {
			continue
		}

		days, failure := s.Reports.Calendar(ctx, team.TenantID)
		err = errs.First(err, failure)
		if failure == nil {
			candidates = append(candidates, s.spikeAlert(found, days.Period(calendar.Day, now)))
		}
	}

	fired, failure := s.record(ctx, candidates)
	return fmt.Sprintf("Busy teams: %d. Alerts: %d.", len(busy), fired), errs.First(err, failure)
}

type spike struct {
	tenantID      int64
	team          string
	hour          calendar.Period
	spend, normal money.Amount
}

// spikeAlert fires once for a team in a day.
func (s *Service) spikeAlert(found spike, day calendar.Period) candidate {
	start, end := found.hour.Start.UTC(), found.hour.End.UTC()
	write := func(ctx context.Context, t *tenant) (Data, delivery.Message, bool) {
		subject := "team:" + found.team
		data := Data{Subject: subject, Spend: &found.spend, Normal: &found.normal, From: start, To: end.Truncate(time.Second)}
		who := t.who(subject)
		if found.team == "" {
			data.Subject = ""
			who = "Calls without a team"
		}

		hour := report.Range{From: start, To: start.Add(time.Hour)}
		runs := s.topRuns(ctx, t, found.team, hour)
		action, list := "See the runs", "runs"
		if runs == nil {
			action, list = "See the calls", "requests"
		}

		return data, delivery.Message{
			Title: fmt.Sprintf("%s spent %s in an hour, %d times the usual", who, found.spend.Short(), found.spend/found.normal),
			Tone:  delivery.Danger,
			Lead:  "A loop in an agent or a leaked key looks like this. No call was stopped because of this alert.",
			Facts: []delivery.Fact{
				{Label: "Since " + t.moment(start), Value: found.spend.Short()},
				{Label: "A busy hour normally", Value: found.normal.Short()},
			},
			Lists:  append(runs, s.spenders(ctx, t, subject, nil, hour)...),
			Action: action,
			URL: paths.WithQuery(s.Delivery.Link("t", t.name, list), "team", found.team, "sort", "cost",
				"from", start.Format(time.RFC3339), "to", start.Add(2*time.Hour).Format(time.RFC3339)),
		}, true
	}

	return candidate{
		key: keyOf(found.tenantID, Spike, found.team, day.Start.Unix()), tenantID: found.tenantID, kind: Spike,
		at: end, ends: day.End, route: route{team: found.team}, write: write,
	}
}
