package capacity

import "github.com/weir/weir/internal/domain"

// A stream's headers come after the provider has counted its prompt, and raise the buckets to the provider's own
// figures. This file keeps the stream's correction from adding the same tokens again.

// Shown is how full a provider's headers make each of a credential's buckets.
func (t Target) Shown(credential string, limit, left domain.Capacity) (shown Amounts) {
	set, learned := unlimited(), amountsIn(limit)
	if c := t.Credential(credential); c != nil {
		set = amountsIn(c.CapacityFor(t.Model))
	}
	for i, remaining := range amountsIn(left) {
		size := learned[i]
		if size <= 0 || set[i] != noLimit && set[i] < size {
			size = set[i]
		}
		if remaining != noLimit {
			shown[i] = max(size-remaining, 0)
		}
	}
	return shown
}

// LessShown is what a call used, without the part of its prompt above the lease that its headers have counted.
func (l Lease) LessShown(used, shown Amounts) Amounts {
	overshoot := used[inputTokens] - l.Took[inputTokens]
	for _, i := range [...]int{allTokens, inputTokens} {
		used[i] -= max(min(shown[i]-l.Took[i], overshoot), 0)
	}
	return used
}
