// Package directory keeps a tenant's users and teams in step with its directory, such as Okta or Microsoft Entra.
// Package web/scim speaks the protocol.
//
// The directory knows users and groups by ids of their own. So a rename there never changes a name in Weir, and
// never starts a limit afresh. Each change is one transaction with its audit entries, and every node enforces it by
// the time it returns. A change that fails leaves nothing behind, and one that is repeated does no harm.
package directory

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/account"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/policy"
)

// The kinds of audit entry that this package writes. What a change does to policy has entries of its own.
const (
	KindUser  = "directory_user"
	KindGroup = "directory_group"
)

// MaxTextBytes bounds every attribute but userName, which is a name.
const MaxTextBytes = 1024

// Config is what a Service stands on.
type Config struct {
	Pool     *pgxpool.Pool
	Policy   *policy.Store
	Accounts *account.Service
	Now      func() time.Time
	Metrics  prometheus.Registerer
}

// Service is safe for concurrent use.
type Service struct {
	config  Config
	queries *db.Queries
	changes *prometheus.CounterVec
}

func New(config Config) *Service {
	changes := promauto.With(config.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "weir_directory_changes_total",
		Help: "Changes that directories made, by resource and by change: " +
			"added, changed, deactivated, reactivated or deleted.",
	}, []string{"resource", "change"})
	return &Service{config: config, queries: db.New(config.Pool), changes: changes}
}

// edit is one request's transaction, which holds the tenant's lock.
type edit struct {
	policy.DirectoryEdit
	tx       pgx.Tx
	q        *db.Queries
	tenantID int64
	now      time.Time
	// departure is set in an edit of a user, who may have to be offboarded.
	departure *account.Departure
	// outcome names the change for the metrics. It is empty if there was none.
	outcome string
}

func (e *edit) run(ctx context.Context, tx pgx.Tx, change func(*edit) error) error {
	return policy.EditForDirectory(ctx, tx, e.now, e.tenantID, func(inPolicy policy.DirectoryEdit) error {
		e.DirectoryEdit, e.tx, e.q = inPolicy, tx, db.New(tx)
		return change(e)
	})
}

func (s *Service) editUser(ctx context.Context, tenant domain.Tenant, change func(*edit) error) error {
	e := &edit{tenantID: tenant.ID, now: s.config.Now()}
	err := s.config.Accounts.Members(tenant.ID, tenant.Name).Depart(ctx, func(departure *account.Departure) error {
		e.departure = departure
		return e.run(ctx, departure.Tx, change)
	})
	if err == nil && e.outcome != "" {
		s.changes.WithLabelValues("user", e.outcome).Inc()
	}
	return err
}

func (s *Service) editGroup(ctx context.Context, tenant domain.Tenant, change func(*edit) error) error {
	e := &edit{tenantID: tenant.ID, now: s.config.Now()}
	err := pgx.BeginFunc(ctx, s.config.Pool, func(tx pgx.Tx) error { return e.run(ctx, tx, change) })
	if err != nil {
		return err
	}
	if e.outcome != "" {
		s.changes.WithLabelValues("group", e.outcome).Inc()
	}
	return s.config.Policy.Announce(context.WithoutCancel(ctx), tenant.ID)
}

func (e *edit) record(ctx context.Context, kind, outcome string, change audit.Change) error {
	e.outcome = outcome
	return audit.Record(ctx, e.tx, e.now, e.tenantID, kind, change)
}

// parseID returns the nil id, which nothing has, for text that is no id.
func parseID(text string) uuid.UUID {
	id, err := uuid.Parse(text)
	if err != nil {
		return uuid.Nil
	}
	return id
}

func missing(noun, id string) error {
	return errs.New(errs.NotFound, "There is no %s with the id %.64q.", noun, id)
}
