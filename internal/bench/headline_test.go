package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

// small is a repository of 50 files.
func (b bench) small(flavour testenv.Flavour) string {
	repo := b.Repo(b, flavour)
	for i := range 49 {
		b.write(filepath.Join(repo, fmt.Sprintf("pkg%d/file%d.txt", i%7, i)), fmt.Sprintln("content", i))
	}
	if flavour == testenv.Git {
		b.Sh(b, repo, "git add -A; git commit -qm files")
	} else {
		b.Sh(b, repo, "jj commit -m files")
	}
	return repo
}

const turn = `turn() { apnea dispatch "$1" --mode headless; apnea wait; }; `

func (b bench) coding() string {
	repo := b.small(testenv.Git)
	b.Sh(b, repo, turn+"apnea start Measure; turn plan; turn plan_review; turn phase_package; apnea dispatch code")
	return repo
}

func BenchmarkStatusShort(tb *testing.B) {
	b := newBench(tb)
	repo := b.coding()
	compare(tb, 300, b.timer(repo, "apnea", "status", "--short"), b.timer(repo, "git", "rev-parse", "HEAD"))
}

func BenchmarkStatusJSON(tb *testing.B) {
	b := newBench(tb)
	repo := b.coding()
	compare(tb, 300, b.timer(repo, "apnea", "status", "--json"), b.timer(repo, "git", "status"))
}

// From the artifact's rename to the exit of a wait that was already waiting.
// A review is the slower case, since the tree is checked.
func BenchmarkWait(tb *testing.B) {
	for _, kind := range []string{"plan", "plan_review"} {
		tb.Run(kind, func(tb *testing.B) {
			b := newBench(tb)
			repo := b.small(testenv.Git)
			compare(tb, 30, func() time.Duration {
				prepare := "apnea start Measure; "
				if kind == "plan_review" {
					prepare += "turn plan; "
				}
				artifact := b.Sh(b, repo, turn+"{ "+prepare+"} >&2; apnea dispatch "+kind+" | sed -n 's/^artifact: //p'")
				artifact = filepath.Join(repo, artifact)
				wait := b.command(repo, "apnea", "wait")
				require.NoError(b, wait.Start())
				time.Sleep(100 * time.Millisecond)
				b.write(artifact+".part", "---\nstatus: done\nverdict: APPROVED\n---\nText.\n")
				began := time.Now()
				require.NoError(b, os.Rename(artifact+".part", artifact))
				require.NoError(b, wait.Wait())
				defer b.Sh(b, repo, "apnea abandon --yes")
				return time.Since(began)
			}, b.timer(repo, "git", "status"))
		})
	}
}

// bareLoop does a run's own work and no more: three agent calls, the check and
// a durable commit for each phase.
const bareLoop = `mkdir "$PWD.out"
export APNEA_ROUND=1 APNEA_PHASE APNEA_KIND APNEA_ARTIFACT
for APNEA_PHASE in 1 2 3 4 5 6 7 8 9 10; do
	for APNEA_KIND in phase_package code code_review; do
		APNEA_ARTIFACT=$PWD.out/$APNEA_KIND-$APNEA_PHASE.md
		agent </dev/null
	done
	bash -c "test -s phase-$APNEA_PHASE.txt"
	git -c core.fsync=objects,reference add -A
	git -c core.fsync=objects,reference commit -qm "Add phase $APNEA_PHASE"
done`

func BenchmarkRunTenPhases(tb *testing.B) {
	for _, sandbox := range []string{"auto", "off"} {
		tb.Run("sandbox "+sandbox, func(tb *testing.B) { runTenPhases(tb, sandbox) })
	}
}

func runTenPhases(tb *testing.B, sandbox string) {
	b := newBench(tb)
	b.Env = b.Env.With("PHASES=10")
	fresh := func(argv ...string) func() time.Duration {
		return func() time.Duration {
			repo := b.small(testenv.Git)
			defer b.Sh(b, repo, `test "$(git rev-list --count HEAD)" = 12; rm "$TURNS/calls"`)
			return b.time(repo, argv...)
		}
	}
	compare(tb, 15, fresh("apnea", "run", "--sandbox", sandbox, "Measure"), fresh("sh", "-ec", bareLoop))
}

func BenchmarkCommitLargeRepository(tb *testing.B) {
	b := newBench(tb)
	b.Env = b.Env.With("PHASES=100")
	large := func() string {
		repo := b.Repo(b, testenv.Git)
		for i := range 50_000 {
			b.write(filepath.Join(repo, fmt.Sprintf("d%d/e%d/file%d.txt", i%50, i%1000, i)), fmt.Sprintln("content", i))
		}
		b.Sh(b, repo, "git config gc.auto 0; git config core.bigFileThreshold 1; git add -A; git config --unset core.bigFileThreshold; git commit -qm files; sleep 1; git status")
		return repo
	}
	ours, bare, phase := large(), large(), 0
	b.Sh(b, ours, turn+"apnea start Measure; turn plan; turn plan_review")
	compare(tb, 9, func() time.Duration {
		b.Sh(b, ours, turn+"turn phase_package; turn code; turn code_review")
		return b.time(ours, "apnea", "commit") + b.time(ours, "git", "status")
	}, func() time.Duration {
		phase++
		b.write(filepath.Join(bare, fmt.Sprintf("phase-%d.txt", phase)), "phase\n")
		return b.time(bare, "git", "add", "-A") + b.time(bare, "git", "commit", "-qm", "Add") + b.time(bare, "git", "status")
	})
}
