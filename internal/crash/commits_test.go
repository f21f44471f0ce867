package crash_test

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/vcs"
)

// store is the git repository that holds the commits.
func (r *rig) store() string {
	main := vcs.MainRoot(r.root, state.Backend(r.pick("git", "jj")))
	if r.flavour == testenv.JJ {
		return main + "/.jj/repo/store/git"
	}
	return main + "/.git"
}

// log reads the run's branch with go-git, oldest first, along first parents.
func (r *rig) log() []*object.Commit {
	r.Helper()
	repo, err := git.PlainOpen(r.store())
	require.NoError(r, err)
	var tip plumbing.Hash
	if r.flavour == testenv.JJ {
		tip = plumbing.NewHash(r.sh("jj log --ignore-working-copy --no-graph -T commit_id -r " + branch))
	} else {
		ref, err := repo.Reference(plumbing.NewBranchReferenceName(branch), true)
		require.NoError(r, err)
		tip = ref.Hash()
	}
	var commits []*object.Commit
	for next := []plumbing.Hash{tip}; len(next) > 0; {
		commit, err := repo.CommitObject(next[0])
		require.NoError(r, err)
		commits, next = append(commits, commit), commit.ParentHashes
	}
	slices.Reverse(commits)
	return commits
}

// made returns the commits that apnea made.
func (r *rig) made() []*object.Commit {
	r.Helper()
	return slices.DeleteFunc(r.log(), func(c *object.Commit) bool { return !strings.Contains(c.Message, "\n"+state.Trailer+": ") })
}

// only returns the one commit that apnea made.
func (r *rig) only() *object.Commit {
	r.Helper()
	made := r.made()
	require.Len(r, made, 1)
	return made[0]
}

type files = map[string]string

func (r *rig) files(commit *object.Commit) files {
	r.Helper()
	iter, err := commit.Files()
	require.NoError(r, err)
	all := files{}
	require.NoError(r, iter.ForEach(func(f *object.File) (err error) {
		all[f.Name], err = f.Contents()
		return err
	}))
	return all
}

// holds requires a commit to have these files, besides README.md and phase1.txt.
func (r *rig) holds(commit *object.Commit, names ...string) {
	r.Helper()
	require.ElementsMatch(r, append(names, "README.md", "phase1.txt"), slices.Collect(maps.Keys(r.files(commit))))
}

// uncommitted lists what the user's own tool shows as changed.
func (r *rig) uncommitted() []string {
	r.Helper()
	return strings.Fields(r.either("git status --porcelain | cut -c4-", "jj diff --name-only"))
}
