// Package roster reads and writes a tenant's users as CSV. What it writes reads back unchanged.
package roster

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/policy"
	"github.com/weir/weir/internal/sheet"
)

// MaxBytes bounds a file. Its rows are bounded by policy.MaxUsersAtOnce.
const MaxBytes = 32 << 20

// These index columns.
const (
	userColumn = iota
	emailColumn
	teamColumn
	tierColumn
	monthColumn
	disabledColumn
)

func columns() []sheet.Column {
	return []sheet.Column{
		// Beside a user name or an id, "name" is more likely the person's own.
		{Name: "user", Aliases: []string{"username", "user id", "login", "name", "id"}, Required: true},
		{Name: "email", Aliases: []string{"email address", "mail", "work email", "primary email"}},
		{Name: "team", Aliases: []string{"team name", "department", "group"}},
		{Name: "tier", Aliases: []string{"tier name", "plan"}},
		{Name: "month_starts_on", Aliases: []string{"month start", "billing day"}},
		{Name: "disabled", Aliases: []string{"suspended", "blocked"}},
	}
}

// File is what a CSV file says.
type File struct {
	Rows []policy.UserRow
	// Notes tell of the columns that were passed over.
	Notes []string
}

// Read fails, blaming the field "file", only if the file is no table of users. A bad value is its row's Problem.
func Read(data []byte) (File, error) {
	file, err := read(data)
	if err != nil {
		return File{}, fault.Invalid("file", "cannot be read: %s", err)
	}
	return file, nil
}

func read(data []byte) (file File, err error) {
	if len(data) > MaxBytes {
		return file, fmt.Errorf("it is larger than %d MiB; import it in parts", MaxBytes>>20)
	}
	table, err := sheet.NewReader(bytes.NewReader(data), columns())
	if err != nil {
		return file, err
	}
	file.Notes = table.Notes()
	if unread := table.Unread(); len(unread) > 0 {
		file.Notes = append(file.Notes, fmt.Sprintf("Columns that are not read: %.500s.", strings.Join(unread, ", ")))
	}
	// footer is the index of the latest row, if that could be one.
	for footer := 0; ; {
		line, err := table.Read()
		switch {
		case errors.Is(err, io.EOF) && len(file.Rows) == 0:
			return file, errors.New("it has a header but no users")
		case errors.Is(err, io.EOF) && footer > 0:
			file.Notes = append(file.Notes, fmt.Sprintf("The last line, %q, is not read as a user.", file.Rows[footer].Name))
			file.Rows = file.Rows[:footer]
			return file, nil
		case errors.Is(err, io.EOF):
			return file, nil
		case err != nil:
			return file, err
		case len(file.Rows) == policy.MaxUsersAtOnce:
			return file, fmt.Errorf("it has more than %d users; import it in parts", policy.MaxUsersAtOnce)
		case isFooter(line):
			footer = len(file.Rows)
		default:
			footer = 0
		}
		file.Rows = append(file.Rows, rowOf(table, line))
	}
}

// isFooter knows a spreadsheet's total, and the end of a table pasted from a chat. An exported user never looks like one.
func isFooter(line sheet.Row) bool {
	cells := line.Cells
	return slices.Contains([]string{"total", "totals", "grand total", "```"}, strings.ToLower(cells[userColumn])) &&
		cells[emailColumn]+cells[teamColumn]+cells[tierColumn]+cells[disabledColumn] == ""
}

// dayOfMonth allows the zeros of a column that is formatted with decimals.
var dayOfMonth = regexp.MustCompile(`^0?([1-9]\d?)(?:[.,]00?)?$`)

func rowOf(table *sheet.Reader, line sheet.Row) policy.UserRow {
	text := func(column int) *string {
		if !table.Has(column) {
			return nil
		}
		return new(textOf(line.Cells[column]))
	}
	row := policy.UserRow{Line: line.Line, Name: *text(userColumn), Email: text(emailColumn), Team: text(teamColumn), Tier: text(tierColumn)}
	if cell := text(monthColumn); cell != nil {
		row.MonthStartsOn = new(0)
		if day := dayOfMonth.FindStringSubmatch(norm.NFKC.String(*cell)); day != nil {
			*row.MonthStartsOn, _ = strconv.Atoi(day[1])
		} else if *cell != "" {
			row.Problem = fmt.Sprintf("The month_starts_on must be a day from 1 to 31 or empty, not %.40q.", *cell)
		}
	}
	if cell := text(disabledColumn); cell != nil {
		// A spreadsheet saves true and false in its own language.
		switch strings.ToLower(norm.NFKC.String(*cell)) {
		case "true", "yes", "y", "t", "1", "x", "disabled", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar":
			row.Disabled = new(true)
		case "false", "no", "n", "f", "0", "", "enabled", "active", "falsch", "faux", "falso", "onwaar":
			row.Disabled = new(false)
		default:
			row.Problem = fmt.Sprintf("The disabled column must say yes or no, not %.40q.", *cell)
		}
	}
	return row
}
