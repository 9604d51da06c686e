package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/alert"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/ops/jobs"
)

// jobList is the schedule, in the order that the operator's page shows it.
func (n *Node) jobList(config Config) []jobs.Job {
	list := []jobs.Job{
		{
			Name: "close-holds", Every: time.Second, EveryNode: true, Pass: n.Upkeep.CloseHolds,
			About: "Books the holds that have expired, and the usage noted on holds during an outage.",
		},
		{
			Name: "find-holds", Every: 10 * time.Minute, Pass: jobs.Silent(n.Upkeep.FindHolds),
			About: "Searches Redis for any holds that close-holds was never told of.",
		},
		{
			Name: "follow-background", Every: time.Second, Pass: n.Gateway.FollowBackground,
			About: "Books the background responses that have ended.",
		},
		{
			Name: "follow-batches", Every: time.Second, Pass: n.Batches.Follow,
			About: "Asks providers how far their batches have come, and books those that have ended.",
		},
		{
			Name: "alerts", Every: 2 * time.Second,
			Pass:  func(ctx context.Context) (string, error) { return n.Alerts.CheckThresholds(ctx, n.Limits.Readings) },
			About: "Compares the counters that have changed with their limits’ thresholds.",
		},
		{
			Name: "rollups", Every: ledger.RollUpEvery, Pass: jobs.Silent(n.rollUp),
			About: "Adds up new calls by tag and by run, which keeps those reports fast.",
		},
		{
			Name: "spikes", Every: time.Minute, Pass: n.Alerts.CheckSpikes,
			About: "Compares each team’s last hour with its normal.",
		},
		{
			Name: "forecasts", Every: alert.ForecastEvery,
			Pass:  func(ctx context.Context) (string, error) { return n.Alerts.CheckForecasts(ctx, n.Limits.Readings) },
			About: "Finds the budgets that are on course to run out.",
		},
		{
			Name: "weekly-summaries", Every: 10 * time.Minute, Pass: n.Alerts.SendSummaries,
			About: "Mails last week’s usage to the tenants that ask for it.",
		},
		{
			Name: "verify", Every: time.Hour, Pass: n.Upkeep.Repair,
			About: "Compares counters and a part of the rollups with the ledger, and repairs what differs.",
		},
		{
			Name: "finish-reprices", Every: time.Minute, Pass: n.Upkeep.FinishReprices,
			About: "Goes on with a reprice that was cut short.",
		},
		{
			Name: "unlisted-models", Every: 5 * time.Second, Pass: n.followUnlistedModels,
			About: "Reports the models that are called without a price, and reprices their calls when they get one.",
		},
		{
			Name: "check-prices", Every: 10 * time.Minute, EveryNode: true, Pass: jobs.Silent(n.checkPrices),
			About: "Applies the built-in prices whose day has come, and tells the operator when the price list is old.",
		},
		{
			Name: "read-bills", Every: 24 * time.Hour, Pass: n.readBills,
			About: "Reads the cost report of each provider that has a billing key, for this month and the last.",
		},
		{
			Name: "retry-bills", Every: time.Minute, Pass: n.Bills.ReadMissed,
			About: "Reads the cost report of a provider whose billing key is new, or whose read failed an hour ago.",
		},
		{
			Name: "check-bills", Every: time.Hour, EveryNode: true, Pass: jobs.Silent(n.checkBills),
			About: "Tells the operator of lasting differences between a provider’s bill and the ledger.",
		},
		{
			Name: "count-top-ups", Every: 10 * time.Minute, EveryNode: true, Pass: jobs.Silent(n.Alerts.CountTopUps),
			About: "Adds up the top-ups of prepaid credit, for the metrics.",
		},
		{
			Name: "renew-metrics", Every: 10 * time.Second, EveryNode: true, Pass: jobs.Silent(n.renewMetrics),
			About: "Reads the budgets that have changed for the metrics, and ends the series that have been idle for a day.",
		},
		{
			Name: "partitions", Every: 24 * time.Hour, Pass: n.Upkeep.MakePartitions,
			About: "Makes the ledger’s partitions for the next two months.",
		},
		{
			Name: "retention", Every: time.Hour,
			Pass:  func(ctx context.Context) (string, error) { return n.Upkeep.DropOldCalls(ctx, config.RetentionDays) },
			About: "Drops single calls older than WEIR_RETENTION_DAYS. Their rollups stay.",
		},
		{
			Name: "finish-erasures", Every: 10 * time.Second, Pass: n.Erasure.FinishErasures,
			About: "Goes on with an erasure that was cut short, and forgets an erased person’s names after 48 hours.",
		},
		{
			Name: "purge-tenants", Every: time.Hour,
			Pass:  func(ctx context.Context) (string, error) { return n.Upkeep.PurgeTenants(ctx, config.PurgeDays) },
			About: "Deletes what is left of a tenant, WEIR_PURGE_DAYS after it was deleted.",
		},
		{
			Name: "sweep-uploads", Every: time.Minute, Pass: n.Uploads.Sweep,
			About: "Ends the uploads that a lost node left unfinished, and deletes old ones.",
		},
		{
			Name: "prune-receipts", Every: 10 * time.Minute, Pass: jobs.Silent(n.Upkeep.PruneReceipts),
			About: "Forgets the idempotency keys of consumes that are over a day old.",
		},
		{
			Name: "prune-stored", Every: time.Hour, Pass: n.Stored.Prune,
			About: "Forgets who owns the responses that providers have long deleted.",
		},
		{
			Name: "prune-batches", Every: time.Hour, Pass: n.Batches.Prune,
			About: "Deletes the records of batches that ended long ago. Their calls stay.",
		},
		{
			Name: "prune-refusals", Every: 10 * time.Minute, Pass: jobs.Silent(n.Refusals.Prune),
			About: "Deletes old refusals.",
		},
		{
			Name: "prune-grant-requests", Every: time.Hour, Pass: jobs.Silent(n.SelfService.Prune),
			About: "Deletes members’ old requests for more.",
		},
		{
			Name: "prune-alerts", Every: 10 * time.Minute, Pass: n.Alerts.Prune,
			About: "Deletes old alerts and deliveries.",
		},
		{
			Name: "prune-forms", Every: 10 * time.Minute, Pass: jobs.Silent(n.submissions.Prune),
			About: "Forgets the answers that were kept for forms sent twice.",
		},
		{
			Name: "prune-sessions", Every: 10 * time.Minute, Pass: jobs.Silent(n.Accounts.Prune),
			About: "Deletes expired sessions, invitations and sign-in attempts.",
		},
	}

	// The job exists only with the setting, so that it is due at once when that is first set.
	if config.PricesURL != "" {
		list = append(list, jobs.Job{
			Name: "update-prices", Every: 24 * time.Hour,
			Pass:  func(ctx context.Context) (string, error) { return n.updatePrices(ctx, config.PricesURL) },
			About: "Imports the price file at WEIR_PRICES_URL, and leaves suspicious changes for the operator.",
		})
	}
	return list
}

