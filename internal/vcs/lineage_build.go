package vcs

import (
	"context"
	"slices"
	"strings"

	"apnea/internal/state"
)

// Builder writes commits as the user. They are on no branch until Move puts them
// there, and no hook sees them.
type Builder struct {
	objects *objects
	// identity holds variables for git, where the user is known to jj.
	identity []string
}

func (j *jjRepo) Builder(ctx context.Context) (Builder, error) {
	const template = `"NAME=" ++ config("user.name").as_string() ++ "\0EMAIL=" ++ config("user.email").as_string()`
	out, err := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "root()", "-T", template)
	b := Builder{objects: j.objects}
	for _, setting := range records(out) {
		b.identity = append(b.identity, "GIT_AUTHOR_"+setting, "GIT_COMMITTER_"+setting)
	}
	return b, err
}

func (g *gitRepo) Builder(context.Context) (Builder, error) { return Builder{objects: g.objects}, nil }

// Merge builds a merge of two commits, with markers where they conflict.
func (b Builder) Merge(ctx context.Context, ours, theirs, message string) (Built, error) {
	tree, conflicts, err := b.mergeTrees(ctx, ours, theirs)
	if err != nil {
		return Built{}, err
	}
	built, err := b.commit(ctx, tree, message, ours, theirs)
	if err != nil {
		return Built{}, err
	}
	built.Conflicts = conflicts
	built.TheirTree, err = b.objects.treeOf(ctx, theirs)
	return built, err
}

// Revert builds a commit on head that undoes the change from one tree to another.
// It refuses a conflict.
func (b Builder) Revert(ctx context.Context, head, fromTree, toTree, message string) (Built, error) {
	tree, err := b.reverted(ctx, head, fromTree, toTree)
	if err != nil {
		return Built{}, err
	}
	return b.commit(ctx, tree, message, head)
}

// Reparent builds a commit with the files and the message of another.
func (b Builder) Reparent(ctx context.Context, commit string, parents ...string) (Built, error) {
	tree, err := b.objects.treeOf(ctx, commit)
	if err != nil {
		return Built{}, err
	}
	message, err := b.objects.git(ctx, call{}, "rev-list", "--max-count=1", "--no-commit-header", "--format=%B", commit, "--")
	if err != nil {
		return Built{}, err
	}
	return b.commit(ctx, tree, message, parents...)
}

func (b Builder) reverted(ctx context.Context, head, fromTree, toTree string) (string, error) {
	headTree, err := b.objects.treeOf(ctx, head)
	if err != nil || headTree == toTree {
		return fromTree, err
	}
	// Before git 2.40, merge-tree finds the base only through commits.
	base, err := b.writeCommit(ctx, toTree, "base", false)
	if err != nil {
		return "", err
	}
	ours, err := b.writeCommit(ctx, headTree, "ours", false, base)
	if err != nil {
		return "", err
	}
	theirs, err := b.writeCommit(ctx, fromTree, "theirs", false, base)
	if err != nil {
		return "", err
	}
	tree, conflicts, err := b.mergeTrees(ctx, ours, theirs)
	if err != nil {
		return "", err
	}
	return tree, refusePaths(Conflict, conflicts, "later commits changed the same lines in %s, so the phase cannot be reverted; ask for the change with `apnea revise TEXT`")
}

func (b Builder) mergeTrees(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	version, err := b.objects.git(ctx, call{}, "--version")
	if err != nil {
		return "", nil, err
	}
	if err := requireVersion("git", version, 2, 38); err != nil {
		return "", nil, err
	}
	out, err := b.objects.git(ctx, b.objects.noIndex(), "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
	fields := records(out)
	// Status 1 is a conflict, but only if a tree was printed.
	if len(fields) == 0 || !state.IsObjectID(fields[0]) {
		return "", nil, err
	}
	return fields[0], slices.Compact(fields[1:]), nil
}

func (b Builder) commit(ctx context.Context, tree, message string, parents ...string) (Built, error) {
	sign, err := b.objects.gitLine(ctx, call{}, "config", "--type=bool", "--default=false", "commit.gpgsign")
	if err != nil {
		return Built{}, err
	}
	id, err := b.writeCommit(ctx, tree, message, sign == "true", parents...)
	if err != nil {
		return Built{}, err
	}
	return Built{Commit: id, Tree: tree}, b.objects.flush(loosePath(id), loosePath(tree))
}

func (b Builder) writeCommit(ctx context.Context, tree, message string, sign bool, parents ...string) (string, error) {
	return b.objects.writeCommit(ctx, newCommit{tree: tree, message: strings.TrimSpace(message) + "\n", parents: parents, sign: sign, env: b.identity})
}
