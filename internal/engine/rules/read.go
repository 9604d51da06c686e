package rules

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/outage"
	"github.com/weir/weir/internal/platform/pooler"
	"github.com/weir/weir/internal/policy"
)

const (
	loadTimeout = 10 * time.Second
	// maxSharing tenants share the statements of a first load. One with more than largeTenant resources reads alone,
	// so that the others need not wait for it.
	maxSharing  = 128
	largeTenant = 1000
	// sharedPace is how far apart shared loads are when many tenants wait for them.
	sharedPace = 5 * time.Millisecond
)

// firstLoad is one tenant's part in a shared load. Its update stays nil if the tenant was left out.
type firstLoad struct {
	tenantID int64
	update   *update
}

// readUpdate reads what has changed for a tenant since a version, which is 0 for the first load.
func (s *Source) readUpdate(tenantID, since int64) (*update, error) {
	if since == 0 {
		load := &firstLoad{tenantID: tenantID}
		// Any other failure may be another tenant's fault.
		if err := s.firstLoads.Do(load); outage.Is(err) || load.update != nil {
			return load.update, err
		}
	}
	alone := &reading{source: s, since: since}
	err := alone.run([]int64{tenantID})
	return alone.updates[tenantID], err
}

func (s *Source) readShared(loads []*firstLoad) error {
	r := &reading{source: s, leavesOutLarge: true}
	if err := r.run(lists.Map(loads, func(load *firstLoad) int64 { return load.tenantID })); err != nil {
		return err
	}
	for _, load := range loads {
		load.update = r.updates[load.tenantID]
	}
	return nil
}

// reading is one snapshot's worth of updates: the first load of some tenants, or one tenant's changes since a version.
type reading struct {
	source         *Source
	since          int64
	leavesOutLarge bool

	q       *db.Queries
	changed changes
	updates map[int64]*update
	// ids are the tenants whose rows are read, and onPlan has their updates by plan.
	ids    []int64
	onPlan map[string][]*update
}

