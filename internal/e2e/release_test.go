package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

// upgrade is a repository in which the release, on PATH as `old`, has been at work.
type upgrade struct {
	*testing.T
	world *testenv.World
	// dir is the checkout that has the run.
	dir string
}

func newUpgrade(t *testing.T, release string, flavour testenv.Flavour) *upgrade {
	t.Parallel()
	w := testenv.New(t)
	require.NoError(t, w.Install())
	require.NoError(t, os.Symlink(release, filepath.Join(w.Bin, "old")))
	// The release refuses the keys that have been added since.
	const config = `{"profiles": {"script": {"cmd_oneshot": ["agent"]}},
		"roles": {"planner": {"profile": "script"}, "coder": {"profile": "script"}, "reviewer": {"profile": "script"}}}`
	require.NoError(t, os.WriteFile(w.ConfigFile(), []byte(config), 0o666))
	return &upgrade{T: t, world: w, dir: w.Repo(t, flavour)}
}

func (u *upgrade) sh(script string) string {
	u.Helper()
	return u.world.Sh(u, u.dir, `await() { for _ in $(seq 3000); do [ -e "$1" ] && return; sleep 0.02; done; false; }; `+script)
}

// requireFinished checks that the run is done with each turn paid once, and that none
// of its files is left in the working tree.
func (u *upgrade) requireFinished(turns int) {
	u.Helper()
	assert.Equal(u, "done", u.sh("apnea status --short"))
	assert.Equal(u, fmt.Sprint(turns, turns), u.sh(`echo $(wc -l <"$TURNS/calls") $(sort -u "$TURNS/calls" | wc -l)`))
	assert.Equal(u, "2", u.sh("apnea log | grep -c ': committed '"))
	assert.Equal(u, "phase-1.txt phase-2.txt", u.sh(`echo $(apnea diff --all | sed -n 's,^+++ b/,,p')`))
	assert.Equal(u, ".apnea/.gitignore", u.sh("find .apnea -type f"))
	assert.Equal(u, "1", u.sh(`grep -l 'Keep it short' .apnea/runs/*/tasks/pr_description-* | wc -l`))
}

// releaseSteps take a run of two phases, the first with a rework, to its end.
func releaseSteps() (steps []string) {
	for kind := range strings.FieldsSeq("plan plan_review phase_package code code_review code code_review commit phase_package code code_review commit pr_description") {
		if kind == "commit" {
			steps = append(steps, "old commit")
		} else {
			steps = append(steps, "old dispatch --mode headless "+kind, "old wait")
		}
	}
	return steps
}

func TestTheReleasesRunsAreFinished(t *testing.T) {
	t.Parallel()
	release := testenv.BuildRelease(t)
	t.Run("stopped at each step", func(t *testing.T) {
		t.Parallel()
		for _, place := range []string{"git", "jj", "git worktree"} {
			for taken := range len(releaseSteps()) + 1 {
				t.Run(fmt.Sprint(place, " ", taken), func(t *testing.T) { finishAfterSteps(t, release, place, taken) })
			}
		}
	})
	t.Run("an agent at work", func(t *testing.T) { finishUnderAnAgent(newUpgrade(t, release, testenv.Git)) })
	t.Run("a driver at work", func(t *testing.T) { finishAfterADriver(newUpgrade(t, release, testenv.Git)) })
	t.Run("past runs", func(t *testing.T) { lookAtPastRuns(newUpgrade(t, release, testenv.Git)) })
}

func finishAfterSteps(t *testing.T, release, place string, taken int) {
	flavour, worktree := strings.CutSuffix(place, " worktree")
	u := newUpgrade(t, release, testenv.Flavour(flavour))
	u.sh(`echo "reject 'Not yet.'" >"$TURNS/code_review-p1-r1.sh"
		echo 'package "test -s phase-2.txt" "last: true"' >"$TURNS/phase_package-p2.sh"`)
	if worktree {
		u.dir = u.sh("old start --worktree Upgrade | sed -n 's/^worktree: //p'")
	} else {
		u.sh("echo mine >mine.txt; old start --allow-dirty Upgrade")
	}
	u.sh("old note 'Keep it short'\n" + strings.Join(releaseSteps()[:taken], "\n"))
	assert.Equal(t, u.sh("old status --short; old runs | cut -c1-8"), u.sh("apnea status --short; apnea runs | cut -c1-8"))
	u.sh("apnea run; apnea resume")
	u.requireFinished(11)
}

const holdTheCoder = `echo 'touch "$TURNS/coding"; until [ -e "$TURNS/go" ]; do sleep 0.02; done; default' >"$TURNS/code-p1.sh"` + "\n"

func finishUnderAnAgent(u *upgrade) {
	u.sh(holdTheCoder + "old start Upgrade; old note 'Keep it short'\n" + strings.Join(releaseSteps()[:7], "\n") + `
		await "$TURNS/coding"
		apnea resume
		test -L .apnea/state.json
		test -L .apnea/runs/*/artifacts/phase-01/round-1/phase-package.md
		! apnea dispatch code --redeliver || exit 1
		touch "$TURNS/go"
		apnea run`)
	u.requireFinished(9)
}

func finishAfterADriver(u *upgrade) {
	u.sh(holdTheCoder + `old run Upgrade >/dev/null 2>&1 &
		await "$TURNS/coding"
		apnea resume --json 2>&1 | grep -q '"code":"busy"'
		apnea note 'Keep it short'
		apnea stop
		touch "$TURNS/go"
		wait $! || test $? = 4
		apnea run`)
	u.requireFinished(9)
}

func lookAtPastRuns(u *upgrade) {
	u.sh("old run First; old start Second; old abandon --yes; PHASES=3 old run --worktree Third; old runs prune")
	const look = `runs | cut -c1-6; for run in first second third; do $apnea log --run $run --json; done; $apnea diff --run first`
	before := u.sh("apnea=old; $apnea " + look)
	assert.Equal(u, before, u.sh("apnea=apnea; $apnea "+look), "where they lie")
	u.sh("apnea start Fourth; apnea abandon --yes; git clean -xfdq")
	assert.Equal(u, strings.Replace(before, "OK: 3 ", "OK: 4 \nfourth", 1), u.sh("apnea=apnea; $apnea "+look), "moved in")
	assert.Contains(u, u.sh("apnea diff --run third"), "+phase 3")
}
