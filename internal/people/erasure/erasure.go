// Package erasure erases a person from a tenant: it offboards them, and replaces their names with an alias.
//
// It promises that every total stays as it was, and that a call which was open meanwhile is booked under the alias.
// Every step is safe to repeat. The person's users stay disabled until the ledger has none of their names, so an
// erasure that is cut short lets nobody start afresh. The job goes on with it.
//
// The names are kept, encrypted, for the time of Watch. The job looks for them a few more times, in case an open call
// has left them outside the ledger, and then forgets them.
package erasure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/auth/teamadmin"
	"github.com/weir/weir/internal/counters"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/erased"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/people/offboard"
	"github.com/weir/weir/internal/platform/encrypt"
	"github.com/weir/weir/internal/platform/english"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/policy"
)

const (
	// Watch outlasts a batch, which is the longest that a call stays open.
	Watch = 48 * time.Hour
	// A pass of the job takes dueAtOnce erasures, and starts on none after passBudget.
	dueAtOnce  = 1000
	passBudget = time.Minute
)

// looks are how long after an erasure the job looks for its names again.
var looks = []time.Duration{time.Minute, time.Hour, Watch}

// Config is what a Service stands on.
type Config struct {
	Accounts *account.Service
	Policy   *policy.Store
	Counters *counters.Store
	Box      encrypt.Box
	Pool     *pgxpool.Pool
	Now      func() time.Time
	Metrics  prometheus.Registerer
}

// Service is safe for concurrent use, on any number of nodes.
type Service struct {
	Config
	// Patience is how long a request or a pass of the job works on one erasure, before it leaves the rest for later.
	Patience time.Duration
	queries  *db.Queries
	// ledger works on Pool, so that an erasure takes no connection from calls.
	ledger   *ledger.Ledger
	finished prometheus.Counter
}

// New returns a service whose job has yet to be scheduled.
func New(config Config) *Service {
	s := &Service{Config: config, queries: db.New(config.Pool), ledger: ledger.New(config.Pool, config.Now)}
	s.Patience = 20 * time.Second
	s.ledger.Box = config.Box
	s.finished = promauto.With(config.Metrics).NewCounter(prometheus.CounterOpts{
		Name: "weir_erasures_total", Help: "Erasures of a person that this node finished.",
	})
	return s
}

// Erased is the answer to an erasure. It has none of the person's names.
type Erased struct {
	// Alias is the user that their usage is now reported under.
	Alias string `json:"alias"`
	// Finished is false while the job has more to do.
	Finished bool `json:"finished"`
	// CreatedKeys still work, and the person may know their secrets. An admin should rotate them.
	CreatedKeys []string `json:"created_keys"`
}

// Erase erases the person who is a user, who needs no record. Repeated within Watch, it answers the same alias.
func (s *Service) Erase(ctx context.Context, tenant domain.Tenant, user string) (Erased, error) {
	if _, isTeamAdmin := teamadmin.Team(ctx); isTeamAdmin {
		return Erased{}, errs.New(errs.Forbidden, "Only the admins of the whole tenant may erase someone.")
	}
	erasure, err := s.earlier(ctx, tenant.ID, user)
	if err == nil && erasure == nil {
		erasure, err = s.begin(ctx, tenant, user)
	}
	if err != nil {
		return Erased{}, err
	}

	// A caller who leaves does not stop it.
	ctx = context.WithoutCancel(ctx)
	working, cancel := context.WithTimeout(ctx, s.Patience)
	defer cancel()
	isFinished, err := s.goOn(working, *erasure)
	if err != nil && working.Err() == nil {
		return Erased{}, err
	}

	done := Erased{Alias: erasure.Person.User(user), Finished: isFinished}
	done.CreatedKeys, err = s.knownKeys(ctx, tenant.ID, erasure.Person)
	return done, err
}

// earlier returns the recent erasure of a user, unless their name has been taken into use again since.
func (s *Service) earlier(ctx context.Context, tenantID int64, user string) (*ledger.Erasure, error) {
	recent, err := s.ledger.ErasuresAfter(ctx, s.queries, tenantID, time.Time{})
	for _, erasure := range slices.Backward(recent) {
		if erasure.Person.Is(user) {
			isBack, err := s.isBack(ctx, erasure)
			if isBack {
				return nil, err
			}
			return &erasure, err
		}
	}
	return nil, err
}

func (s *Service) isBack(ctx context.Context, erasure ledger.Erasure) (bool, error) {
	if !erasure.Finished {
		return false, nil
	}
	names := db.ErasureUsersAreBackParams{TenantID: erasure.TenantID, Names: erasure.Person.Names.Olds()}
	return s.queries.ErasureUsersAreBack(ctx, names)
}

