package policy

import (
	"context"

	"github.com/weir/weir/db"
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
