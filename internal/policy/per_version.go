package policy

import (
	"context"
	"sync"

	"github.com/weir/weir/db"
)

// tenantsKept bounds a perVersion.
const tenantsKept = 64

// perVersion keeps something that is worked out from a large tenant's policy, until that is next edited.
// Its zero value is ready. What it returns is shared, and must not be changed.
type perVersion[T any] struct {
	mu       sync.Mutex
	byTenant map[int64]versioned[T]
}

type versioned[T any] struct {
	value   T
	version int64
}

// get has every edit that has returned. It calls read if nothing is kept, and keeps the result of a large tenant.
func (p *perVersion[T]) get(
	ctx context.Context, q *db.Queries, tenantID int64, read func() (_ T, isLarge bool, _ error),
) (value T, _ error) {
	// The version is read first, so that the value is never older than it says.
	version, err := q.HeadPolicyVersion(ctx, tenantID)
	if err != nil {
		return value, err
	}
	p.mu.Lock()
	kept, isKept := p.byTenant[tenantID]
	p.mu.Unlock()
	if isKept && kept.version == version {
		return kept.value, nil
	}

	value, isLarge, err := read()
	if err == nil && isLarge {
		p.put(tenantID, versioned[T]{value: value, version: version})
	}
	return value, err
}

func (p *perVersion[T]) put(tenantID int64, latest versioned[T]) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byTenant == nil || len(p.byTenant) >= tenantsKept {
		p.byTenant = map[int64]versioned[T]{}
	}
	p.byTenant[tenantID] = latest
}
