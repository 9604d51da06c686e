package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/version"
)

// CheckLimit finds all that is wrong with the limit by itself. Saving also checks the names in it.
func CheckLimit(limit domain.SourcedLimit) error {
	var scopeErr error
	if limit.StandsAlone() {
		_, _, scopeErr = domain.ParseScope(limit.Scope)
	}
	_, err := limitColumns(limit.Limit, limit.Kind, limit.Subject)
	return errs.First(scopeErr, errs.CheckName("name", limit.Name), err)
}

// AddLimit stores a new limit in its tier or plan, or alone. One without a name is given one.
func (s *Store) AddLimit(ctx context.Context, tenantID int64, limit domain.SourcedLimit) (domain.SourcedLimit, error) {
	const namesTried = 2 * maxLimitsPerScope
	given := limit.Name
	for try := 1; ; try++ {
		limit.Name = cmp.Or(given, generatedName(limit, try))
		saved, err := s.writeLimit(ctx, tenantID, limit, func(exists bool) error {
			if exists {
				return errs.Taken("name", "is already used by another limit")
			}
			return nil
		})
		err = takenIfHidden(KindLimit, err)
		if !errs.Is(err, errs.Conflict) || given != "" || try == namesTried {
			return saved, err
		}
	}
}

// ChangeLimit replaces a limit that exists, and leaves the others of its tier or plan as they are at that moment.
func (s *Store) ChangeLimit(
	ctx context.Context, tenantID int64, limit domain.SourcedLimit,
) (domain.SourcedLimit, error) {
	return s.writeLimit(ctx, tenantID, limit, func(exists bool) error {
		if !exists {
			return Missing(KindLimit, limit.FullName)
		}
		return nil
	})
}

// PutLimit is ChangeLimit, except that it also creates.
func (s *Store) PutLimit(
	ctx context.Context, tenantID int64, limit domain.SourcedLimit,
) (saved domain.SourcedLimit, created bool, err error) {
	saved, err = s.writeLimit(ctx, tenantID, limit, func(exists bool) error {
		created = !exists
		return nil
	})
	return saved, created, err
}

// DeleteLimit deletes one limit, whatever its source.
func (s *Store) DeleteLimit(ctx context.Context, tenantID int64, limit domain.SourcedLimit) error {
	if limit.StandsAlone() {
		return s.Limits(tenantID).Delete(ctx, limit.Name)
	}
	ctx = withTopUpsToGo(ctx)
	_, err := s.editLimitSet(ctx, tenantID, limit, func(limits []domain.Limit, at int) ([]domain.Limit, error) {
		if at < 0 {
			return nil, Missing(KindLimit, limit.FullName)
		}
		return slices.Delete(limits, at, at+1), nil
	})
	return err
}

// writeLimit stores a limit unless allow, which is asked under the lock, refuses.
func (s *Store) writeLimit(
	ctx context.Context, tenantID int64, limit domain.SourcedLimit, allow func(exists bool) error,
) (domain.SourcedLimit, error) {
	if err := checkRecordName(KindLimit, limit.Name); err != nil {
		return domain.SourcedLimit{}, err
	}
	if limit.StandsAlone() {
		limits := concrete(s.Limits(tenantID))
		saved, err := limits.write(ctx, limit.Name, func(e *edit, before *domain.Limit) error {
			if err := allow(before != nil); err != nil {
				return err
			}
			return limits.saveAs(ctx, e, limit.Name, before, limit.Limit)
		})
		return domain.WithSource(saved, "", ""), err
	}

	position := 0
	limits, err := s.editLimitSet(ctx, tenantID, limit, func(limits []domain.Limit, at int) ([]domain.Limit, error) {
		position = at
		if at < 0 {
			position = len(limits)
			limits = append(limits, domain.Limit{})
		}
		limits[position] = limit.Limit
		return limits, allow(at >= 0)
	})
	if err != nil {
		return domain.SourcedLimit{}, withoutPrefix(indexed("limits", position)+".", err)
	}
	return domain.WithSource(limits[position], limit.Tier, limit.Plan), nil
}

// limitSetChange returns a tier's or a plan's new limits. at is the position of the one that is edited, or -1.
type limitSetChange func(limits []domain.Limit, at int) ([]domain.Limit, error)

