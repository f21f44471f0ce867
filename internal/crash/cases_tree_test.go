package crash_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
)

const treeChanged fault.Code = "tree_changed"

// reopened requires the commit to be refused for these paths, and the phase to
// be back at its review.
func (r *rig) reopened(paths ...string) {
	r.Helper()
	require.Equal(r, paths, r.refused(treeChanged, "commit").Data.Paths)
	require.Empty(r, r.made())
	run := r.run()
	require.Equal(r, state.CodeReview, run.Step)
	require.Equal(r, 2, run.Round(state.KindCodeReview))
}

// reviewTask returns the last review's task, and every saved diff.
func (r *rig) reviewTask() (task, diffs string) {
	return r.sh("cat $(ls .apnea/runs/*/tasks/code_review-* | tail -1)"),
		r.sh(`find -L .apnea -name '*.diff' -exec cat {} + ; find -L .apnea -name '*.patch' -exec cat {} +`)
}

func TestCaseEditAfterApproval(t *testing.T) {
	on(t, func(r *rig) {
		r.approved()
		r.sh("echo late > late; echo late >> phase1.txt")
		r.reopened("late", "phase1.txt")
		r.turns(state.KindCodeReview)
		r.ok("commit")
		r.holds(r.only(), "late")
		require.Empty(r, r.uncommitted())
	})
}

func TestCaseVerifyChangesReviewedFile(t *testing.T) {
	on(t, func(r *rig) {
		r.checks("echo formatted > phase1.txt")
		r.approved()
		r.reopened("phase1.txt")
		r.ok("run")
		require.Equal(r, "formatted\n", r.files(r.only())["phase1.txt"])
	})
}

func TestCaseHookChangesReviewedFile(t *testing.T) {
	for name, hook := range map[string]string{
		"working copy": "echo formatted > phase1.txt",
		"index only":   "git update-index --chmod=+x phase1.txt",
	} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.script(".git/hooks/pre-commit", hook)
				r.approved()
				r.reopened("phase1.txt")
			}, testenv.Git)
		})
	}
}

func TestCaseHooksRefuse(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("git config core.hooksPath ~/hooks")
		r.script(r.home("hooks/pre-commit"), `git diff --cached --name-only > ~/staged; grep -q 2 phase1.txt || { echo lint says no; exit 1; }`)
		r.script(r.home("hooks/commit-msg"), `grep -q ^fix: "$1" && printf '\nChecked: yes\n' >> "$1"`)
		r.approved()
		failed := r.try("commit")
		require.Equal(r, "apnea dispatch code", failed.Next, failed.raw)
		require.Contains(r, r.read(failed.Data.VerifyLog), "lint says no")
		require.Equal(r, "phase1.txt\n", r.read(r.home("staged")))
		r.turns(state.KindCode, state.KindCodeReview)

		require.Contains(r, r.refused("message_rejected", "commit").raw, "commit -m")
		require.Empty(r, r.run().Rework)
		r.ok("commit", "-m", "fix: it")
		require.True(r, strings.HasPrefix(r.only().Message, "fix: it\n\nChecked: yes\n"+state.Trailer), r.only().Message)
	}, testenv.Git)
}

func TestCaseFailedVerify(t *testing.T) {
	on(t, func(r *rig) {
		r.checks("test -e ~/mended")
		r.approved()
		require.Equal(r, "apnea dispatch code", r.try("commit").Next)
		require.Equal(r, state.KindCode, r.run().Rework)
		require.Empty(r, r.made())
		r.sh("touch ~/mended")
		r.ok("commit")
		r.holds(r.only())
	})
}

func TestCaseByproductStaysOut(t *testing.T) {
	for name, coder := range map[string]string{"made after the turn": ":", "made in the turn": `work="$work; apnea verify"`} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.phases(2)
				r.checks("echo $RANDOM$$ > coverage.out")
				r.play("code", coder)
				require.Contains(r, r.ok("run", slug).raw, "coverage.out")
				made := r.made()
				require.Len(r, made, 2)
				r.holds(made[0])
				r.holds(made[1], "phase2.txt")
				require.Equal(r, []string{"coverage.out"}, r.uncommitted())
				task, diffs := r.reviewTask()
				require.Contains(r, task, "coverage.out")
				require.Contains(r, diffs, "phase2.txt")
				require.NotContains(r, diffs, "coverage.out")
			})
		})
	}
}

