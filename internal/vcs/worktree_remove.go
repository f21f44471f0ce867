package vcs

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
)

func (g *gitRepo) Unsaved(ctx context.Context) ([]string, error) {
	paths, err := g.status(ctx)
	if err != nil {
		return nil, err
	}
	hidden, err := g.HiddenEdits(ctx)
	if err != nil {
		return nil, err
	}
	ref, head, err := g.checkedOut(ctx)
	if err != nil {
		return nil, err
	}
	inSubmodules, err := g.unsavedInSubmodules(ctx, head)
	if err != nil {
		return nil, err
	}
	unsaved := slices.Concat(paths, hidden, inSubmodules)
	if ref != "" {
		return unsaved, nil
	}
	out, err := g.git(ctx, call{}, "rev-list", head, "--not", "--branches", "--")
	return append(unsaved, commitNames(out)...), err
}

func (j *jjRepo) Unsaved(ctx context.Context) ([]string, error) {
	snap, err := j.Snapshot(ctx, "")
	if err != nil {
		if paths := fault.From(err).Paths; len(paths) > 0 {
			return paths, nil
		}
		return nil, err
	}
	entries, err := j.compare(ctx, snap.HeadTree, snap.Tree)
	if err != nil {
		return nil, err
	}
	inSubmodules, err := j.unsavedInSubmodules(ctx, snap.Head)
	if err != nil {
		return nil, err
	}
	out, err := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "::@- ~ ::bookmarks() ~ root()", "-T", `self.commit_id() ++ "\n"`)
	return slices.Concat(pathsOf(entries), inSubmodules, commitNames(out)), err
}

func commitNames(ids string) []string {
	var names []string
	for id := range strings.FieldsSeq(ids) {
		names = append(names, "commit "+id[:min(len(id), 12)])
	}
	return names
}

// A worktree is renamed before anything in it is deleted. So one that has its name
// is whole, and one with this prefix is only ever to be deleted.
const removingPrefix = ".removing-"

func removingPath(dir string) string {
	return filepath.Join(filepath.Dir(dir), removingPrefix+filepath.Base(dir))
}

// HalfRemoved lists the worktrees in a folder whose removal was interrupted, by
// the paths that they had. It leaves out a path that is in use again.
func HalfRemoved(parent string) []string {
	entries, _ := os.ReadDir(parent) // A folder that cannot be read has none to offer.
	var dirs []string
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), removingPrefix); ok && !exists(parent, name) {
			dirs = append(dirs, filepath.Join(parent, name))
		}
	}
	return dirs
}

func (g *gitRepo) RemoveWorktree(ctx context.Context, dir string) error {
	if own, _ := gitDirs(dir); exists(own, "locked") {
		return fault.New(GitLocked, "the worktree is locked; to let it go, run `git worktree unlock %s`", dir)
	}
	return g.removeWorktree(ctx, dir, g.requireWorktree, func(s *scratch) error { return g.forgetWorktree(ctx, s, dir) })
}

// forgetWorktree drops git's record of a worktree whose folder is gone.
func (o *objects) forgetWorktree(ctx context.Context, s *scratch, dir string) error {
	_, err := o.git(ctx, call{hold: s}, "worktree", "remove", "--force", "--", dir)
	if stderrMentions(err, "is not a working tree") {
		return nil
	}
	return err
}

func (j *jjRepo) RemoveWorktree(ctx context.Context, dir string) error {
	return j.removeWorktree(ctx, dir, j.requireWorkspace, func(s *scratch) error {
		_, err := j.jj(ctx, s, "workspace", "forget", noSnapshot, "--", workspaceName(dir))
		return err
	})
}

func (o *objects) removeWorktree(ctx context.Context, dir string, require func(string) error, forget func(*scratch) error) error {
	doomed := removingPath(dir)
	if exists(dir) {
		if err := require(dir); err != nil {
			return err
		}
		if err := deleteFolder(doomed); err != nil {
			return err
		}
		if err := os.Rename(dir, doomed); err != nil {
			return fmt.Errorf("remove the worktree: %w", err)
		}
	}
	err := o.withScratch(ctx, func(s *scratch) error { return cmp.Or(o.forgetSubmodules(ctx, s, dir), forget(s)) })
	if err != nil {
		return err
	}
	return deleteFolder(doomed)
}

func deleteFolder(dir string) error {
	if err := disk.RemoveTree(dir); err != nil {
		return fmt.Errorf("remove the worktree: %w", err)
	}
	return nil
}
