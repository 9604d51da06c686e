package enforce

import (
	"context"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/ledger"
	"github.com/weir/weir/internal/money"
	"github.com/weir/weir/internal/rules"
)

// Settlement is what a call was booked at.
type Settlement struct {
	Cost money.Amount `json:"cost"`
	// Duplicate is set when an earlier settle won, or a refund. Cost is then what the call comes to.
	Duplicate bool `json:"duplicate"`
}

// Settle books what a reserved call used, at the prices it was reserved under, in full and once.
// It works for a disabled tenant, team or user too: the provider has billed the call either way.
func (s *Service) Settle(ctx context.Context, c Credential, request *SettleRequest) (Settlement, error) {
	call, err := s.signer.open(c.tenant.ID, request.ID)
	if err = fault.First(request.validate(), err); err != nil {
		return Settlement{}, err
	}
	rates, err := s.source.Rates(context.WithoutCancel(ctx), call.PriceID)
	if err != nil {
		return Settlement{}, unavailable(err)
	}
	used, err := ledger.Price(rates, *request.Usage, request.ServiceTier)
	if err != nil {
		return Settlement{}, err
	}
	booking := ledger.Booking{Call: call, Target: used, Outcome: ledger.Outcome{Kind: ledger.Settle, ServiceTier: request.ServiceTier}}
	result, err := s.book(c.tenant, s.checkKey(c), booking)
	return Settlement{Cost: result.Total.Cost, Duplicate: result.Before == ledger.Settle || result.Before == ledger.Refund}, err
}

// Release gives back a reservation whose call used nothing, and reports whether that had been done before.
func (s *Service) Release(c Credential, request *ReleaseRequest) (duplicate bool, err error) {
	call, err := s.signer.open(c.tenant.ID, request.ID)
	if err = fault.First(request.validate(), err); err != nil {
		return false, err
	}
	return s.release(c.tenant, s.checkKey(c), call, request.Reason, "")
}

func (s *Service) release(t *tenant, authorize func(*rules.Rules) error, call ledger.Call, reason ReleaseReason, author string) (duplicate bool, err error) {
	result, err := s.book(t, authorize, ledger.Booking{Call: call, Outcome: ledger.Outcome{Kind: ledger.Release, Reason: string(reason), Author: author}})
	if err == nil && result.Before == ledger.Settle {
		err = fault.New(fault.Conflict, "This reservation is settled, and cannot be released.")
	}
	return result.Before == ledger.Release || result.Before == ledger.Refund, err
}