func (n *Node) rollUp(ctx context.Context) error {
	return n.Upkeep.RollUp(ctx, func(tenantID int64) error {
		return n.Policy.CloseFullTags(ctx, tenantID, domain.MaxTagValues)
	})
}

func (n *Node) renewMetrics(ctx context.Context) error {
	n.Books.DropIdleSeries()
	return n.Limits.RenewBudgetMetrics(ctx)
}

func (n *Node) readBills(ctx context.Context) (string, error) {
	summary, err := n.Bills.ReadAll(ctx)
	return summary, errors.Join(err, n.checkBills(ctx))
}

func (n *Node) checkBills(ctx context.Context) error {
	lasting, err := n.Bills.FindLasting(ctx)
	if err != nil {
		return err
	}
	return n.Alerts.ReportDifferences(ctx, lasting)
}

func (n *Node) followUnlistedModels(ctx context.Context) (string, error) {
	summary, err := n.Upkeep.RepriceUnlisted(ctx)
	return summary, errors.Join(err, n.Alerts.ReportUnlisted(ctx))
}

func (n *Node) checkPrices(ctx context.Context) error {
	return errors.Join(n.Policy.ApplyAnnouncedPrices(ctx, n.stores.counters.Now()), n.Alerts.CheckPrices(ctx))
}

func (n *Node) updatePrices(ctx context.Context, address string) (string, error) {
	plan, err := n.Policy.DownloadPrices(ctx, address, n.stores.counters.Now())
	if err != nil {
		return "", err
	}

	summary := fmt.Sprintf("New models: %d. Changed: %d. Left for review: %d.",
		len(plan.New), len(plan.Changed), len(plan.Suspicious))
	return summary, n.Alerts.ReportSuspiciousPrices(ctx, plan.Suspicious)
}
