package pricing

import (
	"maps"
	"math/big"
	"slices"

	"github.com/weir/weir/internal/money"
)

// Bill explains a Cost. Its lines are rounded one by one, so together they may be a few nano-dollars above it.
type Bill struct {
	Lines []Line
	// LongAbove is the prompt size that the call passed, if long-context prices applied.
	LongAbove int64
	// Factor is the service tier's, which the lines' costs include. It is empty when it is 1.
	Factor money.Decimal
}

// Line is one class of token, or one unit, that a call used.
type Line struct {
	// Name is the name of the price: "cache_read", or a unit's.
	Name   string
	IsUnit bool
	Count  int64
	// Price is in dollars per million tokens, or per unit.
	Price money.Decimal
	Cost  money.Amount
}

// Bill itemises usage that Cost has accepted.
func (r *Rates) Bill(u Usage, serviceTier string) (bill Bill) {
	t := r.normal
	if r.longAbove > 0 && u.PromptTokens() > r.longAbove {
		t, bill.LongAbove = r.long, r.longAbove
	}
	tierFactor := r.factor(serviceTier)
	if tierFactor != factorOne {
		bill.Factor = money.DecimalOf(tierFactor, factor.places)
	}
	add := func(name string, count, rate int64, s scale, times int64) {
		if count == 0 {
			return
		}
		const divisor = factorOne * picoPerNano
		cost := big.NewInt(count)
		cost.Mul(cost, big.NewInt(rate)).Mul(cost, big.NewInt(times)).Add(cost, big.NewInt(divisor-1)).Quo(cost, big.NewInt(divisor))
		bill.Lines = append(bill.Lines, Line{name, s == perUnit, count, money.DecimalOf(rate, s.places), money.Amount(cost.Int64())})
	}
	add("input", u.InputTokens-u.AudioInputTokens, t.input, perMillion, tierFactor)
	add("audio_input", u.AudioInputTokens, t.audioInput, perMillion, tierFactor)
	add("cache_read", u.CacheReadTokens, t.cacheRead, perMillion, tierFactor)
	add("cache_write", u.CacheWriteTokens, t.cacheWrite, perMillion, tierFactor)
	add("cache_write_1h", u.CacheWrite1hTokens, t.cacheWrite1h, perMillion, tierFactor)
	add("output", u.OutputTokens-u.AudioOutputTokens, t.output, perMillion, tierFactor)
	add("audio_output", u.AudioOutputTokens, t.audioOutput, perMillion, tierFactor)
	for _, name := range slices.Sorted(maps.Keys(u.Units)) {
		add(name, u.Units[name], r.units[name], perUnit, factorOne)
	}
	return bill
}
