package demo

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/alert/delivery"
	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/refusal"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/platform/encrypt"
	"github.com/weir/weir/internal/platform/trace"
	"github.com/weir/weir/internal/policy"
)

const (
	// A forgotten hold expires after holdFor, and a late settlement comes after lateBy.
	holdFor = 10 * time.Minute
	lateBy  = 37 * time.Minute

	bookingsPerCommit = 2000
	// refusalsPerFlush is well below what the log would take for a flood.
	refusalsPerFlush = 250
)

var quiet = slog.New(slog.DiscardHandler)

// seeder writes through Weir's own stores, on a clock that stands wherever the story has got to.
type seeder struct {
	options  Options
	now      time.Time
	pool     *pgxpool.Pool
	policy   *policy.Store
	accounts *account.Service
	refusals *refusal.Log
	// delivery queues messages, which the first node to start delivers.
	delivery  *delivery.Service
	directory *directory.Service
	refused   int
}

func newSeeder(ctx context.Context, pool *pgxpool.Pool, rdb redis.UniversalClient, options Options) (*seeder, error) {
	namespace, err := policy.InstallationID(ctx, pool)
	if err != nil {
		return nil, err
	}

	s := &seeder{options: options, pool: pool}
	box := encrypt.New(options.Secret)
	s.policy = policy.NewStore(pool, counters.New(rdb, counters.Options{Namespace: namespace}), box, s.clock)
	s.accounts = account.New(pool, s.clock)
	s.directory = directory.New(directory.Config{Pool: pool, Policy: s.policy, Accounts: s.accounts, Now: s.clock})
	s.refusals = refusal.NewLog(pool, quiet, nil, s.clock)
	s.delivery, err = delivery.New(delivery.Config{
		Settings: options.Delivery, Pool: pool, Policy: s.policy, Box: box, Now: s.clock, Log: quiet,
	})
	return s, err
}

func (s *seeder) clock() time.Time { return s.now }

func (s *seeder) addAccount(ctx context.Context, spec account.Spec) error {
	spec.Password = s.options.Password
	_, _, err := s.accounts.Add(ctx, spec)
	return err
}

// as is the context of a person's request.
func as(ctx context.Context, actor string) context.Context {
	ctx, _ = trace.New(audit.WithActor(ctx, actor))
	if actor == Operator {
		return policy.AsOperator(ctx)
	}
	return ctx
}

// playback is one tenant part of the way through its story.
type playback struct {
	*tenant
	simulation simulation
	rules      *rules.Tenant
	// decided counts the calls that are behind it.
	decided int
}

// play makes all tenants' changes in one order, since the audit log is read in the order it was written.
func (s *seeder) play(ctx context.Context, tenants []*tenant) error {
	type step struct {
		change
		playback *playback
	}
	var steps []step
	for _, t := range tenants {
		t.sortCalls()
		p := &playback{tenant: t}
		for _, c := range append(t.script, change{at: t.history.End}) {
			steps = append(steps, step{change: c, playback: p})
		}
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.at.Compare(b.at) })

	s.now = steps[0].at.Add(-day)
	if err := s.install(as(ctx, Operator)); err != nil {
		return err
	}
	for _, c := range steps {
		err := s.decideUntil(ctx, c.playback, c.at)
		s.now = c.at
		if err == nil && c.edit != nil {
			err = c.edit(as(ctx, c.actor), s, c.playback.tenant)
		}
		if err != nil {
			return fmt.Errorf("%s on %s: %w", c.playback.Name, c.at.Format(time.DateOnly), err)
		}
	}

	if err := s.write(ctx, tenants); err != nil {
		return err
	}
	if err := s.rollUp(ctx); err != nil {
		return err
	}
	if err := s.addBills(as(ctx, Operator)); err != nil {
		return err
	}
	return s.raiseAlerts(ctx, tenants)
}

// rollUp does now what a node's job would do later, so that the first pages of tags and runs are fast.
func (s *seeder) rollUp(ctx context.Context) error {
	book := ledger.New(s.pool, s.clock)
	for {
		done, err := book.RollUp(ctx)
		if err != nil || !done.HasMore {
			return err
		}
	}
}

