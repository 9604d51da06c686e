package client

import "math/big"

// Decimal is an exact number as Weir writes it, such as "0.0125". Money is in US dollars.
type Decimal string

// Rat returns the number for exact sums and comparisons, or nil if the answer had none.
func (d Decimal) Rat() *big.Rat {
	number, ok := new(big.Rat).SetString(string(d))
	if !ok {
		return nil
	}
	return number
}
