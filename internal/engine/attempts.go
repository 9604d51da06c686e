package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/pricing"
	"github.com/weir/weir/internal/engine/books"
	"github.com/weir/weir/internal/engine/capacity"
	"github.com/weir/weir/internal/engine/rules"
	"github.com/weir/weir/internal/engine/targethealth"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/wire"
)

// This file follows a gateway call's attempts: it notes how each one went, and moves the call on after a failure.

const (
	// MaxOutages bounds a call's attempts that end in an outage, since a call that breaks one server may break them all.
	MaxOutages = 5
	// spareAttempts are those beyond one for each credential, for a provider that throttles.
	spareAttempts = 8
	// No attempt begins later than the first target's time-out and this much more after the first, unless the call may
	// wait longer for room.
	spareTime = time.Minute
)

// ErrNoMoreAttempts is for a call that has been tried as often, or for as long, as it may be.
var ErrNoMoreAttempts = errors.New("the call has no attempts left")

// Destination is where one attempt goes. It has the credential's secret.
type Destination struct {
	Provider   *domain.Provider
	Credential *domain.Credential
	Upstream   string
}

func destination(target *rules.Target, credential *domain.Credential) Destination {
	return Destination{Provider: &target.Provider.Provider, Credential: credential, Upstream: target.Upstream}
}

// Destination is the one that has room for the call.
func (c *Call) Destination() Destination {
	return destination(c.target, c.ask.Credential(c.lease.Credential))
}

// attempts is what a call has been through.
type attempts struct {
	// attempt is the present one. Its endpoint is nil once it has ended.
	attempt     targethealth.Attempt
	firstSentAt time.Time
	// log is empty until an attempt has failed.
	log []ledger.Attempt
	// atWorkSince is when the present attempt began, on the clock that calls are booked by.
	atWorkSince time.Time
	// spent is what providers bill for the attempts that the call has moved on from.
	spent ledger.Charge
}

// BeginAttempt is called just before the request is sent. thinks says that the model may think before it answers.
func (c *Call) BeginAttempt(thinks bool) {
	c.attempt = targethealth.Attempt{
		Endpoint: c.service.endpoint(c.target, c.lease.Credential), TenantID: c.tenant.ID,
		StartsSilent: !c.Request.Stream || thinks && !c.Request.Route.OpensAtOnce,
	}
	c.attempt.Sent()
	c.atWorkSince = c.Now()
	if c.firstSentAt.IsZero() {
		c.firstSentAt = c.attempt.SentAt
	}
}

// Silence says how long the present attempt may stay silent.
func (c *Call) Silence() *targethealth.Silence {
	output := c.Request.Route.Output
	return &targethealth.Silence{
		Attempt: c.attempt, Alternatives: c.alternatives(), PromptTokens: c.counted, MaxOutput: c.MaxOutput,
		WorksOnMedia: output == pricing.Images || output.IsAudio(), FirstByteSeconds: c.target.Provider.FirstByteSeconds,
	}
}

// IsAtDeadEnd reports whether the present attempt's endpoint answers nobody, so that its silence is no sign of work.
func (c *Call) IsAtDeadEnd() bool { return c.attempt.IsAmongUnanswered() }

// ReplyBegan is called at the first byte of a successful reply.
func (c *Call) ReplyBegan() { c.attempt.Answered() }

// AttemptResult is how an attempt went.
type AttemptResult struct {
	// Status is 0 if the provider did not answer.
	Status  int
	Failure wire.Failure
	// Wait is what a provider that throttled the call asked for.
	Wait time.Duration
	// IsServed is set when a successful reply began.
	IsServed bool
}

// EndAttempt has later calls, and the operator, learn from the attempt. It does nothing if that has ended already.
func (c *Call) EndAttempt(result AttemptResult) {
	if c.attempt.Endpoint == nil {
		return
	}
	switch {
	case result.Failure != wire.CallAtFault:
		c.learnFrom(result)
	case result.IsServed:
		c.attempt.Succeeded()
	default:
		c.attempt.Dropped()
	}
	c.attempt.Endpoint = nil

	if result.Failure != wire.CallAtFault || len(c.log) > 0 {
		c.log = append(c.log, ledger.Attempt{
			Provider: c.target.Provider.Name, Credential: c.lease.Credential, Status: result.Status,
			Failure: string(result.Failure), Milliseconds: time.Since(c.attempt.SentAt).Milliseconds(),
		})
	}
}

func (c *Call) learnFrom(result AttemptResult) {
	s, failure := c.service, result.Failure
	provider, credential := c.target.Provider.Name, c.lease.Credential
	c.isDiverted = true
	if failure != wire.Throttled {
		failed := failedEndpoint{target: c.target, credential: credential, isOutage: failure.IsOutage()}
		c.failures = append(c.failures, failed)
	}

	if failure == wire.MissingModel && c.Model.IsUnlisted() {
		// The caller may have made the name up.
		c.attempt.Dropped()
		return
	}
	if wentDown := c.attempt.Failed(failure); wentDown {
		s.alerts.TargetDown(provider, credential, c.Model.Name, failure)
	}

	switch {
	case failure == wire.Throttled:
		s.capacity.CoolDown(c.ask.Target, credential, capacity.Scope{ServiceTier: c.ask.ServiceTier}, result.Wait)
	case !failure.IsOutage():
		// An account that may not use a service tier can still serve ordinary calls.
		if failure != wire.Forbidden || c.ask.ServiceTier == "" {
			s.capacity.Spare(c.ask.Target, credential, failure, 0)
		}
		s.alerts.CredentialFailed(provider, credential, c.Model.Name, failure)
	}
}

