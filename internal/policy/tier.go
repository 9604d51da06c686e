package policy

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/money"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/ptr"
)

func tierResource() resource[domain.Tier] {
	return resource[domain.Tier]{
		kind: KindTier, list: listTiers, save: saveTier, remove: removeTier, dependents: tierDependents,
	}
}

func listTiers(ctx context.Context, q *db.Queries, s nameRange) ([]domain.Tier, error) {
	rows, err := q.TierList(ctx, db.TierListParams{TenantID: s.tenantID, First: s.first, Size: s.size})
	if err != nil {
		return nil, err
	}

	names := lists.Map(rows, func(row db.Tier) string { return row.Name })
	limitRows, err := q.LimitListOfTiers(ctx, db.LimitListOfTiersParams{TenantID: s.tenantID, Tiers: names})
	limits := limitsBySet(limitRows)
	tiers := make([]domain.Tier, len(rows))
	for i, row := range rows {
		tiers[i] = domain.Tier{
			Name: row.Name, Limits: lists.OrEmpty(limits[row.Name]), Models: row.Models, MaxOutputTokens: row.MaxOutputTokens,
			ContextOverflow: domain.Overflow(row.ContextOverflow), SummaryModel: row.SummaryModel,
		}
		err = errs.First(
			err, json.Unmarshal(row.Features, &tiers[i].Features), json.Unmarshal(row.Uploads, &tiers[i].Uploads),
		)
	}
	return tiers, err
}

func saveTier(ctx context.Context, e *edit, name string, before *domain.Tier, t domain.Tier) error {
	t.ContextOverflow = cmp.Or(t.ContextOverflow, domain.OverflowReject)
	if err := errs.First(
		errs.Within("uploads", checkUploadCaps(t.Uploads)),
		checkOneOf("context_overflow", t.ContextOverflow,
			domain.OverflowReject, domain.OverflowTruncate, domain.OverflowSummarize, domain.OverflowRetrieve),
		e.checkSummaryModel(ctx, t, ptr.Value(before).SummaryModel),
		checkFeatures(t.Features),
		checkTokens("max_output_tokens", t.MaxOutputTokens),
		e.checkGlobs(ctx, t.Models, ptr.Value(before).Models),
	); err != nil {
		return err
	}

	if err := e.q.TierUpsert(ctx, db.TierUpsertParams{
		TenantID: e.tenant.ID, Name: name, Features: featuresColumn(t.Features),
		Models: t.Models, MaxOutputTokens: t.MaxOutputTokens,
		ContextOverflow: string(t.ContextOverflow), SummaryModel: t.SummaryModel, Uploads: mustJSON(t.Uploads),
	}); err != nil {
		return err
	}
	return e.saveLimitSet(ctx, limitSet{tier: name}, t.Limits)
}

func (e *edit) checkSummaryModel(ctx context.Context, tier domain.Tier, stored string) error {
	if tier.SummaryModel == "" && tier.ContextOverflow == domain.OverflowSummarize {
		return errs.Invalid("summary_model", "is needed to summarize")
	}
	err := errs.CheckName("summary_model", tier.SummaryModel)
	if err != nil || tier.SummaryModel == "" || tier.SummaryModel == stored {
		return err
	}
	models, err := e.resolveModels(ctx, tier.SummaryModel)
	if _, known := models[tier.SummaryModel]; !known {
		return errs.First(err, errs.Invalid("summary_model", "must name a model that exists, not %q", tier.SummaryModel))
	}
	return nil
}

func tierDependents(ctx context.Context, q *db.Queries, tenantID int64, name string) ([]string, error) {
	return q.TierDependents(ctx, db.TierDependentsParams{TenantID: tenantID, Name: name, Size: namesShown + 1})
}

func removeTier(ctx context.Context, e *edit, t domain.Tier) error {
	if err := e.saveLimitSet(withTopUpsToGo(ctx), limitSet{tier: t.Name}, nil); err != nil {
		return err
	}
	return e.q.TierDelete(ctx, db.TierDeleteParams{TenantID: e.tenant.ID, Name: t.Name})
}

// UsersByTier counts the users with a record by the tier that they have, whether their own or a default.
// The map must not be changed.
func (s *Store) UsersByTier(ctx context.Context, tenantID int64) (map[string]int64, error) {
	const manyUsers = 1000
	return s.usersByTier.get(ctx, s.queries, tenantID, func() (map[string]int64, bool, error) {
		rows, err := s.queries.TierUserCounts(ctx, tenantID)
		counts := make(map[string]int64, len(rows))
		for _, row := range rows {
			counts[row.Tier] = row.Count
		}
		return counts, sumOf(counts) >= manyUsers, err
	})
}

func sumOf(counts map[string]int64) (sum int64) {
	for _, count := range counts {
		sum += count
	}
	return sum
}

func checkUploadCaps(u domain.UploadCaps) (err error) {
	for _, c := range u.All() {
		err = errs.First(err, checkRange(c.Name, *c.Value, c.Least, c.Most))
	}
	return err
}

// Preset is a tier to start from.
type Preset struct {
	Title string `json:"title"`
	// For says whom it suits.
	For  string      `json:"for"`
	Tier domain.Tier `json:"tier"`
}

// TierPresets returns the presets, smallest first.
func TierPresets() []Preset {
	free := presetTier("free", "1", "10", "10000")
	free.Features["ads"] = true
	// A call reserves its output cap, and a model's own default may be more than the whole minute's tokens.
	free.MaxOutputTokens = new(int64(domain.OutputFloor))
	return []Preset{
		{Title: "Free", For: "For trying your product.", Tier: free},
		{Title: "Basic", For: "For everyday chat.", Tier: presetTier("basic", "5", "60", "100000")},
		{
			Title: "Professional", For: "For heavy use and long documents.",
			Tier: presetTier("professional", "20", "600", "1000000"),
		},
		{
			Title: "Coding agents", For: "For agents, which send their whole context at every step.",
			// A prompt above the limit could never be sent. This holds twenty prompts of a million tokens.
			Tier: presetTier("coding-agents", "20", "600", "20000000"),
		},
	}
}

func presetTier(name string, perSecond, perMinute, tokens money.Decimal) domain.Tier {
	return domain.Tier{Name: name, Features: map[string]bool{"ads": false}, Limits: []domain.Limit{
		{Name: "requests-1s", Meter: domain.MeterRequests, Amount: perSecond, Window: domain.WindowBucket, Per: "1s"},
		{Name: "requests-1m", Meter: domain.MeterRequests, Amount: perMinute, Window: domain.WindowSliding, Per: "1m"},
		{Name: "tokens-1m", Meter: domain.MeterTokens, Amount: tokens, Window: domain.WindowSliding, Per: "1m"},
	}}
}
