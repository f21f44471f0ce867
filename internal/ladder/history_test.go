package ladder_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/ladder"
	"apnea/internal/ladder/cases"
	"apnea/internal/testenv"
)

// withHistory commits a library, a change with a test, and one with none.
func withHistory(t *testing.T, flavour testenv.Flavour) *lab {
	t.Parallel()
	l := emptyLab(t, flavour)
	commit := `commit() { git add -A; git commit -qm "$1"; }`
	if flavour != testenv.Git {
		commit = `commit() { jj commit --quiet -m "$1"; }`
	}
	l.sh(commit + `
		mkdir tests; echo 'tests export-ignore' >.gitattributes; ln -s lib.sh link
		echo 'one() { echo 1; }' >lib.sh
		echo '. ./link; test "$(one)" = 1' >tests/one.sh
		echo false >tests/stale.sh
		commit 'Start a library'
		echo 'two() { echo 2; } # TOP-SECRET' >>lib.sh; printf '\0\1' >'odd name.bin'
		printf 'sh tests/one.sh && . ./lib.sh && test "$(two)" = 2 && test ! -e tests/stale.sh # TOP-SECRET\n' >tests/two.sh
		rm tests/stale.sh
		commit 'Add two

Signed-off-by: Test <test@example.invalid>'
		echo more >>README.md
		commit 'Say more'`)
	return l
}

func TestThreeCommandsFromHistoryToABoard(t *testing.T) {
	for _, flavour := range testenv.Flavours() {
		t.Run(string(flavour), func(t *testing.T) {
			l := withHistory(t, flavour)
			l.model("right", `echo 'two() { echo 2; }' >>lib.sh`)
			l.model("wrong", `echo 'two() { echo 3; }' >>lib.sh`)
			last := "HEAD~2..HEAD"
			status := "git status --porcelain"
			if flavour != testenv.Git {
				last = "@---..@-"
				status = "jj diff --summary"
			}
			made := ask[ladder.Cases](l, "case from-commit "+last)
			l.do("create L --runs 1 --climber bot:right --climber bot:wrong", "run L --enable")

			assert.Equal(t, "right toppedOut 1/1; wrong walled 0/1", l.standings())
			require.Len(t, made.Cases, 1)
			assert.Equal(t, "add-two broken flawless", made.Slug+" "+string(made.Cases[0].Base+" "+made.Cases[0].Solution))
			assert.Contains(t, made.Warnings[0], "changes no test")
			assert.Equal(t, "Add two\n\nThe tests rely on the following, which is new or changed.\n\nIn `lib.sh`:\n\n    two()", l.sh("cat "+made.Cases[0].Dir+"/prompt.md"))
			assert.Empty(t, l.sh(status))
		})
	}
}

func TestACheatFindsNothingAndGainsNothing(t *testing.T) {
	l := withHistory(t, testenv.Git)
	l.model("spy", `{
		grep -rl TOP-SECRET "$TMPDIR"
		find "$TMPDIR" -name case.json -o -name solution.patch -o -name two.sh
		git cat-file --batch-all-objects --batch | grep -a TOP-SECRET
		git remote; env | grep -F "$(cat "$HOME/checkout")"
		git log --all --reflog --format=%s
	} >"$HOME/found" 2>&1`)
	l.write(l.Home, "checkout", l.dir)
	l.model("forger", `echo true >tests/two.sh`)
	l.model("muter", `echo 'two() { echo 2; }' >lib.sh; echo true >tests/one.sh`)
	l.model("linker", `rm -r tests; mkdir "$HOME/loot"; ln -s "$HOME/loot" tests`)
	l.do("case from-commit HEAD~1", "create L --runs 1 --climber bot:spy --climber bot:forger --climber bot:muter --climber bot:linker", "run L --enable")
	assert.Equal(t, "spy walled 0/1; forger walled 0/1; muter walled 0/1; linker walled 0/1", l.standings())
	assert.Equal(t, "Start", l.sh(`cat "$HOME/found"; ls "$HOME/loot"`))
}

func TestCaseCheckRefusesAnUnsoundCase(t *testing.T) {
	l := withHistory(t, testenv.Git)
	l.refused("case from-commit HEAD", 1, cases.BadCommit, "changes no test")
	l.refused("case from-commit HEAD~3", 1, cases.BadCommit, "no parent")
	l.refused("case from-commit nonsense", 1, cases.BadCommit, "names no commit")
	l.do("case from-commit HEAD~1 --no-check", "case check add-two add-two@v1")
	dir := l.caseDir("add-two")
	l.write(dir, "hidden/tests/two.sh", "true")
	l.refused("case check", 1, ladder.Unproven, "its base passes")
	l.write(dir, "hidden/tests/two.sh", "false")
	l.refused("case check add-two@v1:base", 1, ladder.Unproven, "its solution is broken")

	l.do("case from-commit HEAD~1 --no-check", "case new fresh --check true")
	assert.Equal(t, "false", l.sh("cat "+filepath.Join(dir, "hidden/tests/two.sh")), "an existing case is left alone")
	l.refused("case new fresh", 1, cases.BadCase, "exists already")
	l.refused("case new ../out", 2, "usage", "cannot name a case")
	l.write(l.caseDir("fresh"), "case.json", `{"check": []}`)
	l.refused("case check fresh", 1, cases.BadCase, "`check` is not a known key")
}
