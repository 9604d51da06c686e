package policy

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/auth/audit"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/policy/pricelist"
)

// BuiltInList names the built-in prices in the audit log.
const BuiltInList = "built-in"

// retiredKeptFor is how recent a call must be to keep a retired model installed.
const retiredKeptFor = 90 * 24 * time.Hour

// UpdateBuiltIn brings the built-in models up to this Weir's list, at the prices that it has for now.
func (s *Store) UpdateBuiltIn(ctx context.Context, now time.Time) error {
	date, models, err := pricelist.BuiltIn(now)
	if err != nil {
		return err
	}
	return s.InstallBuiltIn(ctx, date, models, pricelist.RetiredNames()...)
}

// ApplyAnnouncedPrices gives the built-in models the prices that their list has for now, and adds no model.
func (s *Store) ApplyAnnouncedPrices(ctx context.Context, now time.Time) error {
	date, models, listErr := pricelist.BuiltIn(now)
	present, err := modelsByName(ctx, s.queries)
	if err := errs.First(listErr, err); err != nil {
		return err
	}
	isInstalled := func(model domain.Model) bool {
		stored := present[model.Name]
		return stored != nil && stored.Source == domain.BuiltIn && stored.SourceDate == date
	}
	return s.InstallBuiltIn(ctx, date, lists.Filter(models, isInstalled))
}

// InstallBuiltIn brings the built-in models up to a list, whose prices must have been compiled.
// A list that changes anything also drops the retired models that are no longer used.
// It takes no lock when there is nothing to do, and does nothing after a list with a later date.
func (s *Store) InstallBuiltIn(ctx context.Context, date string, list []domain.Model, retired ...string) error {
	if changes, err := planBuiltIn(ctx, s.queries, date, list); err != nil || len(changes) == 0 {
		return err
	}

	return s.editInstallation(ctx, func(e *edit) error {
		changes, err := planBuiltIn(ctx, e.q, date, list)
		if err != nil || len(changes) == 0 {
			return err
		}

		if err := e.applyPriceList(ctx, BuiltInList, date, changes); err != nil {
			return err
		}
		return e.dropRetired(ctx, retired)
	})
}

// dropRetired keeps a model that the operator or an import has written, that a limit or a tier needs, or that has
// had calls lately. A cloud may serve a model for longer than its maker does.
func (e *edit) dropRetired(ctx context.Context, retired []string) error {
	present, err := modelsByName(ctx, e.q)
	if err != nil {
		return err
	}
	dropped, err := e.q.ModelDropRetired(ctx, db.ModelDropRetiredParams{
		Names: retired, UsedSince: e.now.Add(-retiredKeptFor),
	})
	if err != nil || len(dropped) == 0 {
		return err
	}

	return e.record(ctx, 0, KindModel, lists.Map(dropped, func(name string) audit.Change {
		return audit.Change{Name: name, Before: present[name]}
	})...)
}

func planBuiltIn(
	ctx context.Context, q *db.Queries, date string, list []domain.Model,
) ([]pricelist.ModelChange, error) {
	present, presentErr := modelsByName(ctx, q)
	deleted, err := q.ModelDeletedNames(ctx)
	return pricelist.PlanBuiltIn(date, list, present, deleted), errs.First(presentErr, err)
}

// modelsByName has every model under its own name and under each alias.
func modelsByName(ctx context.Context, q *db.Queries) (pricelist.Catalog, error) {
	models, err := AllModels(ctx, q)
	named := make(pricelist.Catalog, len(models))
	for i := range models {
		m := &models[i]
		named[m.Name] = m
		for _, alias := range m.Aliases {
			named[alias] = m
		}
	}
	return named, err
}

// mustJSON is for plain data, which always encodes.
func mustJSON(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// applyPriceList needs the installation's lock.
// Bookings wait for it, so it takes a few statements however long the list.
func (e *edit) applyPriceList(ctx context.Context, list, date string, changes []pricelist.ModelChange) error {
	if len(changes) == 0 {
		return nil
	}
	if err := lockAllTenants(ctx, e, ""); err != nil {
		return err
	}
	if err := e.storeModels(ctx, changes); err != nil {
		return err
	}

	summary := struct {
		Date    string `json:"date"`
		Added   int    `json:"added"`
		Changed int    `json:"changed"`
	}{Date: date}
	var altered []audit.Change
	for _, c := range changes {
		if c.Before == nil {
			summary.Added++
		} else if c.Differs() {
			altered = append(altered, audit.Change{Name: c.After.Name, Before: c.Before, After: c.After})
		}
	}

	summary.Changed = len(altered)
	if err := e.record(ctx, 0, KindModel, altered...); err != nil {
		return err
	}
	return e.record(ctx, 0, KindPriceList, audit.Change{Name: list, After: summary})
}

func (e *edit) storeModels(ctx context.Context, changes []pricelist.ModelChange) error {
	priceIDs := map[string]int64{}
	repriced := []domain.Model{}
	var aliases db.ModelAliasInsertManyParams
	for _, c := range changes {
		if c.KeepsPrices() {
			priceIDs[c.After.Name] = c.Before.PriceID
		} else {
			repriced = append(repriced, c.After)
		}
		for _, alias := range c.After.Aliases {
			aliases.Aliases = append(aliases.Aliases, alias)
			aliases.Models = append(aliases.Models, c.After.Name)
		}
	}

	inserted, err := e.q.PriceInsertMany(ctx, db.PriceInsertManyParams{Models: mustJSON(repriced), CreatedAt: e.now})
	if err != nil {
		return err
	}
	for _, price := range inserted {
		priceIDs[price.Model] = price.ID
	}

	type row struct {
		domain.Model
		PriceID int64 `json:"price_id"`
	}

	rows := lists.Map(changes, func(c pricelist.ModelChange) row {
		return row{Model: c.After, PriceID: priceIDs[c.After.Name]}
	})
	if err := e.q.ModelUpsertMany(ctx, mustJSON(rows)); err != nil {
		return err
	}
	if err := e.q.ModelAliasClearMany(ctx, lists.Map(rows, row.ResourceName)); err != nil {
		return err
	}
	return e.q.ModelAliasInsertMany(ctx, aliases)
}