// editLimitSet changes the limits of a limit's tier or plan, under its lock.
func (s *Store) editLimitSet(
	ctx context.Context, tenantID int64, limit domain.SourcedLimit, change limitSetChange,
) ([]domain.Limit, error) {
	apply := func(limits *[]domain.Limit) (err error) {
		var stored *domain.Limit
		at := slices.IndexFunc(*limits, func(l domain.Limit) bool { return l.Name == limit.Name })
		if at >= 0 {
			stored = &(*limits)[at]
		}
		if err := version.Check(ctx, limitVersionResource(limit), versionOf(stored)); err != nil {
			return err
		}

		*limits, err = change(*limits, at)
		return err
	}

	version.Ignore(ctx, sourceResource(limit))
	if limit.Plan != "" {
		plan, err := s.Plans().Update(ctx, limit.Plan, func(plan *domain.Plan) error { return apply(&plan.Limits) })
		return plan.Limits, err
	}
	tier, err := s.Tiers(tenantID).Update(ctx, limit.Tier, func(tier *domain.Tier) error { return apply(&tier.Limits) })
	return tier.Limits, err
}

// withoutPrefix undoes errs.Within.
func withoutPrefix(prefix string, err error) error {
	if field, ok := strings.CutPrefix(errs.From(err).Field, prefix); ok {
		return errs.From(err).Blaming(field)
	}
	return err
}

// generatedName is what refusals will call the limit: team-ml-month, user-tokens-1m-2, and in a tier requests-1s.
func generatedName(limit domain.SourcedLimit, try int) string {
	const subjectBytes = 120
	var words []string
	if limit.StandsAlone() {
		words = []string{limit.Kind.Noun(), strings.ToValidUTF8(limit.Subject[:min(len(limit.Subject), subjectBytes)], "")}
		if limit.CountsEach() {
			words = []string{"each", limit.Kind.Noun()}
		}
	}

	if meter, _ := limit.Meter.Unit(); !limit.StandsAlone() || limit.Meter != domain.MeterCost {
		words = append(words, meter)
	}
	words = append(words, cmp.Or(limit.Per, string(limit.Window)))
	if try > 1 {
		words = append(words, fmt.Sprint(try))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "-")
}

// DuplicateLimit returns another limit with the same source that differs only in its amount, or nil.
// Of the two, the lower decides.
func (s *Store) DuplicateLimit(
	ctx context.Context, tenantID int64, limit domain.SourcedLimit,
) (*domain.SourcedLimit, error) {
	r, err := reachIn(ctx, s.queries, tenantID)
	if err != nil {
		return nil, err
	}
	if isWithin, err := r.HasSubject(ctx, limit.Kind, limit.Subject); !isWithin {
		return nil, err
	}

	row, err := s.queries.LimitTwin(ctx, db.LimitTwinParams{
		TenantID: tenantID, Plan: limit.Plan, Tier: limit.Tier,
		Shape: limit.CounterKind().Signature(), Subject: limit.Subject,
		Action: string(cmp.Or(limit.Action, domain.ActionBlock)), Name: limit.FullName,
	})
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return new(sourcedLimitOf(row)), err
}

// EnforceLimit makes a limit that observes a hard stop, and changes nothing else.
// One that is enforced already stays as it is.
func (s *Store) EnforceLimit(
	ctx context.Context, tenantID int64, limit domain.SourcedLimit,
) (domain.SourcedLimit, error) {
	enforce := func(stored *domain.Limit) error { //nolint:unparam // Update takes a change that may fail.
		if stored.Action == domain.ActionObserve {
			stored.Action = domain.ActionBlock
		}
		limit.Limit = *stored
		return nil
	}

	var err error
	if limit.StandsAlone() {
		_, err = s.Limits(tenantID).Update(ctx, limit.Name, enforce)
	} else {
		_, err = s.editLimitSet(ctx, tenantID, limit, func(limits []domain.Limit, at int) ([]domain.Limit, error) {
			if at < 0 {
				return nil, Missing(KindLimit, limit.FullName)
			}
			return limits, enforce(&limits[at])
		})
	}
	return limit, err
}
