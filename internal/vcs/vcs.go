// Package vcs puts git and jj behind one interface. Trees and commits are git
// object ids on both.
package vcs

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// Snapshot is the working copy at one moment.
type Snapshot struct {
	// Head is the commit that the next one builds on: "" before the first, and
	// the parents joined by "+" where jj's @ is a merge.
	Head     string
	HeadTree string
	// Tree holds every file that is not ignored, with .apnea as Head has it.
	Tree string
	// Working identifies jj's @, for Prepare.
	Working string
}

// Change is one path that differs between two trees. Renames are two changes.
type Change struct {
	Path  string
	Added bool
}

// Proposal asks for a commit of a snapshot.
type Proposal struct {
	Snapshot Snapshot
	// Branch is the short name, such as apnea/slug.
	Branch string
	// Omit lists paths that the commit takes from Head, not the working copy.
	Omit []string
	// Message has no trailer yet.
	Message string
	Hooks   bool
	// HookTimeout limits each hook; zero means no limit.
	HookTimeout time.Duration
	// OnlyPreCommit leaves out the hooks that see the message. The pre-commit hook is
	// left out if the commit has the tree and the parent of PreCommitPassed.
	OnlyPreCommit   bool
	PreCommitPassed state.Tree
	// BeforeHooks, if set, is called once before the first hook runs, and not at
	// all if none will.
	BeforeHooks func() error
	// Hold lists locked files that stay locked for as long as a hook lives.
	Hold []*os.File
	// Sandbox confines the hooks. It may be nil.
	Sandbox *sandbox.Sandbox
}

// Prepared is a commit that is ready to be recorded, with its objects durable.
type Prepared struct {
	Anchor state.Anchor
	// Message is the proposal's, as the commit-msg hook left it.
	Message string
	// Empty means that there is nothing to commit; no hook was run.
	Empty bool
	// Restaged holds what the hooks put into the proposed commit's index, and
	// Unstaged lists the changes that they took out of it.
	Restaged map[string]Version
	Unstaged []string
	// HooksRan tells the caller to look at the working copy again.
	HooksRan bool
}

// Landed is a commit on the run's branch.
type Landed struct {
	Commit, Tree string
	// Fresh says that this very call made it, on git.
	Fresh bool
}

// HookError is a git hook that refused the commit.
type HookError struct {
	// Hook is the name, such as PreCommit.
	Hook   string
	Output string
	// Denial is set if the output names something that the sandbox keeps back.
	Denial *sandbox.Denial
}

func (e *HookError) Error() string { return "the " + e.Hook + " hook refused the commit" }

// ErrAbsent means that a recorded commit was provably never made, and that the
// repository has moved on so that it no longer can be.
var ErrAbsent = errors.New("the recorded commit is not in the history")

// ErrUnknownTree means that a tree id is not, or no longer, in the repository.
var ErrUnknownTree = errors.New("the tree is not in the repository")

