package script

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCheckRefusals(t *testing.T) {
	t.Parallel()
	for block, why := range map[string]string{
		"# only a comment":                "no command",
		"true\nif true; then":             "at line 2",
		"cat <<EOF\nnever closed":         "does not parse",
		"$ go test ./...":                 "prompt",
		"echo \x00":                       "NUL",
		strings.Repeat("true\n", 200_000): "limit",
		strings.Repeat("(", 400_000):      "limit",
		strings.Repeat("$(", 200_000):     "limit",
		strings.Repeat("$[", 200_000):     "limit",
	} {
		require.ErrorContains(t, Check(block), why)
	}
}

// FuzzStrict holds that rewriting never panics, and keeps bash's line numbers.
func FuzzStrict(f *testing.F) {
	for _, seed := range []string{"! a | b | c", "cat <<E | x\n$(a|b)\nE\ny", "if a|b; then `c|d`; fi & e", "a\nx=$?", "trap a EXIT; ( [[ b ]] ) | { c; } >d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, block string) {
		strict, err := Strict(block)
		require.Equal(t, Check(block) == nil, err == nil)
		if err == nil {
			require.Equal(t, strings.Count(block, "\n")+3, strings.Count(strict, "\n"))
		}
	})
}
