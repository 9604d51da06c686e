package replay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weir/weir/internal/money"
	"github.com/weir/weir/internal/sheet"
)

// maxDisorder allows for logs that are written as calls end but stamped with their start.
const maxDisorder = 10 * time.Minute

// trace is a file of calls whose every row has been checked.
type trace struct {
	src      source
	opts     Options
	spelling spelling
	start    time.Time
	contents contents
	notes    []string
}

func checkTrace(ctx context.Context, src source, opts Options) (*trace, error) {
	t := &trace{src: src, opts: opts, spelling: spelling{times: sheet.Times{Order: opts.DateOrder}}}
	rows, err := sheet.NewReader(src.reader(), columns())
	if err != nil {
		return nil, err
	}
	err = eachRow(ctx, rows, func(row sheet.Row) error {
		t.spelling.observe(row)
		return nil
	})
	if err != nil {
		return nil, err
	}
	t.notes = rows.Notes()
	if caveat := t.spelling.times.Caveat(); caveat != "" {
		t.notes = append(t.notes, caveat)
	}
	if err := t.addUp(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *trace) addUp(ctx context.Context) error {
	var end time.Time
	var noModel error
	sum := &t.contents
	err := t.eachCall(ctx, func(c call) error {
		if sum.Calls == 0 || c.at.Before(t.start) {
			t.start = c.at
		}
		if sum.Calls == 0 || c.at.After(end) {
			end = c.at
		}
		if t.opts.Speed > 0 && end.Sub(c.at) > maxDisorder {
			return fmt.Errorf("line %d is %s earlier than a row above it; sort the file oldest first, or leave out --speed", c.line, end.Sub(c.at).Round(time.Second))
		}
		if c.model == "" && noModel == nil {
			noModel = fmt.Errorf("line %d names no model; pass --model NAME", c.line)
		}
		sum.Calls++
		sum.InputTokens = money.Sum(sum.InputTokens, c.input)
		sum.OutputTokens = money.Sum(sum.OutputTokens, c.output)
		return nil
	})
	switch {
	case err != nil:
		return err
	case sum.Calls == 0:
		return errors.New("there are no calls below the header")
	case noModel != nil && !t.opts.DryRun:
		return noModel
	case noModel != nil:
		t.notes = append(t.notes, "Some calls name no model, so replaying them needs --model.")
	}
	sum.span = end.Sub(t.start)
	sum.SpanSeconds = sum.span.Seconds()
	if t.spelling.times.Dated() {
		sum.From, sum.To = t.start, end
	}
	return nil
}

// eachCall reads the file from its start, until ctx ends or visit fails.
func (t *trace) eachCall(ctx context.Context, visit func(call) error) error {
	rows, err := sheet.NewReader(t.src.reader(), columns())
	if err != nil {
		return err
	}
	spelling := t.spelling // a copy, since parsing times remembers the row before
	return eachRow(ctx, rows, func(row sheet.Row) error {
		c, err := spelling.parse(row, t.opts)
		if err != nil {
			return err
		}
		return visit(c)
	})
}

func eachRow(ctx context.Context, rows *sheet.Reader, visit func(sheet.Row) error) error {
	for ctx.Err() == nil {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return ctx.Err()
}
