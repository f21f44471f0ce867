package crash_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
)

func TestCaseMessageHooks(t *testing.T) {
	on(t, func(r *rig) {
		require.NoError(r, os.Rename(r.root, r.root+" with space"))
		r.root += " with space"
		r.script(".git/hooks/prepare-commit-msg", `git interpret-trailers --in-place --trailer "Signed-off-by: $GIT_AUTHOR_NAME" $1`)
		r.script(".git/hooks/commit-msg", `grep -q phase $1 && grep -q phase .git/COMMIT_EDITMSG && echo 'Change-Id: I1' >> $1`)
		r.script(".git/hooks/post-commit", `git rev-parse HEAD >> ~/after; echo x > tags; exit 1`)
		r.phases(2)
		r.ok("run", slug)
		made := r.made()
		require.Regexp(r, `^Signed-off-by: Test\nChange-Id: I1\n`+state.Trailer+`: \S+$`, r.sh("git log -1 --format='%(trailers)'"))
		require.Equal(r, made[0].Hash.String()+"\n"+made[1].Hash.String()+"\n", r.read(r.home("after")))
		r.holds(made[1], "phase2.txt")
	}, testenv.Git)
}

func TestCasePostCommitRunsAtMostOnce(t *testing.T) {
	on(t, func(r *rig) {
		r.script(".git/hooks/post-commit", "echo ran >> ~/after\n"+hang)
		driver := r.launch(r.world.Env, nil, "run", slug)
		r.await(r.home("hanging"))
		r.kill(driver)
		r.ok("run")
		require.Equal(r, "ran\n", r.read(r.home("after")))
		r.holds(r.only())
	}, testenv.Git)
}

func TestCaseSubjectIsRefused(t *testing.T) {
	const hook = `grep -q ^fix: "$1" || { echo begin with fix; exit 1; }`
	t.Run("and mended", func(t *testing.T) {
		on(t, func(r *rig) {
			r.script(".git/hooks/commit-msg", hook)
			r.checks("echo >> ~/checked")
			r.play("code-1-2", `work=: front="title: still wrong"`)
			r.play("code-1-3", `work=: front="title: 'fix: it'"`)
			r.write(".apnea/config.json", `{"review_round_cap": 1}`)
			r.ok("run", slug)
			require.Contains(r, r.lastCodersTask(), "begin with fix")
			require.True(r, strings.HasPrefix(r.only().Message, "fix: it\n"))
			require.Equal(r, 1, r.turnsOf(state.KindCodeReview))
			require.Equal(r, "\n", r.read(r.home("checked")))
		}, testenv.Git)
	})
	t.Run("three times", func(t *testing.T) {
		on(t, func(r *rig) {
			r.script(".git/hooks/commit-msg", hook)
			r.play("code", "work='echo same > phase1.txt'")
			require.Contains(r, r.refused("message_rejected", "run", slug).Data.Evidence, "begin with fix")
			require.Equal(r, 3, r.turnsOf(state.KindCode))
			r.ok("commit", "-m", "fix: it")
		}, testenv.Git)
	})
}

func TestCaseWorktreeHasHooksAndSubmodules(t *testing.T) {
	on(t, func(r *rig) {
		r.sh(`git init -q ~/lib; cd ~/lib; echo x > file; git add file; git commit -qm lib`)
		r.sh(`git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm lib; git config core.hooksPath .husky/_`)
		r.write(".husky/_/.gitignore", "*\n")
		r.script(".husky/_/pre-commit", "pwd > ~/hooked")
		r.checks("test -f lib/file")
		require.Equal(r, r.finishedWorktree()+"\n", r.read(r.home("hooked")))
	}, testenv.Git)
}

func TestCaseReportThatEachCheckRewrites(t *testing.T) {
	for name, stamp := range map[string]string{"always different": "echo $RANDOM$$", "the time of day": "date"} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.phases(2)
				r.play("code", "echo coder > junit.xml")
				r.checks(stamp + " > junit.xml")
				r.ok("run", slug)
				r.holds(r.made()[1], "phase2.txt")
				require.Equal(r, 2, r.turnsOf(state.KindCodeReview))
			})
		})
	}
}

func TestCaseFormatterIsNotRestless(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code", "echo aaa > source")
		r.checks("sed s/aa/a/ source > ~/formatted; cat ~/formatted > source")
		r.ok("run", slug)
		require.Equal(r, "a\n", r.files(r.only())["source"])
		require.Equal(r, 1, r.turnsOf(state.KindCodeReview))
	}, testenv.Git)
}

func TestCaseTrackedFileThatIsAlwaysRewritten(t *testing.T) {
	const rewrite = "echo built $$ >> README.md"
	for _, by := range []string{"check", "hook"} {
		for i, choice := range []string{"include", "exclude"} {
			t.Run(by+" "+choice, func(t *testing.T) {
				flavours := map[string][]testenv.Flavour{"hook": {testenv.Git}}[by]
				on(t, func(r *rig) {
					r.phases(2)
					if by == "hook" {
						r.script(".git/hooks/pre-commit", rewrite+"; git add README.md")
					} else {
						r.checks(rewrite)
					}
					refusal := r.refused(state.RestlessFile, "run", slug)
					require.Equal(r, "apnea commit --"+choice+" README.md", refusal.Data.Ways[i])
					r.sh(refusal.Data.Ways[i])
					r.ok("run")
					require.Equal(r, 2, r.turnsOf(state.KindCodeReview))
					wanted := map[string]string{"include": r.read("README.md"), "exclude": "hello\n"}[choice]
					require.Equal(r, wanted, r.files(r.made()[1])["README.md"])
				}, flavours...)
			})
		}
	}
}
