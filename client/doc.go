// Package client calls Weir's enforcement API. It depends on the standard library alone.
//
// [Client.Do] is the whole loop: it reserves, runs your model call, keeps the
// hold open meanwhile, and then settles or releases. Each step is also a method.
//
// Money and limit amounts are [Decimal] strings, so nothing is rounded on the way.
//
// # Failures
//
// Whatever Weir refuses is an [*Error]. [errors.Is] tells the tenant's own
// limits ([ErrLimited]) from a provider with no room ([ErrOverCapacity]) and
// from a Weir that cannot decide ([ErrUnavailable]).
//
// A request that got no answer, or a refusal that a short wait can cure, is sent
// again as [Retry] describes. All tries share one idempotency key, so a lost
// answer never holds or charges twice. If no try is answered the request may
// still have taken effect: settle, release and extend are safe to repeat, and
// so are reserve and consume under an IdempotencyKey of your own.
package client
