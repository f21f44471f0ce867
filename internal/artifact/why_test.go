package artifact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
)

func TestWhy(t *testing.T) {
	for pack, want := range map[string]string{
		"---\nstatus: done\n---\n## Outcome\n\nIt works.\n\n## Why\nUsers\nwait.\n\nMore.": "Users wait.",
		"# Phase\n\n```sh verify\na\n\nb\n```\n\n- a list\n\n1. steps\n\nThe reason.":      "The reason.",
		"1. **Why**: Users\n   wait.\n2. **Changes**: a":                                   "Users wait.",
		"**Why:** Users wait.\n**Changes:** a":                                             "Users wait.",
		"## Changes\n\n* one\n  two\n":                                                     "",
		strings.Repeat("word ", 16):                                                        strings.Repeat("word ", 13) + "word\nword word",
	} {
		require.Equal(t, want, Why(pack))
	}
}

func TestAMergePackageHoldsAnyNameAndCheck(t *testing.T) {
	const check = "cat <<'X'\n```\nX"
	doc, err := Parse(state.KindPackage, MergePackage("Merge branch 'a' into b", "a", "abc", []Conflict{{Path: "it's\n```.txt"}}, []string{check}))
	require.NoError(t, err)
	require.Equal(t, "Merge branch 'a' into b", doc.Title)
	require.Len(t, doc.Checks, 2)
	require.Equal(t, check, strings.TrimSpace(doc.Checks[1]))
}
