// Package pricing turns usage into money. It multiplies wide and rounds once, up, to a nano-dollar.
package pricing

import (
	"math/big"
	"strings"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/money"
)

// Rates are compiled Prices. The zero Rates price everything at nothing.
type Rates struct {
	normal, long tokenRates
	longAbove    int64
	units        map[string]int64
	factors      map[string]int64
}

// tokenRates are pico-dollars per token.
type tokenRates struct {
	input, output, cacheRead, cacheWrite, cacheWrite1h, audioInput, audioOutput int64
}

const picoPerNano = 1000

// factor is a service tier's own, or else the product of those of its parts: "fast+us".
func (r *Rates) factor(serviceTier string) int64 {
	if own, ok := r.factors[serviceTier]; ok {
		return own
	}
	product := int64(factorOne)
	for part := range strings.SplitSeq(serviceTier, "+") {
		if next, ok := r.factors[part]; ok {
			product = min((product*next+factorOne-1)/factorOne, factor.most)
		}
	}
	return product
}

// Dearer reports whether a service tier costs more than none.
func (r *Rates) Dearer(serviceTier string) bool { return r.factor(serviceTier) > factorOne }

// PricesOutput reports whether output tokens cost anything.
func (r *Rates) PricesOutput() bool { return r.normal.output > 0 }

// Cost prices valid usage. The service tier's factor applies to tokens, not to units.
func (r *Rates) Cost(u Usage, serviceTier string) (money.Amount, error) {
	t := r.normal
	if r.longAbove > 0 && u.PromptTokens() > r.longAbove {
		t = r.long
	}
	var total, a, b big.Int
	add := func(count, rate int64) {
		if count != 0 {
			total.Add(&total, a.Mul(a.SetInt64(count), b.SetInt64(rate)))
		}
	}
	add(u.InputTokens-u.AudioInputTokens, t.input)
	add(u.AudioInputTokens, t.audioInput)
	add(u.CacheReadTokens, t.cacheRead)
	add(u.CacheWriteTokens, t.cacheWrite)
	add(u.CacheWrite1hTokens, t.cacheWrite1h)
	add(u.OutputTokens-u.AudioOutputTokens, t.output)
	add(u.AudioOutputTokens, t.audioOutput)

	total.Mul(&total, a.SetInt64(r.factor(serviceTier)))
	for name, count := range u.Units {
		add(count*factorOne, r.units[name])
	}

	const divisor = factorOne * picoPerNano
	total.Add(&total, a.SetInt64(divisor-1))
	total.Quo(&total, a.SetInt64(divisor))
	if !total.IsInt64() || total.Int64() > int64(money.Max) {
		return 0, fault.Invalid("usage", "must not cost more than $%s in one call", money.Max)
	}
	return money.Amount(total.Int64()), nil
}