func TestCaseByproductJoins(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		r.checks("for f in listed edited flagged; do test -e $f || echo made > $f; done")
		r.play("code-1", `front="include: listed"`)
		r.play("code-2", "echo more >> edited")
		r.refused(state.Paused, "run", slug, "--pause-at", "commit")
		r.ok("commit")
		r.reach(state.Committing)
		r.ok("commit", "--include", "flagged")
		made := r.made()
		r.holds(made[0], "listed")
		r.holds(made[1], "listed", "edited", "flagged", "phase2.txt")
	})
}

// A verify that the agent runs itself, with no launcher to ask, writes nothing of git's or jj's.
func TestCaseVerifyInASandbox(t *testing.T) {
	on(t, func(r *rig) {
		const listing = "find .git .jj -name apnea -prune -o -type f -exec ls -li --full-time {} + 2>/dev/null"
		r.play("code", `work="$work; `+listing+` > ~/before; APNEA_VERIFY_DESK= apnea verify && `+listing+` > ~/after"`)
		r.start()
		r.reach(state.CodeReview)
		require.NotEmpty(r, r.read(r.home("before")))
		require.Equal(r, r.read(r.home("before")), r.read(r.home("after")))
	})
}

func TestCaseReviewerTouchesTheTree(t *testing.T) {
	for _, name := range []string{"edits", "commits", "changes a mode"} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.play("code_review", map[string]string{
					"edits": "echo x >> phase1.txt", "commits": r.commitAll(), "changes a mode": "chmod +x phase1.txt",
				}[name])
				r.start()
				r.reach(state.CodeReview)
				r.ok("dispatch", "code_review")
				refusal := r.refused(state.GateReviewerClean, "wait")
				require.Equal(r, []string{"phase1.txt"}, refusal.Data.Paths)
				r.refused(state.GateCommit, "commit")
				r.play("code_review", ":")
				r.sh(refusal.Next)
				r.ok("wait")
				require.Equal(r, state.Committing, r.run().Step)
			})
		})
	}
}

func TestCaseReviewerOnlyStages(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code_review", r.pick("git add -A", "jj status"))
		r.ok("run", slug)
		r.holds(r.only())
	})
}

func TestCaseAllowDirty(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo staged >> README.md; echo mine > mine")
		r.either("git add README.md; echo unstaged >> README.md", "jj describe -m 'my own work'")
		r.refused(state.GateCleanTree, "start", slug)
		r.ok("run", slug, "--allow-dirty")
		require.Equal(r, files{"README.md": "hello\n", "phase1.txt": "round 1\n"}, r.files(r.only()))
		require.Equal(r, []string{"README.md", "mine"}, r.uncommitted())
		require.Equal(r, r.pick("hello\nstaged", "my own work"), r.either("git show :README.md", "jj log --no-graph -r @ -T description"))
	})
}

func TestCaseDirtyOverlap(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo mine > in; echo mine > out")
		r.play("code", "echo coder >> in; echo coder >> out")
		r.approved("--allow-dirty")
		require.Equal(r, []string{"in", "out"}, r.refused(state.DirtyOverlap, "commit").Data.Paths)
		r.ok("commit", "--include", "in", "--exclude", "out")
		r.holds(r.only(), "in")
		require.Equal(r, "mine\ncoder\n", r.read("out"))
	})
}

func TestCaseAdoptDirty(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo adopted line > mine")
		r.ok("run", slug, "--adopt-dirty")
		r.holds(r.only(), "mine")
		_, diffs := r.reviewTask()
		require.Contains(r, diffs, "+adopted line")
	})
}

