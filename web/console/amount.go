package console

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/money"
)

// An amountKind decides what one mark before three digits can mean.
type amountKind int

const (
	// In a budget 1,200 is twelve hundred, and 1.200 is in doubt.
	budgetAmount amountKind = iota
	// In a price 1.125 is a little over a dollar, and 1,125 is in doubt.
	priceAmount
)

var (
	typedAmount  = regexp.MustCompile(`^(?:usd|us\$|\$)? *([\d.,'’ ]*\d[.,]?) *([km]?) *(?:usd|\$|dollars?)?$`)
	oneMark      = regexp.MustCompile(`^([1-9]\d{0,2})([.,])(\d{3})$`)
	decimalPoint = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[,'’ ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?$`)
	decimalComma = regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[.'’ ]\d{3})+)(?:,(\d*))?$`)
	groupMarks   = strings.NewReplacer(",", "", ".", "", "'", "", "’", "", " ", "")
	exponents    = map[string]string{"k": "e3", "m": "e6"}
)

// readDollars reads an amount as people type it: 40, $1,200.50, 1.200,50 or 2.5k. Its range is for policy to check.
func readDollars(field, typed string, kind amountKind) (money.Decimal, error) {
	// NFKC turns full-width digits and no-break spaces into plain ones.
	text := strings.ToLower(strings.TrimSpace(norm.NFKC.String(typed)))
	if text == "" {
		return "", fault.Invalid(field, "is required; enter a number of dollars, or 0")
	}
	if strings.IndexAny(strings.TrimLeft(text, "$ "), "-−") == 0 {
		return "", fault.Invalid(field, "must not be negative")
	}
	notDollars := fault.Invalid(field, "must be a number of US dollars, such as 40 or $1,200.50")
	parts := typedAmount.FindStringSubmatch(text)
	if parts == nil {
		return "", notDollars
	}
	number, exponent := parts[1], exponents[parts[2]]
	if m := oneMark.FindStringSubmatch(number); m != nil && (m[2] == ",") == (kind == priceAmount) {
		// Two or four decimals cannot be a group of thousands.
		decimals, cut := strings.CutSuffix(m[3], "0")
		if !cut {
			decimals += "0"
		}
		return "", fault.Invalid(field, "could mean %s%s or %[1]s.%[3]s; write one of those", m[1], m[3], decimals)
	}
	digits := decimalPoint.FindStringSubmatch(number)
	if digits == nil {
		digits = decimalComma.FindStringSubmatch(number)
	}
	if digits == nil {
		return "", notDollars
	}
	amount, err := money.Parse(groupMarks.Replace(digits[1]) + "." + digits[2] + exponent)
	if err != nil {
		return "", fault.Invalid(field, "%s", err)
	}
	return money.Decimal(amount.String()), nil
}