// Repo is a user's repository. What a user must mend is a *fault.Error.
type Repo interface {
	Lineage
	Checkouts
	Backend() state.Backend
	Files

	// Ready refuses an old program, a missing identity or a stale workspace.
	Ready(ctx context.Context) error
	// Enter puts the working copy on the branch, making it at the present
	// commit if it is missing. It can be repeated.
	Enter(ctx context.Context, branch string) error
	// Head is Snapshot's Head and its refusal of another branch, and costs less.
	Head(ctx context.Context, branch string) (string, error)
	// Dirty reports whether the working copy differs from Head outside .apnea.
	// It takes no lock, and writes nothing to the repository.
	Dirty(ctx context.Context) (bool, error)

	// Snapshot records the working copy without changing what the user sees.
	// It refuses a conflict, a merge or rebase under way, an edit in a
	// submodule, a nested repository, a file that jj skipped and, unless branch
	// is "", a working copy that is not on that branch.
	Snapshot(ctx context.Context, branch string) (Snapshot, error)
	// Untracked lists at least every file that is neither ignored nor known to
	// the repository, outside .apnea. It writes nothing, so it works where the
	// repository is read-only. Two lists differ by the files made in between.
	Untracked(ctx context.Context) ([]string, error)
	// Changes compares two trees, outside .apnea.
	Changes(ctx context.Context, from, to string) ([]Change, error)
	// AddedBetween lists paths that any commit after base, up to head, added.
	// Both are values of Snapshot.Head.
	AddedBetween(ctx context.Context, base, head string) ([]string, error)
	// EachHunk visits the hunks between two trees, outside .apnea.
	EachHunk(ctx context.Context, from, to string, visit func(Hunk)) error
	// EachCommittedHunk visits the hunks of each commit after base, up to head.
	EachCommittedHunk(ctx context.Context, base, head string, visit func(Hunk)) error
	// Descends reports whether base is head, or in its history.
	Descends(ctx context.Context, base, head string) (bool, error)
	// Successor returns what became of a phase's commit when base was rewritten
	// into head. Its ID is "" if nothing did.
	Successor(ctx context.Context, base, head string, c state.Commit) (state.Commit, error)
	// WayBack is a shell line that puts the branch back on base and changes no
	// file, or "" if base is lost.
	WayBack(ctx context.Context, branch, base string) string
	// Diff writes a patch between two trees, without .apnea and omit.
	Diff(ctx context.Context, w io.Writer, from, to string, omit []string) error

	// Prepare runs the hooks, and returns what to record. It moves no ref.
	Prepare(ctx context.Context, p Proposal) (Prepared, error)
	// Complete makes the recorded commit or recognises it, then brings the
	// index and the branch up to date. It can be repeated after any crash.
	// branch and omit are the proposal's.
	Complete(ctx context.Context, intent state.Intent, branch string, omit []string) (Landed, error)
	// AfterCommit runs the post-commit hook. It uses only the proposal's fields
	// about hooks.
	AfterCommit(ctx context.Context, p Proposal) error
	// LimitSigning shortens the minute for which a signer may take.
	LimitSigning(limit time.Duration)
	// Advance brings the branch up to the snapshot's Head, after a phase that
	// left nothing to commit. It can be repeated.
	Advance(ctx context.Context, branch string, s Snapshot) error

	// TrackedOwnFiles lists the paths in .apnea that are under version control.
	TrackedOwnFiles(ctx context.Context) ([]string, error)
	// DropOwnFiles rewrites the commits after base, up to head, without the files
	// that they added to .apnea or that are kept out, and changes no working file. A
	// commit of the project's configuration alone stays. It can be repeated after any crash.
	DropOwnFiles(ctx context.Context, branch, base, head string) (changed bool, err error)
	// UntrackState drops what jj tracked by itself under .apnea, but for
	// config.json. Nothing gets into git by itself, so there it does nothing.
	UntrackState(ctx context.Context) error

	// AddWorktree makes a worktree or workspace at dir for the branch, at the
	// present commit, and leaves this checkout as it is. It can be repeated.
	AddWorktree(ctx context.Context, dir, branch string) error
	// Unsaved lists what removing this worktree would lose: changed paths
	// outside .apnea, hidden by an index flag or not, and commits that no branch holds.
	Unsaved(ctx context.Context) ([]string, error)
	// RemoveWorktree deletes the worktree at dir. It can be repeated, and
	// HalfRemoved lists those for which it has to be.
	RemoveWorktree(ctx context.Context, dir string) error

	// Remote names the remote that a branch is pushed to.
	Remote(ctx context.Context) (Remote, error)
	// Push pushes the branch to the remote's branch of the given name, never by force.
	Push(ctx context.Context, remote, branch, name string) error
}

// Files is what it takes to look after single files of the working copy.
type Files interface {
	// Ignored lists the untracked files that are ignored, outside .apnea. An
	// ignored folder is one name that ends with a slash. tree holds the tracked files.
	Ignored(ctx context.Context, tree string) ([]string, error)
	// KeepOut keeps such paths out of every later snapshot and commit, also when
	// they are no longer ignored. It may write a file into the given folder.
	KeepOut(paths []string, folder string)
	// NoLongerIgnored picks the paths that exist and that no rule ignores.
	NoLongerIgnored(ctx context.Context, paths []string) ([]string, error)
	// Uncommitted lists the files that differ from the last commit, outside .apnea.
	// It takes no lock, and writes nothing to the repository.
	Uncommitted(ctx context.Context) ([]string, error)
	// HiddenEdits lists the edited files that assume-unchanged or skip-worktree hides.
	HiddenEdits(ctx context.Context) ([]string, error)

	// Versions returns what a tree, a commit or LastCommit holds at each of the
	// paths. The tree "" holds nothing.
	Versions(ctx context.Context, tree string, paths []string) (map[string]Version, error)
	// Matching picks the paths whose working file is the given version.
	Matching(ctx context.Context, versions map[string]Version) ([]string, error)
	// CheckOut makes the working files those versions, and leaves the index alone.
	CheckOut(ctx context.Context, versions map[string]Version) error

	// Stashes lists git's stash, the oldest entry first. StoreStash adds one again.
	Stashes(ctx context.Context) ([]Stash, error)
	StoreStash(ctx context.Context, s Stash) error
	// AppliedFrom lists the working files that are as a stash has them, and those
	// that have its changes among others.
	AppliedFrom(ctx context.Context, s Stash) (whole, mixed []string, err error)

	// IndexStamp changes whenever git's index does. It starts no process.
	IndexStamp() string
	// Staged returns the entries of the index that differ from the last commit.
	Staged(ctx context.Context) (map[string]Version, error)
	// Stage sets entries of the index.
	Stage(ctx context.Context, versions map[string]Version) error
}

// Remote is a place to push to.
type Remote struct {
	Name, URL string
	// Written and FetchURL are as configured, before git's insteadOf rules. Chosen
	// says that gh or glab was told to use this remote. Only Remotes sets them.
	Written, FetchURL string
	Chosen            bool
}
