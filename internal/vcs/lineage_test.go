package vcs_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

// commitPhase commits what a script writes, as a phase would.
func (f *fixture) commitPhase(script string) vcs.Landed {
	f.Helper()
	f.sh(script)
	return f.complete(f.prepare())
}

// pushElsewhere has someone else add a commit to a branch of a new origin.
func (f *fixture) pushElsewhere(name, script string) string {
	f.Helper()
	f.sh(`git init -q --bare ../origin.git`)
	f.either(`git remote add origin ../origin.git`, `jj git remote add origin "$PWD/../origin.git"`)
	require.NoError(f, f.Push(f.Context(), "origin", "main", "main"))
	return f.sh(`git clone -q ../origin.git ../other; cd ../other; ` + script + `; git add -Af; git commit -qm theirs; git push -q origin HEAD:` + name + `; git rev-parse HEAD`)
}

func (f *fixture) builder() vcs.Builder {
	f.Helper()
	builder, err := f.Builder(f.Context())
	require.NoError(f, err)
	return builder
}

func (f *fixture) moveTwice(from, to string) {
	f.Helper()
	for range 2 {
		require.NoError(f, f.Move(f.Context(), branch, state.Move{From: from, To: to}))
		require.Equal(f, to, f.tip())
		require.Equal(f, to, f.snapshot().Head)
	}
}

func TestAConflictBecomesOneMergeCommit(t *testing.T) {
	each(t, func(f *fixture) {
		pushed := f.pushElsewhere("main", "echo theirs >README.md; echo new >new.txt")
		ours := f.commitPhase("echo ours >README.md").Commit
		theirs, err := f.Fetch(f.Context(), "origin", "main")
		require.NoError(f, err)
		require.Equal(f, pushed, theirs)
		missing, err := f.Fetch(f.Context(), "origin", "ain")
		require.NoError(f, err)
		require.Empty(f, missing)

		merge, err := f.builder().Merge(f.Context(), ours, theirs, "Merge main")
		require.NoError(f, err)
		require.Equal(f, []string{"README.md"}, merge.Conflicts)
		f.moveTwice(ours, merge.Commit)
		require.Contains(f, f.sh("cat README.md new.txt"), "=======\ntheirs")

		resolved := f.commitPhase("echo both >README.md")
		folded, err := f.builder().Reparent(f.Context(), resolved.Commit, ours, theirs)
		require.NoError(f, err)
		require.Equal(f, resolved.Tree, folded.Tree)
		f.moveTwice(resolved.Commit, folded.Commit)
		require.Empty(f, f.dirty())
		own, err := f.OwnChanges(f.Context(), ours, folded.Commit)
		require.NoError(f, err)
		require.Equal(f, []string{"README.md"}, own)
		local, _, err := f.BranchNames(f.Context())
		require.NoError(f, err)
		require.ElementsMatch(f, []string{"main", branch}, local)
	})
}

func TestAMoveKeepsUncommittedFiles(t *testing.T) {
	each(t, func(f *fixture) {
		first := f.commitPhase("echo secret >.gitignore; echo 1 >one").Commit
		second := f.commitPhase("echo 2 >one; echo 2 >two").Commit
		f.sh("echo mine >mine; echo edit >>one")
		_, err := f.CanMove(f.Context(), branch, first)
		require.Equal(f, []string{"one"}, fault.From(err).Paths)

		// A crash has left one file moved, and the other not.
		f.sh("echo 1 >one")
		name, err := f.Keep(f.Context(), "undone/x", second)
		require.NoError(f, err)
		f.moveTwice(second, first)
		require.Equal(f, []string{"mine"}, f.dirty())
		kept, err := f.Resolve(f.Context(), name)
		require.NoError(f, err)
		require.Equal(f, second, kept.Commit)
		require.ErrorIs(f, f.Move(f.Context(), branch, state.Move{From: second, To: second}), vcs.ErrMovedOn)

		theirs := f.pushElsewhere("theirs", "echo theirs >secret")
		_, err = f.Fetch(f.Context(), "origin", "theirs")
		require.NoError(f, err)
		f.sh("echo mine >secret")
		require.True(f, fault.Is(f.Move(f.Context(), branch, state.Move{From: first, To: theirs}), vcs.InTheWay))
		require.Equal(f, "mine", f.sh("cat secret"))
	})
}

func TestARevertKeepsLaterWork(t *testing.T) {
	each(t, func(f *fixture) {
		before := f.snapshot().HeadTree
		phase := f.commitPhase("echo 1 >one")
		later := f.commitPhase("echo 2 >two")
		revert, err := f.builder().Revert(f.Context(), later.Commit, before, phase.Tree, "Revert")
		require.NoError(f, err)
		require.Equal(f, []string{"two"}, f.changed(before, revert.Tree))

		clashing := f.commitPhase("echo 3 >one")
		_, err = f.builder().Revert(f.Context(), clashing.Commit, before, phase.Tree, "Revert")
		require.True(f, fault.Is(err, vcs.Conflict))
	}, testenv.Git, testenv.JJ)
}

func TestResolveNamesTheBranch(t *testing.T) {
	each(t, func(f *fixture) {
		start := f.tip()
		f.pushElsewhere("other", "echo x >x")
		f.commitPhase("echo 1 >one")
		onRemote := map[bool]string{true: "origin/main", false: "main@origin"}[f.flavour == testenv.Git]
		for ref, want := range map[string]vcs.Point{
			"":       {Commit: f.tip(), Branch: branch},
			"main":   {Commit: start, Branch: "main"},
			onRemote: {Commit: start, Branch: "main"},
		} {
			got, err := f.Resolve(f.Context(), ref)
			require.NoError(f, err)
			require.Equal(f, want, got, ref)
		}
		for _, ref := range []string{"nowhere", "--all", "main..main"} {
			_, err := f.Resolve(f.Context(), ref)
			require.True(f, fault.Is(err, vcs.UnknownRef), "%s: %v", ref, err)
		}
	}, testenv.Git, testenv.JJ)
}
