package vcs_test

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

const branch = "apnea/größe"

// fixture is a repository on the run's branch.
type fixture struct {
	*testing.T
	vcs.Repo
	world   *testenv.World
	flavour testenv.Flavour
	root    string
}

func each(t *testing.T, test func(f *fixture), flavours ...testenv.Flavour) {
	t.Parallel()
	if len(flavours) == 0 {
		flavours = testenv.Flavours()
	}
	for _, flavour := range flavours {
		t.Run(string(flavour), func(t *testing.T) {
			t.Parallel()
			f := &fixture{T: t, world: testenv.New(t), flavour: flavour}
			f.open(f.world.Repo(t, flavour))
			require.NoError(t, f.Enter(t.Context(), branch))
			test(f)
		})
	}
}

// open starts afresh, as a new process would.
func (f *fixture) open(dir string) {
	root, backend, err := vcs.Locate(dir)
	require.NoError(f, err)
	f.root, f.Repo = root, vcs.Open(root, backend, f.world.Env.With("GIT_DIR=/nowhere", "GIT_INDEX_FILE=/nowhere"))
}

func (f *fixture) sh(script string) string { f.Helper(); return f.world.Sh(f, f.root, script) }

// either runs the script that suits the back end.
func (f *fixture) either(git, jj string) string {
	f.Helper()
	if f.flavour == testenv.Git {
		return f.sh(git)
	}
	return f.sh(jj)
}

func (f *fixture) snapshot() vcs.Snapshot {
	f.Helper()
	snap, err := f.Snapshot(f.Context(), branch)
	require.NoError(f, err)
	return snap
}

func (f *fixture) changed(from, to string) (paths []string) {
	f.Helper()
	changes, err := f.Changes(f.Context(), from, to)
	require.NoError(f, err)
	for _, c := range changes {
		paths = append(paths, c.Path)
	}
	return paths
}

func (f *fixture) dirty() []string {
	f.Helper()
	dirty, err := f.Dirty(f.Context())
	require.NoError(f, err)
	snap := f.snapshot()
	paths := f.changed(snap.HeadTree, snap.Tree)
	require.Equal(f, len(paths) > 0, dirty)
	return paths
}

func (f *fixture) prepare(omit ...string) state.Intent {
	f.Helper()
	p, err := f.Prepare(f.Context(), vcs.Proposal{Snapshot: f.snapshot(), Branch: branch, Omit: omit, Message: "-feat: it", Hooks: true})
	require.NoError(f, err)
	require.False(f, p.Empty)
	id := uuid.NewString()
	return state.Intent{ID: id, Message: p.Message + "\n\n" + state.Trailer + ": " + id, Anchor: p.Anchor}
}

func (f *fixture) complete(intent state.Intent, omit ...string) vcs.Landed {
	f.Helper()
	landed, err := f.Complete(f.Context(), intent, branch, omit)
	require.NoError(f, err)
	return landed
}

func (f *fixture) tip() string {
	return f.either("git rev-parse "+branch, `jj log --no-graph -T commit_id -r '"`+branch+`"'`)
}

// refused returns the ways on.
func (f *fixture) refused(code fault.Code, paths ...string) []string {
	f.Helper()
	_, err := f.Snapshot(f.Context(), branch)
	require.Error(f, err)
	refusal := fault.From(err)
	require.Equal(f, code, refusal.Code, refusal.Message)
	require.Equal(f, paths, refusal.Paths)
	return refusal.Ways
}

func TestCommitsTheSnapshotOnce(t *testing.T) {
	each(t, func(f *fixture) {
		require.NoError(f, f.Ready(f.Context()))
		require.NoError(f, f.Enter(f.Context(), branch))
		branches, _, err := f.BranchNames(f.Context())
		require.NoError(f, err)
		require.Equal(f, []string{branch, "main"}, branches)
		clean := f.snapshot()
		require.Equal(f, clean.HeadTree, clean.Tree)

		f.sh(`rm README.md; mkdir README.md .apnea; echo a > README.md/a; echo b > '*"\ b'; echo s > .apnea/state.json`)
		snap := f.snapshot()
		require.Equal(f, []string{`*"\ b`, "README.md", "README.md/a"}, f.changed(clean.Tree, snap.Tree))
		intent := f.prepare()
		landed := f.complete(intent)
		require.Equal(f, snap.Tree, landed.Tree)
		require.Equal(f, f.flavour == testenv.Git, landed.Fresh)
		landed.Fresh = false
		require.Equal(f, landed, f.complete(intent))
		f.open(f.root)
		require.Equal(f, landed, f.complete(intent))
		require.Equal(f, landed.Commit, f.tip())
		require.Empty(f, f.dirty())
		added, err := f.AddedBetween(f.Context(), clean.Head, f.snapshot().Head)
		require.NoError(f, err)
		require.Equal(f, []string{`*"\ b`, "README.md/a"}, added)
		if f.flavour != testenv.JJ {
			require.Equal(f, landed.Commit, f.sh("git rev-parse HEAD"))
			require.Empty(f, f.sh("git status --porcelain -- . ':!.apnea'"))
		}
	})
}

