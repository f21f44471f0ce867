package vcs

import (
	"context"
	"errors"

	"apnea/internal/state"
)

// Lineage is the part of a repository that relates a run's branch to other
// commits: where it starts, what it takes in, and what it gives up.
type Lineage interface {
	// Resolve finds what a person named. "" is what is checked out.
	Resolve(ctx context.Context, ref string) (Point, error)
	// Tip returns a branch's commit, or "" if there is no such branch.
	Tip(ctx context.Context, branch string) (string, error)
	// BranchNames lists the branches here, and those last seen on any remote.
	BranchNames(ctx context.Context) (local, remote []string, err error)
	// Remotes lists every remote.
	Remotes(ctx context.Context) ([]Remote, error)
	// Fetch returns a branch's commit on a remote, or "" if it has no such branch.
	// It brings the commit here, and changes no ref.
	Fetch(ctx context.Context, remote, branch string) (string, error)
	// OwnChanges lists the paths that the commits after base changed by themselves,
	// which leaves out what a merge only took in.
	OwnChanges(ctx context.Context, base, head string) ([]string, error)
	// IsShared reports whether any commit after base, up to head, is on a remote as
	// it was last seen, or in the history of pushed, which may be "".
	IsShared(ctx context.Context, base, head, pushed string) (bool, error)
	// Stat sums up a patch as `git diff --stat` does.
	Stat(ctx context.Context, patch string) (string, error)

	// Builder returns the means to merge and revert.
	Builder(ctx context.Context) (Builder, error)
	// CanMove refuses a move that would overwrite an uncommitted file, and
	// otherwise returns the commit's tree.
	CanMove(ctx context.Context, branch, to string) (tree string, err error)
	// Move takes the branch and the working copy from one commit to another, and
	// keeps uncommitted files. It can be repeated after any crash.
	Move(ctx context.Context, branch string, m state.Move) error
	// EnterAt is Enter for a branch that is to be at the given commit.
	EnterAt(ctx context.Context, branch, commit string) error
	// Keep gives a commit a lasting name, and returns the name to type. It can be
	// repeated.
	Keep(ctx context.Context, name, commit string) (string, error)
}

// Point is a commit, and the branch that it was reached by, if any.
type Point struct{ Commit, Branch string }

// Built is a commit that was written and is durable.
type Built struct {
	Commit, Tree string
	// Conflicts and TheirTree are set for a merge.
	Conflicts []string
	TheirTree string
}

// ErrMovedOn means that the working copy is on neither end of a move.
var ErrMovedOn = errors.New("the branch has moved elsewhere")
