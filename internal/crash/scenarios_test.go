package crash_test

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/testenv"
)

// scenario is a command to break, and what must hold once it has been mended.
type scenario struct {
	name    string
	prepare func(r *rig)
	args    []string
	// event, if set, is what the command must put in the journal exactly once. It
	// is run again unless that is there.
	event state.EventType
	// mend does whatever else must come before `apnea run`.
	mend func(r *rig)
	// phases is how many commits the run ends with; the default is one.
	phases int
	// check replaces the usual checks of a finished run.
	check func(r *rig)
	// gitOnly marks commands that do nothing with the repository.
	gitOnly bool
	// everyWrite marks those that meet a full disk at each write on git.
	everyWrite bool
	// killsOnly marks those with a mock forge, whose own writes a full disk would hit.
	killsOnly bool
	// stride thins out the kills of a long command.
	stride int
}

func at(step state.Step) func(*rig) {
	return func(r *rig) { r.start(); r.reach(step) }
}

// answered leaves a turn's artifact waiting to be accepted.
func answered(step state.Step) func(*rig) {
	return func(r *rig) { at(step)(r); r.ok("dispatch", string(step.Kind())); r.settled() }
}

func words(line string) []string { return strings.Fields(line) }

// startAgain repeats a start that left no run.
func startAgain(flags ...string) func(*rig) {
	return func(r *rig) {
		if run := r.run(); run == nil || run.Slug != slug {
			r.start(flags...)
		}
	}
}

func scenarios() []scenario { return slices.Concat(workflow(), recoveries(), steering(), afterDone()) }

func workflow() []scenario {
	return []scenario{
		{name: "start", everyWrite: true, prepare: func(*rig) {}, args: words("start " + slug), mend: startAgain()},
		{name: "start after a run", args: words("start " + slug), mend: startAgain(), prepare: func(r *rig) {
			r.play("code", "work=:")
			r.play("phase_package", "checks=true")
			r.ok("run", "earlier")
			r.sh("rm -r ~/plays ~/turns")
		}},
		{name: "dispatch code", prepare: at(state.Coding), args: words("dispatch code")},
		{name: "dispatch review", everyWrite: true, prepare: at(state.CodeReview), args: words("dispatch code_review")},
		{name: "wait for plan", prepare: answered(state.Planning), args: words("wait"), gitOnly: true},
		{name: "wait for review", everyWrite: true, prepare: answered(state.CodeReview), args: words("wait")},
		{name: "commit", everyWrite: true, prepare: at(state.Committing), args: words("commit")},
		{name: "commit with hooks and held files", args: words("commit"), prepare: func(r *rig) {
			r.sh("echo mine > mine")
			r.either("git add mine; git config core.hooksPath ~/hooks", "jj describe -m mine")
			r.script(r.home("hooks/pre-commit"), "true")
			r.checks("echo made > coverage.out")
			r.approved("--allow-dirty")
		}, check: func(r *rig) {
			r.finished(1, "mine", "coverage.out")
			require.Equal(r, "mine", r.either("git diff --cached --name-only", "jj log --no-graph -r @ -T description"))
		}},
		{name: "run", args: words("run " + slug), mend: startAgain(), phases: 2, prepare: func(r *rig) {
			r.phases(2)
			r.play("code_review-1-1", `front="verdict: CHANGES_REQUIRED"`)
		}},
		{name: "run with shortcuts", args: words("run " + slug), mend: startAgain(), gitOnly: true, prepare: func(r *rig) {
			r.play("plan", "body='## Phase 1: one\n```sh verify\ntest -f phase1.txt\n```'")
			r.play("code_review", "body='## Pull request\nThe title'")
		}, check: func(r *rig) {
			r.finished(1)
			require.Equal(r, []string{"plan-1-1", "code-1-1", "code_review-1-1"}, r.finishedTurns())
			require.Contains(r, r.ok("show", "pr").raw, "# The title")
		}},
		{name: "abandon", everyWrite: true, prepare: at(state.CodeReview), args: words("abandon --yes"), mend: func(r *rig) {
			if r.run() != nil {
				r.ok("abandon", "--yes")
			}
		}, check: func(r *rig) {
			require.Nil(r, r.run())
			require.Equal(r, "round 1\n", r.read("phase1.txt"))
			// A kill may come before the backup's link, which the next command makes.
			r.start("--adopt-dirty")
			kept, _ := filepath.Glob(r.abs(store.StateFile + ".abandoned.*"))
			kept = slices.DeleteFunc(kept, func(name string) bool { return strings.HasSuffix(name, ".audit.json") })
			require.Len(r, kept, 1)
			require.Contains(r, r.read(kept[0]), `"code_review"`)
			require.FileExists(r, kept[0]+".audit.json")
		}},
		{name: "start --worktree", prepare: func(r *rig) { r.sh("echo mine > mine") }, args: words("start --worktree " + slug), mend: enterWorktree},
	}
}

