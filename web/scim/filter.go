package scim

import (
	"slices"
	"strings"
	"time"

	"github.com/scim2/filter-parser/v2"

	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/platform/english"
	"github.com/weir/weir/internal/platform/errs"
)

// Okta and Entra find people with "eq" and "and". Microsoft's tests of an endpoint add "or", "co" and "sw".
// An import of recent changes compares times.
var (
	textOperators = []directory.Operator{directory.Equals, directory.Contains, directory.StartsWith}
	timeOperators = []directory.Operator{directory.After, directory.NotBefore, directory.Before, directory.NotAfter}
)

func badFilter(format string, args ...any) error { return bad("invalidFilter", format, args...) }

// parseFilter refuses an attribute that is not among those known.
func parseFilter(text string, known ...directory.Attribute) (directory.Filter, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxFilterBytes {
		return nil, badFilter("The filter must be at most %d bytes long.", maxFilterBytes)
	}
	parsed, err := filter.ParseFilter(standard(text))
	if err != nil {
		return nil, badFilter(`The filter must be like userName eq "ana@example.com".`)
	}
	return filterOf(parsed, known)
}

func filterOf(expression filter.Expression, known []directory.Attribute) (directory.Filter, error) {
	switch e := expression.(type) {
	case *filter.LogicalExpression:
		left, leftErr := filterOf(e.Left, known)
		right, err := filterOf(e.Right, known)
		if e.Operator == filter.OR {
			return directory.Or{left, right}, errs.First(leftErr, err)
		}
		return directory.And{left, right}, errs.First(leftErr, err)
	case *filter.ValuePath:
		return entryComparison(e, known)
	case *filter.AttributeExpression:
		p := pathOf(e.AttributePath)
		if p.dotted() == "meta.created" || p.dotted() == "meta.lastmodified" {
			return timeComparison(e, p.sub == "created")
		}
		return textComparison(e, p.attributeAmong(known), known)
	}
	return nil, badFilter(`The filter may use "and" and "or", but not "not".`)
}

// entryComparison reads members[value eq "…"] and emails[type eq "work" and value eq "…"].
func entryComparison(e *filter.ValuePath, known []directory.Attribute) (directory.Filter, error) {
	parts := partsOf(e.ValueFilter)
	byName := map[string]*filter.AttributeExpression{}
	for _, part := range parts {
		if comparison, ok := part.(*filter.AttributeExpression); ok {
			byName[pathOf(comparison.AttributePath).dotted()] = comparison
		}
	}

	attribute, value, kind := pathOf(e.AttributePath).attributeAmong(known), byName["value"], byName["type"]
	switch {
	case value != nil && len(parts) == 1:
		return textComparison(value, attribute, known)
	case value != nil && kind != nil && kind.Operator == filter.EQ && attribute == directory.ByEmail:
		return textComparison(value, directory.ByEmailOfType(valueOf(kind)), known)
	}
	return nil, badFilter("Within brackets, the filter may compare only a value and the type of an email.")
}

func textComparison(
	e *filter.AttributeExpression, attribute directory.Attribute, known []directory.Attribute,
) (directory.Filter, error) {
	operator, value := directory.Operator(e.Operator), valueOf(e)
	switch {
	case attribute == "":
		return nil, badFilter("The filter may compare only meta.created, meta.lastModified, %s.",
			english.List(known, "and"))
	case operator != directory.Equals && (attribute == directory.ByMember || attribute == directory.ByActive):
		return nil, badFilter("The filter may compare %s only with eq.", attribute)
	case !slices.Contains(textOperators, operator):
		return nil, badFilter("The filter may compare %s only with eq, co or sw.", e.AttributePath.AttributeName)
	case errs.CheckText("", string(attribute)+value, maxFilterBytes) != nil:
		return nil, badFilter("The filter must be UTF-8, and have no NUL character.")
	}
	return directory.Comparison{Match: directory.Match{Attribute: attribute, Value: value}, Operator: operator}, nil
}

func timeComparison(e *filter.AttributeExpression, isOfCreation bool) (directory.Filter, error) {
	operator := directory.Operator(e.Operator)
	at, err := time.Parse(time.RFC3339, valueOf(e))
	if err != nil || !slices.Contains(timeOperators, operator) {
		return nil, badFilter(`The filter may compare %s only by gt, ge, lt or le with a time such as %q.`,
			e.AttributePath, "2026-06-15T12:00:00Z")
	}
	return directory.TimeComparison{IsOfCreation: isOfCreation, Operator: operator, Time: at}, nil
}

// attributeAmong is empty if the path is of none of them.
func (p path) attributeAmong(known []directory.Attribute) directory.Attribute {
	name := strings.TrimSuffix(p.dotted(), ".value")
	for _, attribute := range known {
		if strings.EqualFold(name, string(attribute)) && p.isOf(userSchema, enterpriseSchema, groupSchema) {
			return attribute
		}
	}
	return ""
}
