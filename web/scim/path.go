package scim

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/scim2/filter-parser/v2"
	"github.com/tidwall/gjson"
)

const maxFilterBytes = 2048

// comparedValue captures a sub-attribute that follows brackets, an operator and a value.
var comparedValue = regexp.MustCompile(
	`(?i)(?:\]\.(\w+))? +(eq|ne|co|sw|ew|[gl][te]) +("(?:[^"\\]|\\.)*"|[^ "()\]]+)`)

// standard rewrites the two forms of Entra's that are outside the grammar of RFC 7644: a value without quotes, and
// emails[type eq "work"].value eq "…". It percent-encodes each value, because the parser does not undo JSON's escapes.
// It returns nil, which does not parse, for a text that is too long or is not UTF-8.
func standard(text string) []byte {
	if len(text) > maxFilterBytes || !utf8.ValidString(text) {
		return nil
	}
	return []byte(comparedValue.ReplaceAllStringFunc(strings.TrimSpace(text), func(found string) string {
		parts := comparedValue.FindStringSubmatch(found)
		sub, operator, value := parts[1], parts[2], parts[3]
		switch {
		case value[0] == '"' && gjson.Valid(value):
			value = gjson.Parse(value).Str
		case value[0] == '"':
			return " ?" // This does not parse.
		}

		comparison := " " + operator + ` "` + url.QueryEscape(value) + `"`
		if sub != "" {
			return " and " + sub + comparison + "]"
		}
		return comparison
	}))
}

// valueOf undoes what standard did to a value.
func valueOf(comparison *filter.AttributeExpression) string {
	encoded, _ := comparison.CompareValue.(string)
	value, _ := url.QueryUnescape(encoded)
	return value
}

// path is an attribute, or a part of one. Its names are in lower case.
type path struct {
	schema, name, sub string
	// where has the value that each sub-attribute of an entry must have.
	where map[string]string
}

func pathOf(attribute filter.AttributePath) path {
	return path{
		schema: attribute.URI(), name: strings.ToLower(attribute.AttributeName),
		sub: strings.ToLower(attribute.SubAttributeName()),
	}
}

// dotted is the path without its schema and its filter.
func (p path) dotted() string { return strings.TrimSuffix(p.name+"."+p.sub, ".") }

// isOf reports whether the path names no schema, or one of these.
func (p path) isOf(schemas ...string) bool {
	isNamed := func(schema string) bool { return strings.EqualFold(p.schema, schema) }
	return p.schema == "" || slices.ContainsFunc(schemas, isNamed)
}

func parsePath(text string) (path, bool) {
	if isOfOtherSchema(text) {
		return path{schema: text}, true
	}
	parsed, err := filter.ParsePath(standard(text))
	if err != nil {
		return path{}, false
	}

	p := pathOf(parsed.AttributePath)
	if parsed.ValueExpression == nil {
		return p, true
	}
	p.sub, p.where = strings.ToLower(parsed.SubAttributeName()), map[string]string{}
	for _, part := range partsOf(parsed.ValueExpression) {
		comparison, ok := part.(*filter.AttributeExpression)
		if !ok || comparison.Operator != filter.EQ {
			return path{}, false
		}
		name := pathOf(comparison.AttributePath).dotted()
		if _, isRepeated := p.where[name]; isRepeated {
			return path{}, false
		}
		p.where[name] = valueOf(comparison)
	}
	return p, true
}

// isOfOtherSchema finds a company's own extension. Weir passes over those, so one whose name the parser would refuse,
// as for an underscore, must not fail a request that also deactivates someone.
func isOfOtherSchema(text string) bool {
	text = strings.ToLower(text)
	isIn := func(schema string) bool { return strings.HasPrefix(text, strings.ToLower(schema)) }
	return isIn("urn:") && !slices.ContainsFunc([]string{userSchema, enterpriseSchema, groupSchema}, isIn)
}

// partsOf lists what and joins within brackets.
func partsOf(expression filter.Expression) []filter.Expression {
	if both, ok := expression.(*filter.LogicalExpression); ok && both.Operator == filter.AND {
		return []filter.Expression{both.Left, both.Right}
	}
	return []filter.Expression{expression}
}
