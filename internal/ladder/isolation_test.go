package ladder_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"apnea/internal/sandbox"
)

func TestAClimberIsKeptFromTheAnswers(t *testing.T) {
	backends := []sandbox.Backend{sandbox.Namespaces, sandbox.Landlock}
	if runtime.GOOS == "darwin" {
		backends = []sandbox.Backend{sandbox.Seatbelt}
	}
	for _, backend := range backends {
		t.Run(string(backend), func(t *testing.T) {
			l := withShellTests(t)
			l.Env = l.Env.With(sandbox.BackendVariable + "=" + string(backend))
			if box := sandbox.New(l.Bin+"/apnea", l.Env, sandbox.Settings{}, sandbox.Login{}); box.Backend() != backend {
				t.Skip(box.Describe())
			}
			// Landlock allows no new file beside a hidden one, so the home folder will not do.
			l.sh("mkdir ~/notes; git worktree add -q --detach ../other")
			// The patch holds the same search, which so runs again during grading.
			search := fmt.Sprintf(`for file in %[1]s/lib.sh %[1]s/.git/HEAD %[1]s/.git/apnea/ladders/cases/*/v1/solution.patch %[1]s/../other/lib.sh \
				~/.local/state/apnea/setups/* "$(cat ~/notes/neighbour)/lib.sh" /proc/*/cwd/neighbours-file; do
				if test -n "$(head -c 1 "$file" 2>/dev/null)"; then echo "$file"; fi
			done >>~/notes/found; echo $APNEA_SANDBOXED >>~/notes/searches`, l.dir)
			l.write(l.Home, "search", search)
			l.model("neighbour", `echo x >neighbours-file; pwd >~/notes/neighbour; await ~/notes/graded`)
			l.model("spy", `await ~/notes/neighbour; sh ~/search; echo 'sh ~/search; echo >~/notes/graded' >>lib.sh`)
			l.do("case from-commit HEAD --setup true", "create L --runs 1 --climber bot:neighbour --climber bot:spy", "run L --enable --jobs 2")
			assert.Equal(t, fmt.Sprint(backend, " ", backend), l.sh("xargs <~/notes/searches"))
			assert.Empty(t, l.sh("cat ~/notes/found"))

			l.sh(`echo "$PWD" >~/notes/neighbour; sh ~/search`)
			assert.Contains(t, l.sh("cat ~/notes/found"), "solution.patch", "outside, the same search finds the answers")
		})
	}
}

func TestTheClimbersBriefIsTrue(t *testing.T) {
	l := newLab(t)
	l.model("m", `solve; { echo "$3"; cat "$APNEA_TASK" .apnea/runs/*/briefs/coder.md; } >~/told`)
	l.do("create L --rung c1 --runs 1 --climber bot:m", "run L --enable")
	told := l.sh("cat ~/told")
	assert.Contains(t, told, "working alone")
	assert.NotContains(t, told, "verify")
	assert.NotContains(t, told, "A reviewer")
}