func TestOmittedPathsStayOut(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh(`echo mine >> README.md; echo hidden > '[a]"'; echo a > a`)
		f.either("git add README.md", "jj describe -m 'my notes'")
		omit := []string{"README.md", `[a]"`, "absent"}
		snap := f.snapshot()
		var patch strings.Builder
		require.NoError(f, f.Diff(f.Context(), &patch, snap.HeadTree, snap.Tree, omit))
		require.Contains(f, patch.String(), "+++ b/a\n")
		require.Equal(f, 1, strings.Count(patch.String(), "diff --git"))

		intent := f.prepare(omit...)
		f.open(f.root)
		require.Equal(f, []string{"a"}, f.changed(snap.HeadTree, f.complete(intent, omit...).Tree))
		require.Equal(f, omit[:2], f.dirty())
		require.Equal(f, f.either("echo README.md", "echo my notes"), f.either("git diff --cached --name-only", "jj log --no-graph -r @ -T description"))
		p, err := f.Prepare(f.Context(), vcs.Proposal{Snapshot: f.snapshot(), Branch: branch, Omit: omit})
		require.NoError(f, err)
		require.True(f, p.Empty)
	})
}

func TestRefusesWhatACommitCannotHold(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh("git init -q inner; echo x > inner/x")
		f.refused(vcs.NestedRepository, "inner")
		f.sh("cd inner; git add x; git commit -qm x")
		f.refused(vcs.NestedRepository, "inner")
		f.sh("rm -rf inner; echo a > a")
		f.complete(f.prepare())
		f.either("git switch -q main", "jj new main")
		f.sh(f.refused(vcs.WrongBranch)[0])
		require.Empty(f, f.dirty())
		_, err := f.Changes(f.Context(), f.snapshot().Tree, strings.Repeat("1", 40))
		require.ErrorIs(f, err, vcs.ErrUnknownTree)
	})
}

func TestMergeAsWorkingCopy(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh(`echo l > l; jj commit -m l; jj bookmark create l -r @-; jj new main; echo r > r; jj commit -m r; jj new l @-`)
		clean := f.snapshot()
		require.Contains(f, clean.Head, "+")
		f.sh("echo more >> l; echo new > new")
		snap := f.snapshot()
		require.Equal(f, clean.Tree, snap.HeadTree)
		require.Equal(f, snap.Tree, f.complete(f.prepare()).Tree)
	}, testenv.JJ)
}

func TestWorktrees(t *testing.T) {
	each(t, func(f *fixture) {
		main, root, dir := f.Repo, f.root, f.world.Root+"/trees/one"
		f.sh("echo mine > mine")
		for range 2 {
			require.NoError(f, main.AddWorktree(f.Context(), dir, "apnea/one"))
		}
		f.open(dir)
		require.Equal(f, root, vcs.MainRoot(dir, f.Backend()))
		require.Equal(f, root, vcs.MainRoot(root, f.Backend()))
		f.sh("test ! -e mine; echo a > a")
		_, err := f.Snapshot(f.Context(), "apnea/one")
		require.NoError(f, err)
		unsaved, err := f.Unsaved(f.Context())
		require.NoError(f, err)
		require.Equal(f, []string{"a"}, unsaved)
		for range 2 {
			require.NoError(f, main.RemoveWorktree(f.Context(), dir))
		}
		require.NoDirExists(f, dir)
		require.Error(f, main.RemoveWorktree(f.Context(), root))
		f.open(root)
		require.NotContains(f, f.either("git worktree list", "jj workspace list"), "one")
		require.Equal(f, []string{"mine"}, f.dirty())
	})
}

func TestPushNeverForces(t *testing.T) {
	each(t, func(f *fixture) {
		_, err := f.Remote(f.Context())
		require.True(f, fault.Is(err, vcs.NoRemote), err)
		url := f.world.Root + "/remote.git"
		f.sh("git init -q --bare " + url + "; echo a > a")
		f.either("git remote add up "+url, "jj git remote add up "+url)
		remote, err := f.Remote(f.Context())
		require.NoError(f, err)
		require.Equal(f, vcs.Remote{Name: "up", URL: url}, remote)
		landed := f.complete(f.prepare())
		require.NoError(f, f.Push(f.Context(), "up", branch, branch))
		f.either("git commit -q --amend -m other", "jj describe @- -m other")
		require.Error(f, f.Push(f.Context(), "up", branch, branch))
		require.Equal(f, landed.Commit, f.sh("git -C "+url+" rev-parse "+branch))
	})
}

func TestTrackedState(t *testing.T) {
	each(t, func(f *fixture) {
		tracked := func() bool {
			paths, err := f.TrackedOwnFiles(f.Context())
			require.NoError(f, err)
			return len(paths) > 0
		}
		require.False(f, tracked())
		f.sh("mkdir .apnea; echo {} > .apnea/state.json")
		f.either("git add .apnea", "jj status")
		require.True(f, tracked())
		f.sh("echo '*' > .apnea/.gitignore")
		require.NoError(f, f.UntrackState(f.Context()))
		require.Equal(f, f.flavour == testenv.Git, tracked())
	})
}

