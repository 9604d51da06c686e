package ui

import (
	"math"

	"github.com/weir/weir/internal/money"
)

// Chart is amounts of money over equal stretches of time.
type Chart struct {
	ID, Title string
	// Category and Measure head the columns of the chart's table.
	Category, Measure string
	// Blank is shown when every bar is zero.
	Blank string
	Bars  []Bar
}

// Bar has a label of about six characters for the axis, and a fuller name.
type Bar struct {
	Label, Name string
	Amount      money.Amount
}

const (
	mostTickSteps = 4
	// How many labels fit under a chart in a narrow and in a wide card; the style sheet picks one set.
	fewLabels, manyLabels = 4, 11
	// leastBarHeight keeps a small amount from looking like none.
	leastBarHeight = 0.012
	barWidth       = 0.72
)

// axis runs from zero in steps of 1, 2 or 5 times a power of ten, in nano-dollars.
type axis struct{ step, steps int64 }

func (c Chart) highest() money.Amount {
	var highest money.Amount
	for _, bar := range c.Bars {
		highest = max(highest, bar.Amount)
	}
	return highest
}

func axisFor(highest money.Amount) axis {
	if highest <= 0 {
		return axis{step: int64(money.Dollar), steps: 1}
	}
	// A finer step would not fit beside the chart.
	for power := int64(money.Dollar / 10_000); ; power *= 10 {
		for _, factor := range []int64{1, 2, 5} {
			step := power * factor
			if steps := (int64(highest)-1)/step + 1; steps <= mostTickSteps {
				return axis{step: step, steps: min(steps, math.MaxInt64/step)}
			}
		}
	}
}

func (a axis) height(amount money.Amount) float64 {
	return min(max(float64(amount)/float64(a.step*a.steps), leastBarHeight), 1)
}

// across is the place of a point in bar i, where 0 is that bar's left edge and 1 its right.
func (c Chart) across(i int, within float64) string {
	return percent((float64(i) + within) / float64(len(c.Bars)))
}

// labelled lists the bars that get a label when at most so many fit.
func (c Chart) labelled(most int) []int {
	var indexes []int
	for i := 0; i < len(c.Bars); i += (len(c.Bars) + most - 1) / most {
		indexes = append(indexes, i)
	}
	return indexes
}

// tipAnchor keeps a bar's value inside the chart at either end.
func (c Chart) tipAnchor(i int) string {
	return [...]string{"start", "middle", "end"}[3*i/len(c.Bars)]
}
