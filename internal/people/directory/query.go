package directory

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
)

// Attribute is something that a filter can compare. Only an external id is compared in its exact letter case.
type Attribute string

const (
	ByID          Attribute = "id"
	ByExternalID  Attribute = "externalId"
	ByDisplayName Attribute = "displayName"
	ByUserName    Attribute = "userName"
	ByGivenName   Attribute = "name.givenName"
	ByFamilyName  Attribute = "name.familyName"
	ByActive      Attribute = "active"
	ByEmail       Attribute = "emails"
	ByManager     Attribute = "manager"
	ByEmployee    Attribute = "employeeNumber"
	// ByMember takes only Equals.
	ByMember Attribute = "members"
)

// ByEmailOfType compares only the emails of one type, such as work.
func ByEmailOfType(kind string) Attribute { return Attribute("emails[" + strings.ToLower(kind) + "]") }

// Match is one attribute with a value.
type Match struct {
	Attribute Attribute
	Value     string
}

// term is how a row is indexed by the match.
func (m Match) term() string { return string(m.Attribute) + "=" + m.folded() }

func (m Match) folded() string {
	if m.Attribute == ByExternalID {
		return m.Value
	}
	return strings.ToLower(m.Value)
}

// Operator has SCIM's own word for a comparison.
type Operator string

// These compare text.
const (
	Equals     Operator = "eq"
	Contains   Operator = "co"
	StartsWith Operator = "sw"
)

// These compare times.
const (
	After     Operator = "gt"
	NotBefore Operator = "ge"
	Before    Operator = "lt"
	NotAfter  Operator = "le"
)

// Filter is a Comparison, a TimeComparison, an And or an Or.
type Filter interface {
	// sql is a condition on the row d.
	sql(args *arguments) string
}

// arguments are the values of a statement, which never go into its text.
type arguments []any

func (a *arguments) add(value any) string {
	*a = append(*a, value)
	return "$" + strconv.Itoa(len(*a))
}

// Comparison holds if any value of the attribute passes it. Only Equals is looked up in an index.
type Comparison struct {
	Match
	Operator Operator
}

func (c Comparison) sql(args *arguments) string {
	const anyTerm = "EXISTS (SELECT FROM unnest(d.terms) AS term WHERE %s)"
	switch {
	case c.Attribute == ByMember:
		return fmt.Sprintf(`d.id IN (SELECT group_id FROM directory_members WHERE user_id = %[1]s
			UNION ALL SELECT group_id FROM directory_subgroups WHERE subgroup_id = %[1]s)`, args.add(parseID(c.Value)))
	case c.Operator == StartsWith:
		return fmt.Sprintf(anyTerm, "starts_with(term, "+args.add(c.term())+")")
	case c.Operator == Contains:
		const has = "starts_with(term, %[1]s) AND strpos(substr(term, length(%[1]s) + 1), %[2]s) > 0"
		return fmt.Sprintf(anyTerm, fmt.Sprintf(has, args.add(Match{Attribute: c.Attribute}.term()), args.add(c.folded())))
	}
	return "d.terms @> ARRAY[" + args.add(c.term()) + "::text]"
}

// TimeComparison is of when something was last changed, or of when it was added.
type TimeComparison struct {
	IsOfCreation bool
	Operator     Operator
	Time         time.Time
}

func (c TimeComparison) sql(args *arguments) string {
	column := "d.updated_at "
	if c.IsOfCreation {
		column = "d.created_at "
	}
	signs := map[Operator]string{After: ">", NotBefore: ">=", Before: "<", NotAfter: "<="}
	return column + signs[c.Operator] + args.add(c.Time)
}

// And holds if both filters do.
type And [2]Filter

func (f And) sql(args *arguments) string {
	return "(" + f[0].sql(args) + " AND " + f[1].sql(args) + ")"
}

// Or holds if either filter does.
type Or [2]Filter

func (f Or) sql(args *arguments) string { return "(" + f[0].sql(args) + " OR " + f[1].sql(args) + ")" }

// Query asks for a page of those who pass a filter, or of all if it is nil. They come in the order in which they were
// added, except that the last user takes the place of one who is deleted.
type Query struct {
	Filter     Filter
	Skip, Size int
}

// Page is a part of all that a query finds.
type Page[T any] struct {
	Items []T
	Total int
}

func search[Row any](ctx context.Context, conn db.DBTX, table string, tenantID int64, q Query) (Page[Row], error) {
	var args arguments
	from := " FROM " + table + " d WHERE d.tenant_id = " + args.add(tenantID)
	if q.Filter != nil {
		from += " AND " + q.Filter.sql(&args)
	}
	var page Page[Row]
	err := conn.QueryRow(ctx, "SELECT count(*)"+from, args...).Scan(&page.Total)
	if err != nil || page.Total <= q.Skip {
		return page, err
	}

	// Adding 0 keeps Postgres from walking the whole tenant in order, in place of looking the terms up.
	from += " ORDER BY position + 0 OFFSET " + args.add(q.Skip) + " LIMIT " + args.add(q.Size)
	rows, _ := conn.Query(ctx, "SELECT *"+from, args...) // CollectRows returns its error.
	page.Items, err = pgx.CollectRows(rows, pgx.RowToStructByName[Row])
	return page, err
}
