package alert

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/limitstatus"
	"github.com/weir/weir/internal/platform/errs"
)

const (
	// A tenant's turn covers so many entries and edits. The rest wait until the other tenants have had theirs.
	turnSize = 4000
	// batchSize bounds the entries and edits that are in memory together.
	batchSize = 4000
	// backlogTime is how long a pass goes on with backlogs before it leaves them to the next.
	backlogTime = 2 * time.Second
	// readAtOnce lets tenants share trips to Redis.
	readAtOnce = 16
)

// turn is the part of a tenant's ledger and policy to check: from its Checked positions through its latest ones.
type turn = db.AlertCursorsBehindRow

// tally is what a pass did.
type tally struct{ counters, fired int }

func (t tally) String() string {
	return fmt.Sprintf("Counters read: %d. Alerts: %d.", t.counters, t.fired)
}

// CheckThresholds reads the counters that entries and edits have touched since the last pass, and the balances
// whose credit has expired. It reads no others.
func (s *Service) CheckThresholds(ctx context.Context, read limitstatus.Reader) (summary string, err error) {
	var done tally
	began := time.Now()
	for more := true; more && err == nil && time.Since(began) < backlogTime; {
		more, err = s.checkRound(ctx, read, &done)
	}
	checksErr := s.checkBalances(ctx, read, &done)
	return done.String(), errs.First(err, checksErr)
}

// checkRound gives each tenant that is behind one turn. It reports whether any of them has more to check.
func (s *Service) checkRound(ctx context.Context, read limitstatus.Reader, done *tally) (more bool, _ error) {
	behind, err := s.queries.AlertCursorsBehind(ctx)

	var batch []turn
	var changes int64
	for i, whole := range behind {
		t := whole
		t.LastEntry = min(t.LastEntry, t.CheckedEntry+turnSize)
		t.PolicyVersion = min(t.PolicyVersion, t.CheckedVersion+turnSize)
		more = more || t != whole

		batch = append(batch, t)
		changes += t.LastEntry - t.CheckedEntry + t.PolicyVersion - t.CheckedVersion
		if changes >= batchSize || i == len(behind)-1 {
			err = errs.First(err, s.checkTurns(ctx, read, batch, done))
			batch = nil
			changes = 0
		}
	}
	return more, err
}

// checkTurns moves a tenant's cursor only after its alerts are recorded, so a crash repeats work and loses none.
func (s *Service) checkTurns(ctx context.Context, read limitstatus.Reader, turns []turn, done *tally) error {
	edited, err := s.editedIn(ctx, turns)
	if err != nil {
		return err
	}
	calls, err := s.callsIn(ctx, turns)
	if err != nil {
		return err
	}

	var (
		group   errgroup.Group
		mu      sync.Mutex
		cursors db.AlertCursorsAdvanceParams
	)
	found := &unrecorded{service: s, done: done}
	group.SetLimit(readAtOnce)
	for _, t := range turns {
		group.Go(func() error {
			head := books.Head{TenantID: t.TenantID, LastEntry: t.LastEntry, PolicyVersion: t.PolicyVersion}
			for activities := range s.inParts(edited[t.TenantID], calls[t.TenantID]) {
				readings, err := read(ctx, head, activities)
				if err != nil {
					return err
				}
				found.add(ctx, readings)
			}

			mu.Lock()
			defer mu.Unlock()
			cursors.TenantIds = append(cursors.TenantIds, t.TenantID)
			cursors.LastEntries = append(cursors.LastEntries, t.LastEntry)
			cursors.PolicyVersions = append(cursors.PolicyVersions, t.PolicyVersion)
			return nil
		})
	}

	unread := group.Wait()
	if found.record(ctx); found.err != nil {
		return found.err
	}
	return errs.First(s.queries.AlertCursorsAdvance(ctx, cursors), unread)
}

// unrecorded gathers tenants' readings, so that they share statements, and records them whenever it has enough.
type unrecorded struct {
	service *Service
	done    *tally

	mu       sync.Mutex
	readings []limitstatus.Reading
	// err is the first failure to record.
	err error
}

func (u *unrecorded) add(ctx context.Context, readings []limitstatus.Reading) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.readings = append(u.readings, readings...); len(u.readings) >= readingsAtOnce {
		u.record(ctx)
	}
}

