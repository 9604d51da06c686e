package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/ptr"
)

// limitSet is the tier or the plan that holds a limit. It is zero for a limit that stands alone.
type limitSet struct{ tier, plan string }

func limitSetOf(row db.Limit) limitSet {
	return limitSet{tier: ptr.Value(row.Tier), plan: ptr.Value(row.Plan)}
}

// prefix goes before a limit's name to make the full name that refusals and grants use.
func (b limitSet) prefix() string { return domain.FullLimitName(b.tier, b.plan, "") }

// limitsBySet groups the limits of tiers, or of plans, by their set's name.
func limitsBySet(rows []db.Limit) map[string][]domain.Limit {
	limits := map[string][]domain.Limit{}
	for _, row := range rows {
		b := limitSetOf(row)
		holder := cmp.Or(b.tier, b.plan)
		limits[holder] = append(limits[holder], limitOf(row))
	}
	return limits
}

// saveLimitSet makes limits the limits of a tier or a plan. One whose name stays keeps its id.
func (e *edit) saveLimitSet(ctx context.Context, set limitSet, limits []domain.Limit) error {
	if err := checkLength("limits", len(limits), maxLimitsPerScope); err != nil {
		return err
	}
	leftOver, err := e.storedLimits(ctx, set)
	if err != nil {
		return err
	}

	for i, limit := range limits {
		if slices.ContainsFunc(limits[:i], func(other domain.Limit) bool { return other.Name == limit.Name }) {
			return errs.Invalid(indexed("limits", i)+".name", "must differ from the names of the other limits")
		}
		var stored *db.Limit
		fullName := set.prefix() + limit.Name
		if at := slices.IndexFunc(leftOver, func(row db.Limit) bool { return row.Name == fullName }); at >= 0 {
			stored = new(leftOver[at])
			leftOver = slices.Delete(leftOver, at, at+1)
		}
		if err := e.saveLimitOfSet(ctx, set, i, stored, limit); err != nil {
			return errs.Within(indexed("limits", i), err)
		}
	}

	for _, row := range leftOver {
		if err := e.checkKeepsTopUps(ctx, row); err != nil {
			return err
		}
		if err := e.dropLimit(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (e *edit) storedLimits(ctx context.Context, set limitSet) ([]db.Limit, error) {
	if set.plan != "" {
		return e.q.LimitListOfPlans(ctx, []string{set.plan})
	}
	return e.q.LimitListOfTiers(ctx, db.LimitListOfTiersParams{TenantID: e.tenant.ID, Tiers: []string{set.tier}})
}

func (e *edit) saveLimitOfSet(ctx context.Context, set limitSet, at int, stored *db.Limit, limit domain.Limit) error {
	kind := domain.ScopeUser
	if set.plan != "" {
		kind = domain.ScopeTenant
	}

	switch err := checkRecordName(KindLimit, limit.Name); {
	case err != nil:
		return err
	case limit.Scope != "":
		return errs.Invalid("scope", "must be left out here, where every limit counts per %s", kind)
	case limit.Replaces != "":
		return errs.Invalid("replaces", "must be left out of a tier's or a plan's limit")
	}

	row, err := limitColumns(limit, kind, "")
	if err != nil {
		return err
	}
	row.TenantID = ptr.NilIfZero(e.tenant.ID)
	row.Tier, row.Plan = ptr.NilIfZero(set.tier), ptr.NilIfZero(set.plan)
	row.Name = set.prefix() + limit.Name
	row.Position = int32(at)

	if stored == nil && set.tier != "" {
		// Dots make full names ambiguous: "b.c" in the tier "a" reads like "c" in the tier "a.b".
		other, err := e.findLimit(ctx, row.Name)
		if err != nil {
			return err
		}
		if other != nil {
			return errs.Invalid("name", "must not make the full name %q, which a limit of the tier %q has",
				row.Name, *other.Tier)
		}
	}
	return e.storeLimit(ctx, stored, row)
}
