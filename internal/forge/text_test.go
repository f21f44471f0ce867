package forge

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestParsePlace(t *testing.T) {
	for remote, want := range map[string]string{
		"https://user:token@GitHub.com/o/n.git/": "github.com o/n",
		"git@github.com:o/.github.git":           "github.com o/.github",
		"ssh://git@git.example.com:2222/g/sub/n": "git.example.com g/sub/n",
		"/srv/git/n.git":                         "",
		"./a:b/c":                                "",
		"file:///srv/o/n":                        "",
		"-oProxyCommand=x:o/n":                   "",
		"https://github.com/o/../n":              "",
	} {
		got, valid := parsePlace(remote)
		require.Equal(t, want != "", valid, remote)
		if valid {
			require.Equal(t, want, got.host+" "+got.path)
		}
	}
}

func TestParseIssue(t *testing.T) {
	for reference, want := range map[string]string{
		"12": " 12", " #12\n": " 12",
		"https://github.com/o/n/issues/12#issuecomment-3": "o/n 12",
		"https://gitlab.com/g/sub/n/-/issues/12/":         "g/sub/n 12",
		"https://gitlab.com/g/n/-/work_items/12":          "g/n 12",
		"https://github.com/o/n/pull/12":                  "",
		"0":                                               "",
		"99999999999999999999":                            "",
	} {
		at, number, err := parseIssue(reference)
		require.Equal(t, want == "", err != nil, reference)
		if err == nil {
			require.Equal(t, want, fmt.Sprintf("%s %d", at.path, number))
		}
	}
}

func TestHiddenTextReachesNoAgent(t *testing.T) {
	require.Equal(t, "a  b `<!-- c -->`\n```\n<!-- d -->\n```\ne ", visibleText("a <!-- x\n```\ny\n```\n--> b `<!-- c -->`\n```\n<!-- d -->\n```\ne <!-- z"))
}

func TestADescriptionKeepsAPersonsEdits(t *testing.T) {
	const previous, wanted = "Intro\n\nOld\n\n- [ ] test", "Intro\n\nNew\n\n- [ ] test"
	for current, want := range map[string]string{
		previous:                                 wanted,
		"Mine\r\n\r\nIntro\r\n\r\nOld\r\n\r\nPS": "Mine\n\nIntro\n\nNew\n\nPS",
		"Intro\n\nOld\n\n- [x] test":             "Intro\n\nNew\n\n- [x] test",
		"Intro\n\nOld, and mine":                 "Intro\n\nNew\n\nOld, and mine",
		"All mine":                               "All mine\n\nNew",
	} {
		got, ours := description{body: wanted}.update(current, previous, 1000)
		require.Equal(t, want, got)
		require.Equal(t, wanted, ours)
	}
}

func TestUpdatingADescriptionTwiceChangesNothingMore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(prefix string) string {
		var parts []string
		for _, n := range random.Perm(8)[:1+random.IntN(6)] {
			parts = append(parts, fmt.Sprintf("%s%d", prefix, n))
		}
		return strings.Join(parts, "\n\n")
	}
	for range 500 {
		previous, theirs := some("ours "), some("theirs ")
		d := description{body: some("ours ")}
		once, _ := d.update(some("ours ")+"\n\n"+theirs, previous, 1000)
		twice, _ := d.update(once, previous, 1000)
		require.Equal(t, once, twice)
		require.Subset(t, paragraphs(once), paragraphs(theirs))
	}
}

func TestADescriptionFitsTheLimit(t *testing.T) {
	d := description{body: strings.Repeat("😀", 500) + "\n\n```\n" + strings.Repeat("code\n", 500) + "```", footer: "Closes #1"}
	for _, limit := range []int{200, 1500} {
		cut := d.within(limit)
		require.LessOrEqual(t, characters(cut), limit)
		require.Regexp(t, `^😀+\n\n_Cut to fit.*\n\nCloses #1$`, cut)
	}
	theirs := strings.Repeat("x", 700)
	whole, _ := d.update(theirs, "", 1000)
	require.LessOrEqual(t, characters(whole), 1000)
	require.Regexp(t, "(?s)^"+theirs+".*Closes #1$", whole)
}

func TestTheTellingPartLeavesOutTheCleaningUp(t *testing.T) {
	filler := strings.Repeat("2026-01-01T00:00:00.1Z building\n", 100)
	require.Equal(t, "[...]\nbuilding\nbuilding\nTypeError: x\n"+strings.Repeat("building\n", 6)+"[...]\n"+strings.Repeat("building\n", 39)+"##[error]exit 1\n",
		tellingPart(filler+"TypeError: x\r\n"+filler+"2026-01-01T00:00:00.1Z ##[error]exit 1\n"+filler, 4000))
	require.Equal(t, "100%\nwant 2, got 3\nERROR: Job failed\n",
		tellingPart("1%\r100%\nwant 2, got 3\n\x1b[0Ksection_start:1:after_script\r\x1b[0KRunning\n"+filler+"ERROR: Job failed\n", 4000))
	require.Less(t, len(tellingPart(strings.Repeat(strings.Repeat("error ", 1000)+"\n", 1000), 4000)), 8000)
}