func TestCaseSecrets(t *testing.T) {
	const secret = "hunter2hunter2"
	on(t, func(r *rig) {
		r.write(r.home("key"), "-----BEGIN OPENSSH PRIVATE KEY-----\n"+secret+"\n-----END OPENSSH PRIVATE KEY-----\n")
		r.play("code", "mkdir app; echo K="+secret+" | tee .env > app/.env.local; cp ~/key deploy; echo K= > .env.example")
		r.approved()
		refusal := r.refused(state.SecretFile, "commit")
		require.Equal(r, []string{".env", "app/.env.local", "deploy"}, refusal.Data.Paths)
		require.NotContains(r, refusal.raw, secret)
		decide := []string{"commit", "--exclude", ".env", "--exclude", "deploy", "--include", "app/.env.local"}
		r.refused(state.SecretFile, decide...)
		r.ok(append(decide, "--i-am-human")...)
		r.holds(r.only(), ".env.example", "app/.env.local")
		require.Empty(r, r.sh("grep -Rl "+secret+" .apnea || true"))
	})
}

func TestCaseSecretInTheCodersCommit(t *testing.T) {
	for name, then := range map[string]string{"kept": ":", "deleted again": "rm .env"} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.play("code", "echo K=hunter2 > .env; "+r.commitAll()+"; "+then)
				r.approved()
				require.Equal(r, []string{".env"}, r.refused(state.SecretFile, "commit").Data.Paths)
				// Leaving it out of one more commit would not take it off the branch.
				r.refused(state.SecretFile, "commit", "--exclude", ".env")
				require.Empty(r, r.sh("grep -Rl hunter2 .apnea || true"))
				r.ok("commit", "--include", ".env", "--i-am-human")
			})
		})
	}
}

func TestCaseCoderCommits(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		r.play("code-1", "echo early line > early; "+r.commitAll())
		r.play("code-2", `work="$work; `+r.commitAll()+`"`)
		r.approved()
		_, diffs := r.reviewTask()
		require.Contains(r, diffs, "+early line")
		require.Contains(r, r.ok("run").raw, "beside those that the coder made itself")
		log := r.log()
		require.Len(r, log, 4)
		require.Equal(r, log[2].Hash, r.only().Hash)
		r.holds(log[3], "early", "phase2.txt")
	})
}

func TestCaseNothingChanged(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		r.play("phase_package-1", "checks=true")
		r.play("code-1", "work=:")
		r.approved()
		require.True(r, r.ok("commit").Data.Empty)
		require.Len(r, r.log(), 1)
		r.ok("run")
		require.Contains(r, r.files(r.only()), "phase2.txt")
	})
}

func TestCaseCoderCommitsHeldFiles(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo my line > mine")
		r.checks("echo made line > coverage.out")
		r.play("code", `work="$work; apnea verify; `+r.commitAll()+`"`)
		r.approved("--allow-dirty")
		_, diffs := r.reviewTask()
		require.Contains(r, diffs, "+my line")
		require.Contains(r, diffs, "+made line")
		require.Equal(r, []string{"mine"}, r.refused(state.DirtyOverlap, "commit").Data.Paths)
		r.refused(state.BadPath, "commit", "--exclude", "mine")
		r.ok("commit", "--include", "mine")
	})
}

func TestCaseUserCommitsOwnFile(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		r.sh("echo mine > mine")
		r.play("code-2", "echo coder >> mine")
		r.approved("--allow-dirty")
		r.either("git add mine; git commit -qm mine", "jj commit -m mine mine")
		r.ok("run")
		require.Equal(r, "mine\ncoder\n", r.files(r.made()[1])["mine"])
	})
}

func TestCaseVerifyRestoresADeletedFile(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code", "rm README.md")
		r.checks("echo generated > README.md")
		r.approved()
		r.reopened("README.md")
	})
}

func TestCaseKeyInAnEarlierCommit(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code", "echo '  -----BEGIN EC PRIVATE KEY-----' > deploy; "+r.commitAll()+"; rm deploy")
		require.Equal(r, []string{"deploy"}, r.refused(state.SecretFile, "run", slug).Data.Paths)
	})
}

func TestCaseHookHangs(t *testing.T) {
	on(t, func(r *rig) {
		r.refused(state.Paused, "run", slug, "--pause-at", "commit")
		r.script(".git/hooks/pre-commit", "sleep 600")
		r.write(".apnea/config.json", `{"timeouts_ms": {"verify": 1000}}`)
		require.Contains(r, r.refused("hook_failed", "commit").Data.Evidence, "timed out")
	}, testenv.Git)
}