func (u *unrecorded) record(ctx context.Context) {
	u.service.read.Add(float64(len(u.readings)))
	fired, err := u.service.Record(ctx, u.readings)
	u.done.counters += len(u.readings)
	u.done.fired += fired
	u.readings, u.err = nil, errs.First(u.err, err)
}

// inParts yields a turn's activities. One edit can name any number of subjects, so those come some at a time.
func (s *Service) inParts(edited []editedSubject, calls []limitstatus.Activity) iter.Seq[[]limitstatus.Activity] {
	return func(yield func([]limitstatus.Activity) bool) {
		now := s.Now()
		// The calls come in the first part, so that a counter which one of them has corrected is never read without that.
		part := calls
		for i, e := range edited {
			part = append(part, limitstatus.Activity{Caller: domain.CallerFor(domain.ScopeKind(e.Kind), e.Name), At: now})
			if (i+1)%readingsAtOnce != 0 {
				continue
			}
			if !yield(part) {
				return
			}
			part = nil
		}
		if len(part) > 0 {
			yield(part)
		}
	}
}

type editedSubject = db.AlertEditedSubjectsRow

// editedIn returns, by tenant, whose counters the turns' edits may have put past a threshold.
func (s *Service) editedIn(ctx context.Context, turns []turn) (map[int64][]editedSubject, error) {
	var stretches db.AlertEditedSubjectsParams
	for _, t := range turns {
		if t.PolicyVersion > t.CheckedVersion {
			stretches.TenantIds = append(stretches.TenantIds, t.TenantID)
			stretches.Afters = append(stretches.Afters, t.CheckedVersion)
			stretches.Throughs = append(stretches.Throughs, t.PolicyVersion)
		}
	}
	if len(stretches.TenantIds) == 0 {
		return nil, nil
	}

	rows, err := s.queries.AlertEditedSubjects(ctx, stretches)
	edited := map[int64][]editedSubject{}
	for _, row := range rows {
		edited[row.TenantID] = append(edited[row.TenantID], row)
	}
	return edited, err
}

// callsIn returns, by tenant, who made the turns' calls.
func (s *Service) callsIn(ctx context.Context, turns []turn) (map[int64][]limitstatus.Activity, error) {
	var stretches db.AlertCallersParams
	for _, t := range turns {
		stretches.TenantIds = append(stretches.TenantIds, t.TenantID)
		stretches.Afters = append(stretches.Afters, t.CheckedEntry)
		stretches.Throughs = append(stretches.Throughs, t.LastEntry)
	}

	calls, err := s.queries.AlertCallers(ctx, stretches)
	activities := map[int64][]limitstatus.Activity{}
	for _, c := range calls {
		caller := domain.Caller{User: c.UserName, Key: c.KeyName, Tier: c.Tier, Run: c.Run, Tags: domain.Tags(c.Tags)}
		caller.SetTeamPath(domain.TeamPath(c.Team))
		activity := limitstatus.Activity{Caller: caller, Model: c.Model, At: c.Minute, Corrected: c.Corrected}
		activities[c.TenantID] = append(activities[c.TenantID], activity)
	}
	return activities, err
}

func candidateOf(r *limitstatus.Reading, kind Type, percent int32) candidate {
	c := candidate{
		key: keyOf(r.TenantID, kind, r.Limit.Name, r.Kind.Meter, r.Subject,
			r.Period.Start.Unix(), r.Period.End.Unix(), percent, r.Amount),
		tenantID: r.TenantID, kind: kind, at: r.At, ends: r.Period.End,
		route: route{channels: r.Limit.Channels, personal: r.Personal(), user: r.User},
	}
	if team, isTeam := strings.CutPrefix(r.Subject, "team:"); isTeam {
		c.team = team
	}
	if r.Kind.Scope == domain.ScopeRun && c.ends.IsZero() {
		// Runs are many, and their counters are forgotten long before their alerts.
		c.ends = r.At
	}
	return c
}

func dataOf(r *limitstatus.Reading) Data {
	meter := r.Kind.Meter
	data := Data{
		Limit: r.Limit.Name, Subject: r.Subject, Meter: meter, Amount: meter.Decimal(r.Amount), Used: meter.Decimal(r.Used),
	}
	if r.Kind.Window == domain.WindowCalendar {
		data.ResetsAt = new(r.Period.End.UTC())
	}
	if r.Kind.Window == domain.WindowCredit {
		data.Balance = new(balanceOf(r))
	}
	return data
}
