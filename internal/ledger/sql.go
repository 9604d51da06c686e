package ledger

import (
	"embed"
	"strings"
	"text/template"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/weir/weir/internal/domain"
)

// Statements that list the dimensions are templates, filled in once from domain's table. The rest are in queries/.
//
//go:embed sql
var sqlFiles embed.FS

var sqlTemplates = template.Must(template.New("").Funcs(template.FuncMap{
	"list":       func(columns []string) string { return strings.Join(columns, ", ") },
	"each":       func(form string, columns []string) string { return strings.Join(ForColumns(form, columns), ", ") },
	"selectRows": selectRows,
}).ParseFS(sqlFiles, "sql/*.sql"))

// columnLists is what the templates are filled in with.
type columnLists struct {
	// Names has every dimension. TeamNames are in all rollups, and UserNames only in those by user.
	Names, TeamNames, UserNames []string
	Amounts                     []string
}

// statement panics if the template is broken, which any test of this package would show.
func statement(name string) string {
	lists := columnLists{Names: Columns(domain.Dimensions()), Amounts: AmountColumns()}
	for _, d := range domain.UsageDimensions() {
		if d.Rollups() == domain.InUserRollups {
			lists.UserNames = append(lists.UserNames, d.Column())
		} else {
			lists.TeamNames = append(lists.TeamNames, d.Column())
		}
	}

	var sql strings.Builder
	if err := sqlTemplates.ExecuteTemplate(&sql, name, lists); err != nil {
		panic(err)
	}
	return sql.String()
}

// AmountColumns are the sums that entries and rollups share.
func AmountColumns() []string {
	return []string{
		"requests", "input_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "output_tokens",
		"cost", "estimated_cost", "cache_savings", "markup", "discount",
	}
}

// Columns lists the columns of some dimensions.
func Columns(dimensions []domain.Dimension) []string {
	columns := make([]string, len(dimensions))
	for i, d := range dimensions {
		columns[i] = d.Column()
	}
	return columns
}

// ForColumns writes a form once for each column, with the column in place of every %s.
func ForColumns(form string, columns []string) []string {
	filled := make([]string, len(columns))
	for i, column := range columns {
		filled[i] = strings.ReplaceAll(form, "%s", column)
	}
	return filled
}

// CallerColumns selects a Caller from entries, for CallerTargets to receive.
func CallerColumns() string { return strings.Join(Columns(domain.CallerDimensions()), ", ") + ", tags" }

// CallerTargets receives CallerColumns in a scan.
func CallerTargets(caller *domain.Caller) []any {
	var targets []any
	for _, d := range domain.CallerDimensions() {
		targets = append(targets, nameTarget(d, caller, caller.Field(d)))
	}
	return append(targets, (*string)(&caller.Tags))
}

func nameTarget(d domain.Dimension, caller *domain.Caller, name *string) any {
	if d == domain.ByTeam {
		return teamPathTarget{caller}
	}
	return name
}

// teamPathTarget scans the column "team", which holds a path.
type teamPathTarget struct{ caller *domain.Caller }

func (t teamPathTarget) ScanText(path pgtype.Text) error {
	t.caller.SetTeamPath(domain.TeamPath(path.String))
	return nil
}

// NameSQL is a row's name in a dimension. row is empty, or a table's alias and a dot.
// For a tag, the row must have the column tags.
func NameSQL(row string, d domain.Dimension) string {
	if tag, isTag := d.Tag(); isTag {
		return "tag_of(" + row + "tags, '" + tag + "')"
	}
	if d == domain.ByTeam {
		return "team_of(" + row + "team)"
	}
	return row + d.Column()
}

// MatchSQL is the condition that a filter with a name, which is SQL too, matches a row.
func MatchSQL(row string, d domain.Dimension, name string) string {
	if d == domain.ByTeam {
		return "in_team(" + row + "team, " + name + ")"
	}
	return NameSQL(row, d) + " = " + name
}
