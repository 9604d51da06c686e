package enforce

import (
	"context"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/limiter"
)

// Reserve checks a call against every limit over it and, if it fits them all, holds its estimate.
func (s *Service) Reserve(ctx context.Context, c Credential, request *ReserveRequest) (*Decision, error) {
	ttl, err := ttlOf(request.TTLSeconds)
	if err = fault.First(request.validate(), err); err != nil {
		return nil, err
	}
	in := s.newIntent(c, &request.Admission, ttl, request)
	in.reserve = request
	r, err := s.admit(ctx, in)
	if err != nil {
		return nil, s.undecided(err)
	}
	decision := s.decide(ctx, c.tenant, r)
	if r.admitted {
		decision.ID = s.signer.sign(c.tenant.ID, &r.Ticket)
	}
	return decision, nil
}

func (s *Service) undecided(err error) error {
	s.metrics.decisions.WithLabelValues(string(fault.From(err).Code)).Inc()
	return err
}

// Extend makes an open hold expire at a time from now, which it returns.
func (s *Service) Extend(c Credential, request *ExtendRequest) (time.Time, error) {
	if request.TTLSeconds == nil {
		return time.Time{}, fault.Invalid("ttl_seconds", "is required")
	}
	ttl, ttlErr := ttlOf(request.TTLSeconds)
	call, err := s.signer.open(c.tenant.ID, request.ID)
	if err = fault.First(ttlErr, err); err != nil {
		return time.Time{}, err
	}
	var (
		expiresAt time.Time
		open      bool
	)
	err = s.withRedis(c.tenant, s.checkKey(c), func(view limiter.View) (err error) {
		expiresAt, open, err = s.limiter.Extend(view, call.ID, ttl)
		return err
	})
	if err == nil && !open {
		err = fault.New(fault.Conflict, "This reservation is no longer open. If its call is still running, settle it when it ends.")
	}
	return expiresAt.UTC(), err
}
