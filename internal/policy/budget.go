package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/calendar"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/money"
)

// Budget is one counter of a limit on cost with a calendar or total window. Its Name is the full one, such as plan.NAME.
type Budget struct {
	Limit
	Kind ScopeKind
	// Subject is the team, user or key that it counts. It is empty for the tenant, and for each user, key or run.
	Subject string
	// Each is set when the limit's scope is "*".
	Each bool
}

// Budgets lists the first so many of a tenant's and its plan's budgets, widest first; given a team, only that team's.
func (s *Store) Budgets(ctx context.Context, tenant Tenant, team string, most int32) ([]Budget, error) {
	rows, err := db.New(s.pool).BudgetList(ctx, db.BudgetListParams{TenantID: tenant.ID, Plan: tenant.Plan, Team: team, Size: most})
	return mapped(rows, func(row db.BudgetListRow) Budget {
		budget := Budget{Limit: limitOf(row.Limit), Kind: ScopeKind(row.Limit.ScopeKind), Subject: row.Counted}
		budget.Name, budget.Each = row.Limit.Name, budget.Kind != ScopeTenant && row.Limit.Subject == ""
		return budget
	}), err
}

// SetBudget caps a scope's spend on all models in each period, or for good if per is empty. If a blocking
// budget already does that, it gets the new amount: a second one beside it could never raise the cap.
func (s *Store) SetBudget(ctx context.Context, tenantID int64, scope string, per calendar.Unit, amount money.Decimal) (Limit, error) {
	kind, subject, err := ParseScope(scope)
	if err != nil {
		return Limit{}, err
	}
	if per != "" && !per.Valid() {
		return Limit{}, fault.Invalid("per", "must be minute, hour, day, week or month")
	}
	limit := Limit{Scope: scope, Meter: MeterCost, Amount: amount, Window: WindowCalendar, Per: string(per)}
	if per == "" {
		limit.Window = WindowTotal
	}
	const namesTried = 20
	for try := 1; ; try++ {
		// Asking again after a conflict finds the budget that a double click has just made.
		name, err := db.New(s.pool).BudgetPlainName(ctx, db.BudgetPlainNameParams{
			TenantID: tenantID, ScopeKind: string(kind), Subject: subject, WindowKind: string(limit.Window), Per: limit.Per,
		})
		if err == nil {
			return s.Limits(tenantID).Patch(ctx, name, fmt.Appendf(nil, `{"amount": %q}`, amount))
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return Limit{}, err
		}
		saved, err := s.Limits(tenantID).Create(ctx, budgetName(kind, subject, per, try), limit)
		if !fault.Is(err, fault.Conflict) || try == namesTried {
			return saved, err
		}
	}
}

// budgetName is what refusals will call the budget: tenant-total, team-ml-month, team-ml-month-2.
func budgetName(kind ScopeKind, subject string, per calendar.Unit, try int) string {
	const subjectBytes = 200
	name := string(kind)
	if subject != "" {
		name += "-" + strings.ToValidUTF8(subject[:min(len(subject), subjectBytes)], "")
	}
	if per == "" {
		per = "total"
	}
	if name += "-" + string(per); try > 1 {
		name += fmt.Sprintf("-%d", try)
	}
	return name
}
