package engine

import (
	"context"
	"time"

	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/capacity"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/wire"
	"github.com/weir/weir/internal/wire/protocols"
)

// This file is the engine's side of pacing: an admitted call also needs room with its provider.

func pacedTarget(target *rules.Target, model string) capacity.Target {
	return capacity.Target{Provider: &target.Provider.Provider, Model: model, Upstream: target.Upstream}
}

// providerCount is what a provider counts of a call. Some leave out what was read from their cache.
func providerCount(target capacity.Target, usage *pricing.Usage) capacity.Amounts {
	input := usage.PromptTokens()
	if !protocols.Named(target.Provider.Protocol).LimitsCacheReads() {
		input -= usage.CacheReadTokens
	}
	return capacity.AmountsOf(input, usage.OutputTokens)
}

// providerCountOfUnused is what a provider counts of a call that came to nothing: its request, if that was sent.
func providerCountOfUnused(reason books.ReleaseReason) capacity.Amounts {
	if reason == books.NotSent {
		return capacity.Amounts{}
	}
	return capacity.AmountsOf(0, 0)
}

// prepareAsk works out what the call wants of its provider's capacity.
func (c *Call) prepareAsk(req *request, result *outcome) {
	settings := c.tenant.Settings()
	c.ask = capacity.Ask{
		Target: pacedTarget(c.target, c.Model.Name), TenantID: c.tenant.ID, Weight: settings.Weight, Batch: result.Batch,
		Only: c.only, WithoutRedis: result.withoutRedis || c.service.books.Counters.Trouble() != nil,
		Queued: func() { c.extendAfter(0) },
	}
	if req.viaGateway {
		c.ask.ServiceTier = req.prompt.ThrottledTier()
	} else {
		c.ask.Reported = !settings.TrustRetryAfter
	}

	// Settlement and the provider's headers correct this, so it need not cover a cap that is seldom reached.
	paced := result.Reservation.Estimate.Usage
	if req.mayLowerCap() {
		usual := c.service.averagesOf(c.tenant).of(c.Model.Name).likelyOutput(paced.OutputTokens)
		paced.OutputTokens = min(paced.OutputTokens, max(usual, usualOutput))
	}
	c.ask.Need = providerCount(c.ask.Target, &paced)
	if c.Model.HasSeveralCredentials() {
		c.ask.Conversation = req.conversation()
	}
}

// takeCapacity is a call's second step. If it fails, the call has cost its tenant nothing.
func (c *Call) takeCapacity(ctx context.Context, req *request, result *outcome) error {
	if c.target == nil {
		return nil
	}
	pacer := c.service.capacity
	if result.repeated {
		if lease, found := pacer.Recall(ctx, c.reservation.ID.String()); found {
			c.lease = lease
			return nil
		}
	}

	if err := c.start(ctx); err != nil {
		c.Waive()
		return err
	}
	if req.idempotency != nil && !c.ask.WithoutRedis {
		c.lease = pacer.Remember(ctx, c.ask.Target, c.reservation.ID.String(), c.lease)
	}
	return nil
}

// Heard takes in the rate limit headers of an answer to a request that was sent so long ago.
func (c *Call) Heard(room wire.RateLimits, age time.Duration) {
	if c.ask.ServiceTier == wire.Ultrafast {
		// The headers then give that tier's limits, and not the model's.
		return
	}
	c.heard, c.heardAsOf = room, time.Now().Add(-age)
	// The headers of a whole reply count its usage already. So they wait for the correction, or both would count it.
	// A stream may last too long for that, so its correction leaves out what they have shown.
	if c.Request.Stream {
		c.shown = c.ask.Shown(c.lease.Credential, room.Limit, room.Left)
		c.tellHeard()
	}
}

func (c *Call) tellHeard() {
	room := c.heard
	c.heard = wire.RateLimits{}
	c.service.capacity.Observe(c.ask.Target, c.lease.Credential, room.Limit, room.Left, time.Since(c.heardAsOf))
}

// correctPacing replaces what an attempt was paced at with what the provider has counted.
func (c *Call) correctPacing(counted capacity.Amounts) {
	c.service.capacity.Correct(c.ask.Target, c.lease, c.lease.LessShown(counted, c.shown))
	c.shown = capacity.Amounts{}
	c.tellHeard()
}

// reportedTarget returns where the lease in a reservation id is from, if there is one and the model still has a
// provider. It marks the lease as reported by the tenant, unless the tenant is trusted.
func reportedTarget(t *books.Tenant, call ledger.Call, lease *capacity.Lease) (capacity.Target, bool) {
	if lease.Credential == "" {
		return capacity.Target{}, false
	}
	lease.ReportedBy = reportScope(t).TenantID
	model := t.Model(call.Model)
	if model == nil || len(model.Targets) == 0 {
		return capacity.Target{}, false
	}
	return pacedTarget(model.Targets[0], model.Name), true
}

// reportScope is whose calls are paced by what a tenant reports of a provider: its own, or everyone's if it is trusted.
func reportScope(t *books.Tenant) capacity.Scope {
	settings := t.Settings()
	if settings.TrustRetryAfter {
		return capacity.Scope{}
	}
	return capacity.Scope{TenantID: t.ID, Tenant: settings.Name}
}
