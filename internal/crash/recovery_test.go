package crash_test

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

// killCommit kills `commit` around the call that puts the commit in the history.
func (r *rig) killCommit(when string) state.Intent {
	r.Helper()
	require.Equal(r, killed, r.wrapped(when, r.pick("update-ref", "split"), "commit").status)
	require.NotNil(r, r.run().Commit)
	return *r.run().Commit
}

// pending leaves a commit recorded, and not made.
func (r *rig) pending() state.Intent { r.Helper(); return r.killCommit("before") }

// unrecorded leaves a commit made, and still pending.
func (r *rig) unrecorded() { r.Helper(); r.killCommit("after") }

func TestRecoverByAnyOfThreeCommands(t *testing.T) {
	for _, verb := range []string{"commit", "resume", "run"} {
		t.Run(verb, func(t *testing.T) {
			on(t, func(r *rig) {
				r.checks("echo ran >> ~/verifies")
				r.approved()
				intent := r.pending()
				r.refused(state.GateCommit, "commit", "-m", "another")
				r.ok(verb)
				require.Equal(r, intent.Message+"\n", r.only().Message)
				require.Equal(r, "ran\n", r.read(r.home("verifies")))
				require.Empty(r, r.uncommitted())
			}, testenv.Git, testenv.Colocated)
		})
	}
}

func TestRecoverAfterFurtherCommits(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.unrecorded()
		r.sh("echo later > later; " + r.commitAll() + r.pick("", "; jj bookmark set "+branch+" -r @-"))
		r.ok("run")
		r.holds(r.only())
		require.Len(r, r.log(), 3)
		require.Equal(r, r.only().Hash.String(), r.run().Phases[0].ID)
	})
}

func TestRecoverAfterARebase(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.unrecorded()
		r.either("git reset -q; git switch -q main; echo up > up; git add up; git commit -qm up; git rebase -q main "+branch,
			"jj new -A main -m up; echo up > up; jj new 'description(substring:Apnea-Transaction)'")
		r.ok("run")
		r.holds(r.only(), "up")
	})
}

func TestRecoverWhenTheCommitWasNeverMade(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.pending()
		r.either("echo other > other; git add other; git commit -qm other", "echo other > other; jj commit -m other other")
		r.try("resume")
		require.Nil(r, r.run().Commit)
		require.Equal(r, state.CodeReview, r.run().Step)
		r.ok("run")
		r.holds(r.only(), "other")
		require.Contains(r, r.read(r.home("turns")), "code_review-1-2")
	})
}

func TestRecoverNeverCommitsALaterEdit(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.pending()
		r.sh("echo unreviewed >> phase1.txt")
		r.try("resume")
		// git has the recorded tree to commit; jj's @ has become another.
		if r.flavour == testenv.Git {
			require.Equal(r, "round 1\n", r.files(r.only())["phase1.txt"])
		} else {
			require.Empty(r, r.made())
			require.Equal(r, state.CodeReview, r.run().Step)
		}
		require.Equal(r, "round 1\nunreviewed\n", r.read("phase1.txt"))
	})
}

func TestRecoverKeepsWhatWasStagedSince(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code", "echo a > other")
		r.approved()
		r.unrecorded()
		r.sh("echo later >> phase1.txt; git add phase1.txt")
		r.ok("resume")
		require.Equal(r, "M  phase1.txt", r.sh("git status --porcelain"))
	}, testenv.Git)
}

func TestRecoverOnAnotherBranch(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.pending()
		r.either("git switch -q main", "jj new main")
		r.sh(r.refused(vcs.WrongBranch, "resume").Next)
		r.ok("resume")
		r.holds(r.only())
	})
}

const (
	oldID      = "0d9f3b52-7c41-4e68-a2b0-5f1e8c6d4a73"
	oldMessage = "feat: old\n\n" + state.Trailer + ": " + oldID
	oldPackage = ".apnea/artifacts/phase-01/round-1/phase-package.md"
)