// enterWorktree repeats the start if it left no run, and moves the rig there.
func enterWorktree(r *rig) {
	if !r.try("--run", slug, "resume").OK {
		r.start("--worktree")
	}
	states := strings.Fields(r.sh("find " + r.world.Root + " -path '*/apnea/checkouts/*' -name state.json -not -path '*/saved/*'"))
	require.Len(r, states, 1)
	require.Equal(r, []string{"mine"}, r.uncommitted())
	r.root = r.read(filepath.Join(filepath.Dir(states[0]), ".root"))
}

func recoveries() []scenario {
	const resume = "resume --i-am-human"
	confirm := func(r *rig) { r.ok(words(resume)...) }
	var version1 string
	return []scenario{
		{name: "recover a pending commit", prepare: func(r *rig) { r.approved(); r.pending() }, args: words("resume")},
		{name: "recover a made commit", prepare: func(r *rig) { r.approved(); r.unrecorded() }, args: words("resume")},
		{name: "recover an old record", prepare: (*rig).oldPending, args: words(resume), mend: confirm},
		{name: "migrate", everyWrite: true, args: words(resume), mend: confirm, prepare: func(r *rig) {
			r.oldRun(1, func() string { return "" })
			version1 = r.read(store.StateFile)
		}, check: func(r *rig) {
			r.finished(1)
			require.Equal(r, version1, r.read(store.StateFile+".v1"))
		}},
	}
}

func steering() []scenario {
	capped := func(r *rig) {
		r.start()
		r.write(store.ConfigFile, `{"review_round_cap": 1}`)
		r.play("code_review-1-1", `front="verdict: CHANGES_REQUIRED"`)
		r.refused(state.GateRoundCap, "run")
	}
	return []scenario{
		{name: "note", prepare: at(state.Coding), args: words("note remember"), gitOnly: true, mend: func(r *rig) {
			if !strings.Contains(r.ok("note", "--list").raw, "remember") {
				r.ok("note", "remember")
			}
		}, check: func(r *rig) {
			r.finished(1)
			// A kill in the recovery may leave a task that never went out.
			require.Equal(r, "1", r.sh("grep -hc remember .apnea/runs/*/tasks/code-* | sort -u"))
		}},
		{name: "amend goal", prepare: at(state.Coding), args: words("amend goal other"), event: state.EventAmended, gitOnly: true},
		{name: "amend plan", prepare: at(state.CodeReview), args: words("amend plan --note split"), event: state.EventAmended, gitOnly: true},
		{name: "amend package", args: words("amend package --file ../package.md --i-am-human"), event: state.EventAmended, prepare: func(r *rig) {
			at(state.CodeReview)(r)
			r.write("../package.md", "---\nstatus: done\nlast: true\n---\nMine.\n\n```sh verify\ntrue\n```\n")
		}},
		{name: "approve", prepare: capped, args: words("approve --i-am-human"), event: state.EventApproved},
		{name: "reject", prepare: at(state.Committing), args: words("reject --reason no --i-am-human"), event: state.EventRejected},
		{name: "reset-rounds", prepare: capped, args: words("reset-rounds phase-01/code_review --i-am-human"), event: state.EventGranted, gitOnly: true},
		{name: "finish", args: words("finish"), event: state.EventFinishing, prepare: func(r *rig) { r.phases(2); r.approved(); r.ok("commit") }},
		{name: "stop", prepare: answered(state.Coding), args: words("stop --now"), gitOnly: true},
	}
}

func (s scenario) runsOn(flavour testenv.Flavour) bool { return !s.gitOnly || flavour == testenv.Git }
