package crash_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

func jjFlavours() []testenv.Flavour { return []testenv.Flavour{testenv.JJ, testenv.Colocated} }

// empty replaces the repository with one that has no commit.
func (r *rig) empty() {
	r.sh("rm -rf .git .jj README.md")
	r.sh(map[testenv.Flavour]string{
		testenv.Git: "git init -q", testenv.JJ: "jj git init --no-colocate", testenv.Colocated: "jj git init --colocate",
	}[r.flavour])
}

// refusedAtStart also requires that nothing was begun.
func (r *rig) refusedAtStart(code fault.Code) answer {
	r.Helper()
	a := r.refused(code, "run", slug, "--allow-dirty")
	require.Nil(r, r.run())
	require.Empty(r, r.read(r.home("turns")))
	return a
}

func TestCaseAnotherBranch(t *testing.T) {
	on(t, func(r *rig) {
		r.phases(2)
		r.approved()
		r.ok("commit")
		r.play("phase_package", "checks=true")
		r.reach(state.Coding)
		r.either("git switch -q main", "jj new main")
		r.sh(r.refused(vcs.WrongBranch, "dispatch", "code").Next)
		r.reach(state.Committing)
		left := r.either("git switch -q main", "jj log --no-graph -r @ -T change_id; jj new main")
		back := r.refused(vcs.WrongBranch, "commit").Next
		require.Len(r, r.made(), 1)
		require.Contains(r, back, r.pick(branch, left[:min(len(left), 8)]))
		r.sh(back)
		r.ok("commit")
		r.holds(r.made()[1], "phase2.txt")
		require.Equal(r, r.log()[0].Hash.String(), r.either("git rev-parse main", "jj log --no-graph -r main -T commit_id"))
	})
}

func TestCaseNoCommitYet(t *testing.T) {
	on(t, func(r *rig) {
		r.empty()
		r.approved()
		intent := r.pending()
		require.Equal(r, r.pick(strings.Repeat("0", 40), ""), intent.Parent)
		r.ok("run")
		require.Zero(r, r.only().NumParents())
		require.Equal(r, files{"phase1.txt": "round 1\n"}, r.files(r.only()))
		require.Empty(r, r.uncommitted())
	})
}

func TestCaseNoIdentity(t *testing.T) {
	on(t, func(r *rig) {
		r.sh(`printf '[user]\nuseConfigOnly = true\n' > ~/.gitconfig; : > ~/jj.toml`)
		r.refusedAtStart(vcs.NoIdentity)
	})
}

func TestCaseConflict(t *testing.T) {
	on(t, func(r *rig) {
		r.either(`echo a > README.md; git stash -q; echo b > README.md; git commit -qam b; ! git stash pop`,
			`echo a > README.md; jj commit -m a; jj bookmark create a -r @-; jj new main; echo b > README.md; jj new @ a`)
		require.Equal(r, []string{"README.md"}, r.refusedAtStart(vcs.Conflict).Data.Paths)
	})
}

func TestCaseMergeUnderWay(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("git switch -qc side; git commit -q --allow-empty -m side; git switch -q main")
		r.approved()
		r.sh("git merge -q --no-ff --no-commit side")
		r.refused(vcs.Underway, "commit")
		r.sh("git merge --abort")
		r.ok("commit")
		require.Equal(r, 1, r.only().NumParents())
	}, testenv.Git)
}

func TestCaseStaleWorkspace(t *testing.T) {
	on(t, func(r *rig) {
		r.sh("echo a > a; jj workspace add ~/other; cd ~/other; jj abandon default@")
		r.sh(r.refusedAtStart(vcs.StaleWorkspace).Next)
		r.start()
	}, jjFlavours()...)
}

func TestCaseOldProgram(t *testing.T) {
	on(t, func(r *rig) {
		program := r.pick("git", "jj")
		r.script(r.world.Bin+"/"+program, `case "$*" in *--version*) echo `+r.pick("git version 2.35.8", "jj 0.9.0")+`;;
			*) exec `+r.sh("command -v "+program)+` "$@";; esac`)
		r.refusedAtStart(vcs.OldProgram)
	})
}

func TestCaseSubmodule(t *testing.T) {
	on(t, func(r *rig) {
		r.sh(`git init -q ~/lib; (cd ~/lib; echo a > a; git add a; git commit -qm a)
			git -c protocol.file.allow=always submodule -q add ~/lib lib; git commit -qm lib`)
		r.approved()
		r.sh("echo edit >> lib/a")
		require.Equal(r, []string{"lib/a"}, r.refused(vcs.SubmoduleEdit, "commit").Data.Paths)
		r.sh("git -C lib checkout -q a")
		r.ok("commit")
		require.Equal(r, "phase1.txt", r.sh("git show --format= --name-only "+branch))
	}, testenv.Git, testenv.Colocated)
}

func TestCaseNestedRepository(t *testing.T) {
	on(t, func(r *rig) {
		r.play("code", "git init -q inner; cd inner; echo a > a; git add a; git commit -qm a; cd ..")
		require.Equal(r, []string{"inner"}, r.refused(vcs.NestedRepository, "run", slug).Data.Paths)
		require.NotContains(r, r.read(r.home("turns")), "code_review")
		r.sh("rm -rf inner/.git")
		r.ok("run")
		r.holds(r.only(), "inner/a")
	})
}

func TestCaseSkippedByJJ(t *testing.T) {
	on(t, func(r *rig) {
		r.sh(`jj config set --repo snapshot.auto-track '"~glob:*.skip"'`)
		r.play("code", "head -c 2000000 /dev/zero > big; echo a > a.skip")
		require.Equal(r, []string{"a.skip", "big"}, r.refused(vcs.SkippedFile, "run", slug).Data.Paths)
		require.NotContains(r, r.read(r.home("turns")), "code_review")
		r.sh("jj file track --include-ignored big a.skip")
		r.ok("run")
		r.holds(r.only(), "a.skip", "big")
	}, jjFlavours()...)
}

func TestCaseStateSurvivesCleaning(t *testing.T) {
	on(t, func(r *rig) {
		r.start()
		r.reach(state.Coding)
		r.either("git clean -fdq; echo a > a; git stash -uq", "jj new; jj new main")
		r.ok("run")
		r.holds(r.only())
	})
}

func TestCaseStaleGitLock(t *testing.T) {
	for _, lock := range []string{".git/index.lock", ".git/refs/heads/" + branch + ".lock"} {
		t.Run(lock, func(t *testing.T) {
			on(t, func(r *rig) {
				r.approved()
				r.write(lock, "")
				require.Equal(r, r.abs(lock), r.refused(vcs.GitLocked, "commit").Data.File)
				r.sh("rm " + lock)
				r.ok("commit")
				r.holds(r.only())
			}, testenv.Git)
		})
	}
}
