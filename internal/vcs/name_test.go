package vcs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"apnea/internal/vcs"
)

func TestSlug(t *testing.T) {
	for goal, want := range map[string]string{
		"Add a cache, with expiry!":     "add-a-cache-with-expiry",
		"../.lock @{x}":                 "lock-x",
		"Größe ändern":                  "größe-ändern",
		"キャッシュを追加":                      "キャッシュを追加",
		"हिन्दी पाठ":                    "हिन्दी-पाठ",
		"❤️ ?!":                         "run",
		strings.Repeat("x", 99):         strings.Repeat("x", 48),
		strings.Repeat("sevenxx ", 100): strings.Repeat("sevenxx-", 5) + "sevenxx",
	} {
		require.Equal(t, want, vcs.Slug(goal))
	}
}

func TestEverySlugIsABranch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, vcs.ValidBranch("apnea/"+vcs.Slug(rapid.String().Draw(t, "goal"))))
	})
	for _, name := range []string{"", "a..b", "a b", "a.lock", "a/", "a\xff", "a~1", strings.Repeat("x", 300)} {
		require.Error(t, vcs.ValidBranch(name), name)
	}
}