// decideUntil decides a tenant's calls up to a time, under its policy as it stands.
func (s *seeder) decideUntil(ctx context.Context, p *playback, until time.Time) (err error) {
	due := func() bool { return p.decided < len(p.calls) && p.calls[p.decided].At.Before(until) }
	if !due() {
		return nil
	}
	if p.rules == nil {
		p.rules = rules.NewSource(s.pool, encrypt.New(s.options.Secret)).NewTenant(p.ID)
	}

	err = p.rules.Reach(math.MaxInt64)
	for ; err == nil && due(); p.decided++ {
		c := &p.calls[p.decided]
		var result simulated
		p.rules.Read(func(r *rules.Rules) { result, err = p.simulation.decide(r, c.pastCall) })
		if result.Admitted {
			p.bookings = append(p.bookings, c.bookings(&result, p.OnExpiry)...)
		}
		p.keepCrossings(result.Crossed)
		if result.Refusal != nil {
			err = s.refuse(ctx, p.ID, *result.Refusal)
		}
	}
	return err
}

func (s *seeder) refuse(ctx context.Context, tenantID int64, refused refusal.Refusal) error {
	s.now = refused.At
	_, refused.TraceID = trace.New(ctx)
	s.refusals.Record(tenantID, refused)
	s.refused++
	if s.refused%refusalsPerFlush == 0 {
		return s.refusals.Flush(ctx)
	}
	return nil
}

// bookings are those that an admitted call's ending leads to.
func (c *call) bookings(result *simulated, onExpiry domain.OnExpiry) []ledger.Booking {
	booking := func(after time.Duration, kind ledger.Kind, reason string, target ledger.Charge) ledger.Booking {
		outcome := ledger.Outcome{Kind: kind, Reason: reason}
		return ledger.Booking{Call: result.Call, Outcome: outcome, Target: target, BookedAt: c.At.Add(after)}
	}
	var estimate ledger.Charge
	if onExpiry == domain.ExpiryCharge {
		estimate = result.Asked
		estimate.EstimatedCost = estimate.Cost
	}
	expiry := booking(holdFor, ledger.Expiry, "expired", estimate)

	switch c.ending {
	case released:
		reasons := [...]books.ReleaseReason{books.ProviderError, books.ProviderError, books.Timeout, books.Cancelled}
		reason := reasons[c.takes.Milliseconds()%int64(len(reasons))]
		return []ledger.Booking{booking(c.takes, ledger.Release, string(reason), ledger.Charge{})}
	case expired:
		return []ledger.Booking{expiry}
	case settledLate:
		return []ledger.Booking{expiry, booking(lateBy, ledger.Settle, "", result.Used)}
	default:
		return []ledger.Booking{booking(c.takes, ledger.Settle, "", result.Used)}
	}
}

// write books the tenants side by side, and finishes the refusal log.
func (s *seeder) write(ctx context.Context, tenants []*tenant) error {
	s.now = s.options.Now
	book := ledger.New(s.pool, s.clock)
	group, ctx := errgroup.WithContext(ctx)
	for _, t := range tenants {
		group.Go(func() error {
			bookings := t.bookings
			t.calls, t.bookings = nil, nil
			slices.SortStableFunc(bookings, func(a, b ledger.Booking) int { return a.BookedAt.Compare(b.BookedAt) })
			owner := ledger.Tenant{ID: t.ID, Zone: t.days.Zone, ZoneVersion: math.MaxInt64, PolicyVersion: math.MaxInt64}
			for batch := range slices.Chunk(bookings, bookingsPerCommit) {
				if _, err := book.Book(ctx, owner, batch); err != nil {
					return err
				}
			}
			return nil
		})
	}

	group.Go(func() error {
		if err := s.refusals.Flush(ctx); err != nil {
			return err
		}
		return s.refusals.Prune(ctx)
	})
	return group.Wait()
}