// oldRun leaves an approved phase as the TypeScript apnea does: a flat layout,
// no side files, and no .apnea/.gitignore. extra holds further keys of the state.
func (r *rig) oldRun(version int, extra func() string) {
	r.either("git switch -qc "+branch, "true")
	r.write("phase1.txt", "round 1\n")
	r.write(".apnea/artifacts/plan.md", "---\nstatus: done\n---\n## Phase 1\n")
	r.write(oldPackage, "---\nstatus: done\nlast: true\n---\n## Verify commands\n```sh\ntest -f phase1.txt\n```\n")
	r.write(".apnea/artifacts/phase-01/round-1/code-review.md", "---\nstatus: done\nverdict: APPROVED\n---\n")
	r.write(store.StateFile, fmt.Sprintf(`{"version": %d, "slug": %q, "step": "committing", "phase_index": 1, "phase_count_hint": 1,
		"rounds": {"phase-01/code_review": 1}, "vcs": %q, "allow_dirty": false, "goal": "goal", "last_error": null,
		"current_phase_package": %q%s}`, version, slug, r.pick("git", "jj"), oldPackage, extra()))
}

// oldPending adds that tool's record. On jj it describes @ before it saves one.
func (r *rig) oldPending() {
	r.oldRun(2, func() string {
		intent := state.Intent{ID: oldID, Phase: 1, Message: oldMessage, Last: true, VerifyLog: ".apnea/artifacts/phase-01/round-1/verify.log"}
		if r.flavour == testenv.Git {
			intent.Anchor = state.Anchor{
				Backend: state.Git, Branch: "refs/heads/" + branch, Parent: r.sh("git rev-parse HEAD"),
				Tree: r.sh("export GIT_INDEX_FILE=~/index; git read-tree HEAD; git add phase1.txt; git write-tree"),
			}
		} else {
			r.sh("jj describe -m '" + oldMessage + "'; jj diff --git --color=never -r @ -- '~root-prefix-glob-i:.apnea' > ~/diff")
			intent.Anchor = state.Anchor{
				Backend: state.JJ, Change: r.sh("jj log --no-graph -r @ -T change_id"), Fingerprint: store.Hash([]byte(r.read(r.home("diff")))),
			}
		}
		record, err := json.Marshal(intent)
		require.NoError(r, err)
		return `, "pending_commit": ` + string(record)
	})
}

func TestRecoverTheTypeScriptToolsRecord(t *testing.T) {
	for _, made := range []bool{false, true} {
		t.Run(fmt.Sprint("made=", made), func(t *testing.T) {
			on(t, func(r *rig) {
				r.oldPending()
				if made {
					r.either("git update-ref HEAD $(GIT_INDEX_FILE=~/index git write-tree | xargs git commit-tree -p HEAD -m '"+oldMessage+"')",
						"jj commit -m '"+oldMessage+"' phase1.txt")
				}
				r.either("true", "jj status")
				if r.flavour != testenv.Git {
					// jj has tracked the state by itself, so a person must vouch for it.
					require.Equal(r, "apnea resume --i-am-human", r.try("run").Next)
					r.ok("resume", "--i-am-human")
				}
				r.ok("run")
				r.holds(r.only())
				require.Equal(r, oldMessage+"\n", r.only().Message)
				require.Empty(r, r.uncommitted())
				require.Empty(r, r.either("true", "jj log --no-graph -r @ -T description"))
			})
		})
	}
}

func TestRecoverWhenGitDroppedTheTree(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		tree := r.pending().Tree
		require.NoError(r, os.Remove(r.abs(".git/objects/"+tree[:2]+"/"+tree[2:])))
		r.ok("run")
		r.holds(r.only())
	}, testenv.Git)
}

func TestPinnedTreeOutlivesGarbageCollection(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.sh("git gc -q --prune=now; echo late > late")
		r.refused(treeChanged, "commit")
		r.ok("run")
		r.holds(r.only(), "late")
	}, testenv.Git)
}

// A full disk can stop jj between its log of operations and its record of the
// working copy.
func TestRecoverFromHalfASnapshot(t *testing.T) {
	on(t, func(r *rig) {
		at(state.CodeReview)(r)
		r.sh("cp -R .jj/working_copy ~/record")
		require.Equal(r, killed, r.wrapped("after", "log", "dispatch", "code_review").status)
		r.settled()
		r.sh("cp ~/record/* .jj/working_copy; ! jj status")
		r.ok("run")
		r.finished(1)
	}, jjFlavours()...)
}
