package crash_test

import (
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/testenv/fakeforge"
)

// afterDone has the scenarios of a run that was finished, and of the queue.
func afterDone() []scenario {
	const undo = "undo --i-am-human"
	return []scenario{
		{name: "start --from", args: words("start --from main " + slug), mend: startAgain("--from", "main"), prepare: func(r *rig) {
			r.either("git switch -qc other", "true")
			r.sh("echo other > other; " + r.commitAll())
		}},
		{name: "revise", stride: 3, args: words("revise more"), event: state.EventRevised, phases: 2, prepare: func(r *rig) {
			r.ok("run", slug)
			r.phases(2)
		}},
		{name: "revise a pruned run", stride: 3, args: words("revise more --run " + slug), phases: 2, prepare: func(r *rig) {
			r.ok("run", "--worktree", slug)
			r.ok("runs", "prune")
			r.phases(2)
		}, mend: func(r *rig) {
			if !strings.Contains(r.ok("status", "--run", slug).raw, `"phase_index":2`) {
				r.ok("revise", "more", "--run", slug)
			}
			r.enterOnlyWorktree()
		}},
		{name: "undo", args: words(undo), event: state.EventUndone, prepare: (*rig).finishForUndo, check: func(r *rig) {
			r.rebuilt("feat: apnea phase 1 (goal)")
		}},
		{name: "undo a pushed phase", killsOnly: true, args: words(undo), event: state.EventUndone, prepare: func(r *rig) {
			r.withForge()
			r.finishForUndo()
			r.ok("pr")
		}, check: func(r *rig) {
			const subject = "feat: apnea phase 1 (goal)"
			r.rebuilt(subject, `Revert "`+subject+`"`, subject)
		}},
		{name: "pr", killsOnly: true, args: words("pr"), prepare: func(r *rig) { r.withForge(); r.ok("run", slug) }, check: func(r *rig) {
			r.ok("pr")
			require.Regexp(r, `^#1 open [^\n]*team/app:`+branch+` into main[^\n]*\nbody: "Turn pr_description-1-1."$`, r.sh("forge show"))
		}},
		{name: "pr with answers", killsOnly: true, args: words("pr"), prepare: func(r *rig) {
			r.published()
			r.sh("forge thread owner One; forge comment owner Two; forge edit Turn Mine")
			r.phases(2)
			r.ok("revise")
		}, check: func(r *rig) {
			r.ok("pr")
			shown := r.sh("forge show")
			require.Equal(r, 2, strings.Count(shown, " by me: "), shown)
			require.Contains(r, shown, `body: "Mine pr_description-1-1.\n\nTurn pr_description-2-1."`)
			require.Equal(r, r.log()[2].Hash.String(), r.sh("git -C $FORGE/team/app.git rev-parse "+branch))
		}},
		{name: "revise a conflict", killsOnly: true, stride: 2, args: words("revise"), event: state.EventRevised, prepare: func(r *rig) {
			r.published()
			r.sh("git clone -q $FORGE/team/app.git ~/other; cd ~/other; echo theirs > phase1.txt; echo new > new; git add .; git commit -qm theirs; git push -q")
			r.play("code-2", `work="echo both > phase1.txt"`)
		}, check: func(r *rig) {
			r.settled()
			r.finishedTurns()
			log := r.log()
			require.Len(r, log, 3)
			require.Len(r, log[2].ParentHashes, 2)
			require.Equal(r, files{"README.md": "hello\n", "phase1.txt": "both\n", "new": "new\n"}, r.files(log[2]))
			require.Equal(r, log[2].Hash.String(), r.run().Phases[1].ID)
			require.Empty(r, r.uncommitted())
		}},
		{name: "queue add", gitOnly: true, prepare: func(*rig) {}, args: words("queue add " + slug), mend: func(r *rig) {
			if !strings.Contains(r.ok("queue", "list").raw, `"number":1`) {
				r.ok("queue", "add", slug)
			}
			r.ok("queue", "run")
			r.enterOnlyWorktree()
		}},
		{name: "queue run", killsOnly: true, stride: 3, args: words("queue run --pr"), prepare: func(r *rig) {
			r.withForge()
			r.play("code", `work='echo $APNEA_RUN_ID >> phase1.txt'`)
			r.ok("queue", "add", "first")
			r.ok("queue", "add", "--after", "first", slug)
		}, check: func(r *rig) {
			require.Contains(r, r.ok("queue", "run", "--pr").raw, "2 goals: 2 done")
			r.settled()
			require.Len(r, r.log(), 3)
			require.Equal(r, "12", r.sh("grep -c ^end ~/turns"), "no finished turn was repeated")
			require.Contains(r, r.ok("runs").raw, `"2 runs"`)
			require.Equal(r, "2", r.sh("forge show | grep -c '^#'"))
		}},
	}
}

func (r *rig) finishForUndo() {
	r.ok("run", slug)
	r.sh("rm ~/turns")
}

// rebuilt checks a run whose one phase was taken back, kept, and built again.
func (r *rig) rebuilt(subjects ...string) {
	r.settled()
	r.sound()
	r.finishedTurns()
	var got []string
	log := r.log()
	for _, commit := range log[1:] {
		got = append(got, state.Subject(commit.Message))
	}
	require.Equal(r, subjects, got)
	require.Equal(r, "round 2\n", r.files(log[len(log)-1])["phase1.txt"])
	kept := r.run().Lineage.Undone.Ref
	require.Equal(r, "round 1", r.either("git show "+kept+":phase1.txt", "jj file show -r "+kept+" phase1.txt"))
	require.Empty(r, r.uncommitted())
}

// withForge makes a mock of GitHub the origin. It lies in the home folder, which
// each strike gets a fresh copy of.
func (r *rig) withForge() {
	mock, stop, err := fakeforge.Install(r.home("forge"), r.world.Bin, "gh", forgeProgram, r.world.Env)
	require.NoError(r, err)
	r.Cleanup(stop)
	r.world.Env = mock.Env
	if r.flavour == testenv.JJ {
		r.sh("jj git export")
	}
	r.sh("export GIT_DIR=" + r.store() + "; git remote add origin $FORGE_URL/team/app.git; git push -q origin main")
}

func (r *rig) published() {
	r.withForge()
	r.ok("run", slug)
	r.ok("pr")
}

// enterOnlyWorktree moves the rig to the one worktree that apnea has made.
func (r *rig) enterOnlyWorktree() {
	worktrees, _ := filepath.Glob(r.home(".local/share/apnea/worktrees/*/[a-z]*"))
	require.Len(r, worktrees, 1)
	r.root = worktrees[0]
}
