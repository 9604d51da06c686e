package replay

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/sheet"
)

// maxTokens is the enforcement API's own limit, checked here so that no replay stops half way.
const maxTokens = 1_000_000_000_000

// Positions in columns, and so in a row's cells.
const (
	timeColumn = iota
	inputColumn
	outputColumn
	userColumn
	teamColumn
	modelColumn
)

func columns() []sheet.Column {
	return []sheet.Column{
		timeColumn:   {Name: "time", Required: true, Aliases: []string{"timestamp", "at", "datetime", "start_time", "created_at", "date"}},
		inputColumn:  {Name: "input_tokens", Required: true, Aliases: []string{"prompt_tokens", "context_tokens", "request_tokens", "tokens_in", "input"}},
		outputColumn: {Name: "output_tokens", Required: true, Aliases: []string{"completion_tokens", "generated_tokens", "response_tokens", "tokens_out", "output"}},
		userColumn:   {Name: "user", Aliases: []string{"user_id", "user_name"}},
		teamColumn:   {Name: "team", Aliases: []string{"team_name", "team_id"}},
		modelColumn:  {Name: "model", Aliases: []string{"model_name", "model_id"}},
	}
}

// call is one row of the file.
type call struct {
	line              int
	at                time.Time
	input, output     int64
	user, team, model string
}

// spelling is what a first pass has learnt of how the file writes its values.
type spelling struct {
	numbers sheet.Numbers
	times   sheet.Times
}

func (s *spelling) observe(row sheet.Row) {
	s.times.Observe(row.Cells[timeColumn])
	s.numbers.Observe(inputColumn, row.Cells[inputColumn])
	s.numbers.Observe(outputColumn, row.Cells[outputColumn])
}

func (s *spelling) parse(row sheet.Row, opts Options) (call, error) {
	for _, column := range []int{userColumn, teamColumn, modelColumn} {
		if err := fault.CheckName("the name", row.Cells[column]); err != nil {
			return call{}, cellError(row, column, err)
		}
	}
	c := call{
		line:  row.Line,
		user:  cmp.Or(row.Cells[userColumn], opts.User),
		team:  cmp.Or(row.Cells[teamColumn], opts.Team),
		model: cmp.Or(row.Cells[modelColumn], opts.Model),
	}
	var err error
	if c.at, err = s.time(row.Cells[timeColumn]); err != nil {
		return call{}, cellError(row, timeColumn, err)
	}
	if c.input, err = s.tokens(row, inputColumn); err != nil {
		return call{}, cellError(row, inputColumn, err)
	}
	if c.output, err = s.tokens(row, outputColumn); err != nil {
		return call{}, cellError(row, outputColumn, err)
	}
	return c, nil
}

func (s *spelling) time(text string) (time.Time, error) {
	at, err := s.times.Parse(text)
	switch {
	case err == nil:
		return at, nil
	case errors.Is(err, sheet.ErrDateOrder):
		return at, fmt.Errorf("%w; pass --date-order dmy or --date-order mdy", err)
	case !strings.ContainsAny(text, "0123456789"):
		return at, fmt.Errorf("%w; if the row holds totals, units or headings, delete it", err)
	}
	return at, err
}

func (s *spelling) tokens(row sheet.Row, column int) (int64, error) {
	n, err := s.numbers.Whole(column, row.Cells[column])
	if n > maxTokens {
		return 0, fmt.Errorf("%s is more than the %s tokens that a call may have", grouped(n), grouped(maxTokens))
	}
	return n, err
}

func cellError(row sheet.Row, column int, err error) error {
	return fmt.Errorf("line %d, %s: %w", row.Line, columns()[column].Name, err)
}
