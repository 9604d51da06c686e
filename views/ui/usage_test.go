package ui

import (
	"maps"
	"slices"
	"testing"
)

func TestLabelsKeepToRoundStrides(t *testing.T) {
	for bars, want := range map[int][]int{24: {0, 6, 12, 18}, 168: {0, 48, 96, 144}} {
		if got := (Chart{Bars: make([]Bar, bars), Strides: []int{1, 2, 3, 6, 12, 24}}).labelled(fewLabels); !slices.Equal(got, want) {
			t.Errorf("of %d hours, %v have labels", bars, got)
		}
	}
}

func TestNamesKeepTheirColoursAndShareNone(t *testing.T) {
	names := []string{"ml", "sales", "support", "search", "ads", "legal", "data", "web", "ops", "qa"}
	colours := Colours(names)
	if distinct := slices.Compact(slices.Sorted(maps.Values(colours))); len(distinct) != len(colours) {
		t.Errorf("a colour is shared: %v", colours)
	}
	if slices.Reverse(names); !maps.Equal(Colours(names), colours) {
		t.Error("the colours depend on the ranking")
	}
}

func TestChange(t *testing.T) {
	for want, c := range map[string][2]int64{"↑ 25%": {5, 4}, "↓ 99%": {1, 1000}, "↑ <1%": {1001, 1000}, "↑ 1,900%": {20, 1}, "No change": {3, 3}, "↓ <1%": {149, 150}} {
		if got := Change(c[0], c[1]); got != want {
			t.Errorf("from %d to %d is %s, want %s", c[1], c[0], got, want)
		}
	}
}
