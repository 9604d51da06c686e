package policy_test

import (
	"testing"

	"github.com/weir/weir/internal/policy"
)

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		globs policy.Globs
		model string
		want  bool
	}{
		{nil, "m", true},
		{policy.Globs{"m"}, "m2", false},
		{policy.Globs{"*"}, "meta/llama", true},
		{policy.Globs{"a*b*c"}, "a-c-b-c", true},
		{policy.Globs{"ab*b"}, "ab", false},
		{policy.Globs{"!*-mini"}, "big", true},
		{policy.Globs{"g*", "!*-mini"}, "g-mini", false},
		{policy.Globs{"g*", "!*-mini"}, "big", false},
	} {
		if got := c.globs.Match(c.model); got != c.want {
			t.Errorf("%q on %q: got %t", c.globs, c.model, got)
		}
	}
}