func TestMorePathsOmittedThanFitAnArgument(t *testing.T) {
	each(t, func(f *fixture) {
		long := strings.Repeat("n", 200)
		f.sh("echo a > a; mkdir many; cd many; for n in $(seq 800); do : > " + long + "$n; done")
		snap := f.snapshot()
		omit := f.changed(snap.HeadTree, snap.Tree)[1:]
		require.Len(f, omit, 800)
		intent := f.prepare(omit...)
		f.open(f.root)
		require.Equal(f, []string{"a"}, f.changed(snap.HeadTree, f.complete(intent, omit...).Tree))
	}, testenv.Git, testenv.JJ)
}

func TestFileIgnoredLaterLeavesTheSnapshot(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh("echo a > build.log")
		require.Equal(f, []string{"build.log"}, f.dirty())
		f.sh("echo '*.log' > .gitignore")
		require.Equal(f, []string{".gitignore"}, f.dirty())
		f.sh("git gc -q --prune=now")
		require.Equal(f, "tree", f.sh("git cat-file -t "+f.snapshot().Tree))
	}, testenv.Git)
}

func TestEditAfterPrepareIsNotCommitted(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh("echo a > a")
		intent := f.prepare()
		f.sh("echo b > a; jj status")
		_, err := f.Complete(f.Context(), intent, branch, nil)
		require.ErrorIs(f, err, vcs.ErrAbsent)
		require.Equal(f, []string{"a"}, f.dirty())
	}, testenv.JJ, testenv.Colocated)
}

func (f *fixture) head() string { return f.snapshot().Head }

// commitAll commits every file, ignored or not, as a careless agent does.
func (f *fixture) commitAll(message string) {
	f.Helper()
	if f.flavour == testenv.JJ {
		f.sh("jj file track --include-ignored .apnea; jj commit -m " + message)
	} else {
		f.sh("git add -f . ':!.jj'; git commit -qm " + message)
	}
}

func TestOwnFilesLeaveTheCommits(t *testing.T) {
	each(t, func(f *fixture) {
		base := f.head()
		f.sh("mkdir .apnea; printf '*\\n' > .apnea/.gitignore; ln -s ../.git/x .apnea/runs; echo {} > .apnea/config.json; echo a > a")
		f.commitAll("first")
		f.sh("echo s > .apnea/state.json")
		f.commitAll("emptied")
		f.sh("echo '{ }' > .apnea/config.json")
		f.commitAll("config")
		f.sh("echo b > b")
		f.commitAll("last")
		f.sh("echo c > c")
		git := "git --git-dir=" + f.either("echo .git", "jj git root")
		authors := git + " log --format='%s %an %ad' --invert-grep --grep=emptied "
		wanted := f.sh(authors + f.head())
		for _, expected := range []bool{true, false} {
			changed, err := f.DropOwnFiles(f.Context(), branch, base, f.head())
			require.NoError(f, err)
			require.Equal(f, expected, changed)
		}
		require.Equal(f, "last\n\nb\nconfig\n\n.apnea/config.json\nfirst\n\na", f.sh(git+" log --format=%s --name-only "+base+".."+f.head()))
		require.Equal(f, wanted, f.sh(authors+f.head()))
		tracked, err := f.TrackedOwnFiles(f.Context())
		require.NoError(f, err)
		require.Equal(f, []string{".apnea/config.json"}, tracked)
		require.Equal(f, []string{"c"}, f.dirty())
		f.sh("test -L .apnea/runs; test -f .apnea/state.json")
	})
}

func TestStagedOwnFilesLeaveTheIndex(t *testing.T) {
	each(t, func(f *fixture) {
		f.sh("mkdir .apnea; echo '*' > .apnea/.gitignore; echo {} > .apnea/config.json; ln -s ../.git/x .apnea/runs; echo a > a; git add -f .")
		f.complete(f.prepare())
		require.Empty(f, f.sh("git status --porcelain"))
	}, testenv.Git)
}

func TestAPatchIsTheSameHoweverItWasMade(t *testing.T) {
	each(t, func(f *fixture) {
		for _, change := range []string{"echo é > 'ä b'; echo more >> README.md", "git checkout -q .; mv README.md moved", "mv moved README.md; seq 200000 > long"} {
			f.sh(change)
			snap := f.snapshot()
			var remembered, fresh strings.Builder
			require.NoError(f, f.Diff(f.Context(), &remembered, snap.HeadTree, snap.Tree, nil))
			paths := f.changed(snap.HeadTree, snap.Tree)
			f.open(f.root)
			require.NoError(f, f.Diff(f.Context(), &fresh, snap.HeadTree, snap.Tree, nil))
			require.Equal(f, fresh.String(), remembered.String())
			require.Equal(f, f.changed(snap.HeadTree, snap.Tree), paths)
		}
	}, testenv.Git)
}