// begin offboards the person, records the erasure, and renames them in the policy.
func (s *Service) begin(ctx context.Context, tenant domain.Tenant, user string) (*ledger.Erasure, error) {
	names, err := s.Names(ctx, tenant.ID, user)
	if err != nil {
		return nil, err
	}
	// An address goes first. If it is the only admin's, nothing has changed yet when that is refused.
	for _, name := range slices.Concat(lists.Filter(names, erased.IsAddress), names) {
		if _, err := offboard.Offboard(ctx, s.Accounts, tenant, name); err != nil {
			return nil, err
		}
	}
	person, err := s.describe(ctx, tenant.ID, names)
	if err != nil {
		return nil, err
	}

	erasure := &ledger.Erasure{Person: person}
	text, _ := json.Marshal(person) // It is plain data.
	err = s.Policy.EditForErasure(ctx, tenant.ID, func(tx pgx.Tx) (err error) {
		now := s.Now()
		erasure.Erasure, err = db.New(tx).ErasureInsert(ctx, db.ErasureInsertParams{
			TenantID: tenant.ID, Person: s.Box.Encrypt(string(text)), Until: now, DueAt: now.Add(s.Patience),
		})
		if err != nil {
			return err
		}
		entry := audit.Change{Name: person.User(user), After: struct{}{}}
		if err := audit.Record(ctx, tx, now, tenant.ID, string(policy.KindErasure), entry); err != nil {
			return err
		}
		return s.renameInPolicy(ctx, tx, *erasure)
	})
	return erasure, err
}

// goOn does what is left of an erasure. For a finished one, that is to look for its names outside the ledger.
func (s *Service) goOn(ctx context.Context, erasure ledger.Erasure) (isFinished bool, err error) {
	if !erasure.Finished {
		if isDone, err := s.eraseFromLedger(ctx, erasure); !isDone {
			return false, err
		}
	}
	if err := s.renameInRecords(ctx, erasure); err != nil {
		return erasure.Finished, err
	}
	if err := s.eraseFromRedis(ctx, erasure); err != nil || erasure.Finished {
		return erasure.Finished, err
	}
	err = s.finish(ctx, erasure)
	return err == nil, err
}

// eraseFromLedger takes at least one step, and starts no other once Patience has run out.
func (s *Service) eraseFromLedger(ctx context.Context, erasure ledger.Erasure) (isDone bool, err error) {
	for began := time.Now(); ; {
		isDone, err = s.ledger.EraseStep(ctx, erasure)
		if isDone || err != nil || time.Since(began) >= s.Patience {
			return isDone, err
		}
	}
}

// finish replaces the person's disabled users, after which their names are free for anyone.
func (s *Service) finish(ctx context.Context, erasure ledger.Erasure) error {
	names := erasure.Person.Names.Olds()
	users := db.ErasureReplaceUsersParams{
		TenantID: erasure.TenantID, Names: names, Aliases: lists.Distinct(lists.Map(names, erasure.Person.User)),
	}

	wasFinished := false
	err := s.Policy.EditForErasure(ctx, erasure.TenantID, func(tx pgx.Tx) error {
		q := db.New(tx)
		row, err := q.ErasureLock(ctx, erasure.ID)
		if wasFinished = row.Finished; err != nil || wasFinished {
			return err
		}
		if err := s.renameInPolicy(ctx, tx, erasure); err != nil {
			return err
		}
		return errs.First(q.ErasureReplaceUsers(ctx, users), q.ErasureFinish(ctx, erasure.ID))
	})
	if err == nil && !wasFinished {
		s.finished.Inc()
	}
	return err
}

// FinishErasures is the job that goes on with the erasures that were cut short, looks for the names of recent ones
// again, and forgets the names of older ones.
func (s *Service) FinishErasures(ctx context.Context) (summary string, _ error) {
	due, err := s.queries.ErasuresDue(ctx, db.ErasuresDueParams{Now: s.Now(), Most: dueAtOnce})
	done, began := 0, time.Now()
	for ; done < len(due) && time.Since(began) < passBudget; done++ {
		// One erasure's failure must not keep the others waiting.
		if failure := s.follow(ctx, due[done]); failure != nil {
			err = errors.Join(err, fmt.Errorf("erasure %d: %w", due[done].ID, failure))
		}
	}
	if err != nil || done == 0 {
		return "", err
	}
	return "Went over " + english.Count(done, "erasure") + ".", nil
}

func (s *Service) follow(ctx context.Context, row db.Erasure) error {
	erasure, err := s.ledger.OpenErasure(row)
	if errors.Is(err, encrypt.ErrOtherSecret) {
		// Nothing more can be done for it. If it was not finished, its users are still there to be erased again.
		return errors.Join(err, s.queries.ErasureDelete(ctx, row.ID))
	}
	if err != nil {
		return err
	}
	isBack, err := s.isBack(ctx, erasure)
	isFinished := isBack
	if err == nil && !isBack {
		isFinished, err = s.goOn(ctx, erasure)
	}
	if err != nil {
		return err
	}
	if !isFinished {
		// It stays due, behind the others that are.
		return s.queries.ErasurePostpone(ctx, db.ErasurePostponeParams{ID: row.ID, DueAt: s.Now()})
	}

	since := row.Until
	if !row.Finished {
		since = s.Now()
	}
	for _, wait := range looks {
		if next := since.Add(wait); next.After(s.Now()) {
			return s.queries.ErasurePostpone(ctx, db.ErasurePostponeParams{ID: row.ID, DueAt: next})
		}
	}
	return s.queries.ErasureDelete(ctx, row.ID)
}
