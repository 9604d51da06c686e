package inspect

import (
	"strings"
	"testing"
)

func TestChildInheritsNoSettings(t *testing.T) {
	t.Setenv("WEIR_SECRET", "made-up")
	if environment := command(t.Context(), "weir", Task{}).Environ(); strings.Contains(strings.Join(environment, " "), "WEIR_") {
		t.Error("the child would get the node's settings")
	}
}
