package text

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPlainLeavesOnlyWhatATerminalShows(t *testing.T) {
	for given, want := range map[string]string{
		"a\tb\n界é\uFFFD":         "a\tb\n界é\uFFFD",
		"\x1b[31mred\x1b[0m":     "red",
		"\x1b]0;title\x07text":   "text",
		"a\rb\x00c\x7fd\u0085e":  "abcde",
		"left\u202eright\u061c.": "leftright.",
		"a\x9b\xffb":             "a\uFFFDb",
	} {
		assert.Equal(t, want, Plain(given), "%q", given)
	}
}
