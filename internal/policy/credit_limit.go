package policy

import (
	"context"
	"slices"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
)

// This file keeps a tenant's side of each limit with the window "credit": from when its calls count.

func isCredit(limit db.Limit) bool { return domain.Window(limit.WindowKind) == domain.WindowCredit }

func checkCreditLimit(limit domain.Limit, scope domain.ScopeKind) error {
	switch {
	case limit.Meter != domain.MeterCost:
		return errs.Invalid("meter", "must be cost when the window is credit")
	case limit.Amount != "":
		return errs.Invalid("amount", "must be left out when the window is credit; the balance comes from top-ups")
	case scope == domain.ScopeRun:
		return errs.Invalid("scope", "must not be run:* when the window is credit")
	}
	return nil
}

// changeCreditLimit starts the balances of a limit that is new, or that now counts other calls. old is zero for a new
// one. Top-ups are paid for, so a limit that has any must go on counting what they were for.
func (e *edit) changeCreditLimit(ctx context.Context, old, row db.Limit) error {
	if old.Shape == row.Shape && old.Subject == row.Subject {
		return nil
	}

	if err := e.refuseIfToppedUp(ctx, old, "its scope, window and models cannot change. Make a new limit"); err != nil {
		return err
	}
	if isCredit(row) {
		return e.startCreditLimit(ctx, row.Name)
	}
	return e.dropCreditLimit(ctx, old)
}

func (e *edit) refuseIfToppedUp(ctx context.Context, limit db.Limit, consequence string) error {
	if !isCredit(limit) {
		return nil
	}
	hasTopUps, err := e.q.TopUpAnyOfLimit(ctx, db.TopUpAnyOfLimitParams{LimitName: limit.Name, TenantIds: e.affected()})
	if err != nil || !hasTopUps {
		return err
	}
	return errs.New(errs.Conflict, "The limit %q has top-ups, so %s.", limit.Name, consequence)
}

type topUpsToGoKey struct{}

// withTopUpsToGo marks an edit that was asked for as a deletion, so that it may take top-ups with it.
func withTopUpsToGo(ctx context.Context) context.Context {
	return context.WithValue(ctx, topUpsToGoKey{}, true)
}

// checkKeepsTopUps is for a limit that a tier or a plan is saved without, perhaps by mistake or under a new name.
func (e *edit) checkKeepsTopUps(ctx context.Context, limit db.Limit) error {
	if ctx.Value(topUpsToGoKey{}) != nil {
		return nil
	}
	return e.refuseIfToppedUp(ctx, limit, "it cannot be left out. Delete it in the console, or delete its top-ups first")
}

// enterCreditLimit starts the balance of a limit of the tenant's new plan, unless the old plan had the same one.
func (e *edit) enterCreditLimit(ctx context.Context, limit db.Limit, ofBothPlans []db.Limit) error {
	isSame := func(other db.Limit) bool {
		return other.ID != limit.ID && other.Name == limit.Name && other.Shape == limit.Shape
	}
	if !isCredit(limit) || slices.ContainsFunc(ofBothPlans, isSame) {
		return nil
	}
	return e.startCreditLimit(ctx, limit.Name)
}

func (e *edit) startCreditLimit(ctx context.Context, name string) error {
	// Calls have their time to the millisecond.
	start := db.CreditLimitStartParams{LimitName: name, Since: e.now.Truncate(time.Millisecond), TenantIds: e.affected()}
	e.markCounting()
	return e.q.CreditLimitStart(ctx, start)
}

// dropCreditLimit deletes and records the top-ups that the edit's tenants have on a limit.
func (e *edit) dropCreditLimit(ctx context.Context, limit db.Limit) error {
	if !isCredit(limit) {
		return nil
	}
	rows, err := e.q.TopUpDeleteOfLimit(ctx, db.TopUpDeleteOfLimitParams{LimitName: limit.Name, TenantIds: e.affected()})
	if err != nil {
		return err
	}

	byTenant := map[int64][]audit.Change{}
	for _, row := range rows {
		e.droppedTopUps = append(e.droppedTopUps, row.LimitName)
		byTenant[row.TenantID] = append(byTenant[row.TenantID], audit.Change{Name: row.Name, Before: creditOf(row)})
	}
	for tenantID, changes := range byTenant {
		if err := e.record(ctx, tenantID, KindCredit, changes...); err != nil {
			return err
		}
	}
	return e.q.CreditLimitDelete(ctx, db.CreditLimitDeleteParams{LimitName: limit.Name, TenantIds: e.affected()})
}