func (r *reading) run(tenantIDs []int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	return r.inSnapshot(ctx, func(tx pgx.Tx) error {
		r.q, r.updates, r.onPlan = db.New(tx), make(map[int64]*update, len(tenantIDs)), map[string][]*update{}
		if err := r.readTenants(ctx, tenantIDs); err != nil || len(r.ids) == 0 {
			return err
		}

		steps := []func(context.Context) error{r.readChanges, r.readTiers, r.readCallers, r.readLimits, r.readCredit}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *reading) inSnapshot(ctx context.Context, read func(pgx.Tx) error) error {
	if r.leavesOutLarge {
		return pooler.LookUp(ctx, r.source.pool, read)
	}
	return pgx.BeginTxFunc(ctx, r.source.pool, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, read)
}

func (r *reading) readTenants(ctx context.Context, tenantIDs []int64) error {
	rows, err := r.q.SnapshotTenants(ctx, db.SnapshotTenantsParams{TenantIds: tenantIDs, Large: largeTenant})
	if err != nil {
		return err
	}

	gone := slices.Clone(tenantIDs)
	for i := range rows {
		row := &rows[i]
		gone = slices.DeleteFunc(gone, func(id int64) bool { return id == row.ID })
		if row.IsLarge && r.leavesOutLarge {
			continue
		}
		u := &update{}
		if u.settings, err = settingsFromRow(row); err != nil {
			return err
		}
		if u.catalog, err = r.source.catalogAt(ctx, r.q, row.CatalogVersion); err != nil {
			return err
		}

		r.updates[row.ID] = u
		r.ids = append(r.ids, row.ID)
		if row.Plan != nil {
			r.onPlan[*row.Plan] = append(r.onPlan[*row.Plan], u)
		}
	}
	return r.readDeleted(ctx, gone)
}

func (r *reading) readDeleted(ctx context.Context, tenantIDs []int64) error {
	if len(tenantIDs) == 0 {
		return nil
	}
	for _, id := range tenantIDs {
		r.updates[id] = &update{settings: Settings{Deleted: true}}
	}

	heads, err := r.q.SnapshotHeads(ctx, tenantIDs)
	for _, head := range heads {
		settings := &r.updates[head.TenantID].settings
		settings.Version, settings.CountingVersion = head.PolicyVersion, head.CountingVersion
	}
	return err
}

// readChanges finds out what to read. A first load reads everything, and the spellings too.
func (r *reading) readChanges(ctx context.Context) error {
	if r.since == 0 {
		spellings, err := policy.AllUserSpellings(ctx, r.q, r.ids)
		for id, own := range spellings {
			r.updates[id].spellings = own
		}
		return err
	}

	rows, err := r.q.SnapshotChanges(ctx, db.SnapshotChangesParams{TenantID: r.ids[0], Version: r.since})
	r.changed = changes{}
	for _, row := range rows {
		kind := policy.Kind(row.Kind)
		r.changed[kind] = append(r.changed[kind], row.Name)
	}
	if r.changed.touch(policy.KindErasure) {
		// An erasure names nobody, so everything is read again.
		r.since, r.changed = 0, nil
		return r.readChanges(ctx)
	}
	r.updates[r.ids[0]].changed = r.changed
	return err
}

// named is what a query takes that reads resources by name.
type named = struct {
	TenantIds []int64 //nolint:revive // The generated code spells it so.
	Names     []string
}

// readChanged runs a query for the changed resources of a kind, if there are any. It adds each row to the list that
// listOf picks.
func readChanged[Params ~named, Row any](
	ctx context.Context, r *reading, kind policy.Kind,
	query func(context.Context, Params) ([]Row, error), listOf func(*Row) *[]Row,
) error {
	if !r.changed.touch(kind) {
		return nil
	}
	rows, err := query(ctx, Params{TenantIds: r.ids, Names: r.changed[kind]})
	deal(r, rows, listOf)
	return err
}

// deal gives each tenant its rows. A lone tenant's are not copied, since they may be very many.
func deal[Row any](r *reading, rows []Row, listOf func(*Row) *[]Row) {
	for i := range rows {
		list := listOf(&rows[i])
		if len(r.ids) == 1 {
			*list = rows
			return
		}
		*list = append(*list, rows[i])
	}
}

func (r *reading) readTiers(ctx context.Context) error {
	if !r.changed.touch(policy.KindTier) {
		return nil
	}
	rows, err := r.q.SnapshotTiers(ctx, db.SnapshotTiersParams{TenantIds: r.ids, Names: r.changed[policy.KindTier]})
	if len(rows) == 0 {
		return err
	}

	wanted := db.SnapshotTierLimitsParams{TenantIds: r.ids}
	for _, row := range rows {
		tier := &Tier{
			MaxOutputTokens: row.MaxOutputTokens, Overflow: domain.Overflow(row.ContextOverflow),
			SummaryModel: row.SummaryModel, models: row.Models,
		}
		err := errors.Join(json.Unmarshal(row.Features, &tier.features), json.Unmarshal(row.Uploads, &tier.Uploads))
		if err != nil {
			return err
		}
		u := r.updates[row.TenantID]
		if u.tiers == nil {
			u.tiers = map[string]*Tier{}
		}
		u.tiers[row.Name] = tier
		wanted.Tiers = append(wanted.Tiers, row.Name)
	}

	wanted.Tiers = lists.Distinct(wanted.Tiers)
	limits, err := r.q.SnapshotTierLimits(ctx, wanted)
	for i := range limits {
		tier := r.updates[*limits[i].TenantID].tiers[*limits[i].Tier]
		tier.limits = append(tier.limits, limitFromRow(&limits[i]))
	}
	return err
}

// readCallers reads what says whom a call is for.
func (r *reading) readCallers(ctx context.Context) error {
	type (
		team = db.SnapshotTeamsRow
		user = db.SnapshotUsersRow
		key  = db.SnapshotKeysRow
		run  = db.SnapshotStoppedRunsRow
		tag  = db.SnapshotTagsRow
	)
	of := r.updates
	err := readChanged(ctx, r, policy.KindTeam, r.q.SnapshotTeams, func(x *team) *[]team { return &of[x.TenantID].teams })
	if err == nil {
		err = readChanged(ctx, r, policy.KindUser, r.q.SnapshotUsers, func(x *user) *[]user { return &of[x.TenantID].users })
	}
	if err == nil {
		err = readChanged(ctx, r, policy.KindKey, r.q.SnapshotKeys, func(x *key) *[]key { return &of[x.TenantID].keys })
	}
	if err == nil {
		err = readChanged(ctx, r, policy.KindStoppedRun, r.q.SnapshotStoppedRuns,
			func(x *run) *[]run { return &of[x.TenantID].stoppedRuns })
	}
	if err != nil || !r.changed.touch(policy.KindTag) {
		return err
	}

	tags, err := r.q.SnapshotTags(ctx, r.ids)
	deal(r, tags, func(x *tag) *[]tag { return &of[x.TenantID].tags })
	return err
}

func (r *reading) readLimits(ctx context.Context) error {
	err := readChanged(ctx, r, policy.KindLimit, r.q.SnapshotOwnLimits,
		func(x *db.Limit) *[]db.Limit { return &r.updates[*x.TenantID].limits })
	if err == nil {
		err = readChanged(ctx, r, policy.KindGrant, r.q.SnapshotGrants,
			func(x *db.SnapshotGrantsRow) *[]db.SnapshotGrantsRow { return &r.updates[x.TenantID].grants })
	}
	if err == nil && r.changed.touch(policy.KindTenant) && len(r.onPlan) > 0 {
		err = r.readPlanLimits(ctx)
	}
	if err != nil || !r.changed.touchCounterKinds() {
		return err
	}

	kinds, err := r.q.SnapshotShapes(ctx, r.ids)
	deal(r, kinds, func(x *db.SnapshotShapesRow) *[]db.SnapshotShapesRow { return &r.updates[x.TenantID].counterKinds })
	return err
}

func (r *reading) readPlanLimits(ctx context.Context) error {
	limits, err := r.q.SnapshotPlanLimits(ctx, slices.Collect(maps.Keys(r.onPlan)))
	for i := range limits {
		for _, u := range r.onPlan[*limits[i].Plan] {
			u.planLimits = append(u.planLimits, limits[i])
		}
	}
	return err
}

func (r *reading) readCredit(ctx context.Context) error {
	if !r.changed.touchCounterKinds() && !r.changed.touch(policy.KindCredit) {
		return nil
	}
	limits, err := r.q.SnapshotCreditLimits(ctx, db.SnapshotCreditLimitsParams{TenantIds: r.ids, Version: r.since})
	deal(r, limits, func(x *db.CreditLimit) *[]db.CreditLimit { return &r.updates[x.TenantID].creditLimits })
	// Tenants without credit limits have no top-ups, and their first load need not ask.
	if err != nil || r.since == 0 && len(limits) == 0 {
		return err
	}
	return readChanged(ctx, r, policy.KindCredit, r.q.SnapshotTopUps,
		func(x *db.SnapshotTopUpsRow) *[]db.SnapshotTopUpsRow { return &r.updates[x.TenantID].topUps })
}