// CanMove reports whether the call has another credential to go to, should the present attempt fail.
func (c *Call) CanMove() bool {
	return c.Model.HasSeveralCredentials() && c.outagesAt(nil)+1 < MaxOutages && len(c.alternatives()) > 0
}

// alternatives are the endpoints that the call may still try, beside the present one.
func (c *Call) alternatives() (others []*targethealth.Endpoint) {
	for _, target := range c.targets {
		for i := range target.Provider.Credentials {
			name := target.Provider.Credentials[i].Name
			if c.mayTry(target, name) && (target != c.target || name != c.lease.Credential) {
				others = append(others, c.service.endpoint(target, name))
			}
		}
	}
	return others
}

func (c *Call) hasAttemptsLeft() bool {
	most := spareAttempts
	for _, target := range c.targets {
		most += len(target.Provider.Credentials)
	}
	timeout := time.Duration(*c.targets[0].Provider.TimeoutSeconds) * time.Second
	isInTime := time.Since(c.firstSentAt) < timeout+spareTime || time.Now().Before(c.waitUntil)
	return len(c.log) < most && c.outagesAt(nil) < MaxOutages && isInTime
}

// Leftover is what a provider will bill for a failed attempt. Its zero value is nothing.
type Leftover struct {
	// Bill is the provider's own, or Weir's count of a stream.
	Bill *wire.Bill
	// IsLikely is set when the provider may have finished the call unseen.
	IsLikely bool
}

func (c *Call) chargeFor(left Leftover) ledger.Charge {
	switch {
	case left.Bill != nil:
		// A bill that cannot be priced cannot be true, and counts for nothing.
		booking, _ := c.settlement(left.Bill)
		return books.WholeCharge(&booking)
	case left.IsLikely:
		return c.likelyCharge()
	default:
		return ledger.Charge{}
	}
}

func (a *attempts) hasSpent() bool { return a.spent.Cost > 0 || a.spent.Usage.TotalTokens() > 0 }

// Move leaves an attempt that has ended in a failure, and finds room for the next: on another credential or target, or
// on the same one after its cooldown.
// If Move fails, the call stays at its target, and the leftover is still to be booked.
func (c *Call) Move(ctx context.Context, left Leftover) error {
	charge := c.chargeFor(left)
	c.correctPacing(providerCount(c.ask.Target, &charge.Usage))
	c.lease.Took = capacity.Amounts{}

	if !c.hasAttemptsLeft() {
		return ErrNoMoreAttempts
	}
	if c.log[len(c.log)-1].Failure != string(wire.Throttled) {
		// The time that a provider has lost is not the call's own waiting.
		c.lostTime += time.Since(c.attempt.SentAt)
	}
	if err := c.findRoom(ctx); err != nil {
		return err
	}
	addPart(&c.spent, &charge)
	failed := &c.log[len(c.log)-1]
	failed.Cost, failed.Estimated = charge.Cost, charge.EstimatedCost > 0
	return nil
}

// Destinations lists where a call that costs nothing may go, those that work first.
func (s *Service) Destinations(
	ctx context.Context, apiKey APIKey, who Who, prompt *wire.Request,
) (model string, _ []Destination, _ error) {
	var targets []*rules.Target
	err := s.consultAs(apiKey, who, func(r *rules.Rules, caller domain.Caller) error {
		allowed, err := allowedModel(r, caller, prompt.Model)
		if err != nil {
			return err
		}
		model = allowed.Name
		if targets, err = reachableTargets(allowed, &prompt.Route); err != nil {
			return err
		}
		return checkOtherModels(r, caller, prompt)
	})
	if err != nil {
		return "", nil, err
	}

	named, err := s.stored.CheckReferences(ctx, apiKey.tenant, apiKey.Viewer(), prompt)
	if err != nil {
		return "", nil, err
	}
	item := named.Previous
	destinations := s.destinationsAmong(ranked(targets, 0))
	hasItems := func(d Destination) bool {
		return d.Credential.Name == item.Credential && (item.Provider == "" || item.Provider == d.Provider.Name)
	}
	if keepers := lists.Filter(destinations, hasItems); len(keepers) > 0 {
		return model, keepers, nil
	}
	return model, destinations, nil
}

// destinationsAmong lists every credential of some targets, those that work first.
func (s *Service) destinationsAmong(targets []*rules.Target) []Destination {
	var working, failing []Destination
	for _, target := range targets {
		for i := range target.Provider.Credentials {
			if credential := &target.Provider.Credentials[i]; s.works(target, credential) {
				working = append(working, destination(target, credential))
			} else {
				failing = append(failing, destination(target, credential))
			}
		}
	}
	return slices.Concat(working, failing)
}
