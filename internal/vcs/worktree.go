package vcs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// AddWorktree makes the branch last, so that a failure leaves its name free.
func (g *gitRepo) AddWorktree(ctx context.Context, dir, branch string) error {
	err := g.withScratch(ctx, func(s *scratch) error {
		if exists(dir, ".git") {
			return g.requireWorktree(dir)
		}
		_, head, err := g.checkedOut(ctx)
		if err != nil {
			return err
		}
		if head == "" {
			return fault.New(NoCommit, "a worktree needs a commit to start from; make one, or leave out --worktree")
		}
		_, err = g.git(ctx, call{hold: s}, "worktree", "add", "--quiet", "--detach", "--", dir, head)
		return err
	})
	if err != nil {
		return err
	}
	return Open(dir, state.Git, g.env).Enter(ctx, branch)
}

func (g *gitRepo) Unsaved(ctx context.Context) ([]string, error) {
	paths, err := g.status(ctx)
	if err != nil {
		return nil, err
	}
	ref, head, err := g.checkedOut(ctx)
	if err != nil || ref != "" {
		return paths, err
	}
	out, err := g.git(ctx, call{}, "rev-list", head, "--not", "--branches", "--")
	return append(paths, commitNames(out)...), err
}

func commitNames(ids string) []string {
	var names []string
	for id := range strings.FieldsSeq(ids) {
		names = append(names, "commit "+id[:min(len(id), 12)])
	}
	return names
}

func (g *gitRepo) RemoveWorktree(ctx context.Context, dir string) error {
	return g.withScratch(ctx, func(s *scratch) error {
		_, err := g.git(ctx, call{hold: s}, "worktree", "remove", "--force", "--", dir)
		if !exists(dir) && exited(err, 128) {
			return nil
		}
		return err
	})
}

func (g *gitRepo) requireWorktree(dir string) error {
	own, common := gitDirs(dir)
	return requireLinked(dir, own != common, common, g.common)
}

func (j *jjRepo) requireWorkspace(dir string) error {
	return requireLinked(dir, MainRoot(dir, state.JJ) != filepath.Clean(dir), jjStore(dir), j.common)
}

// requireLinked refuses a folder that is not a further checkout of our store.
func requireLinked(dir string, linked bool, store, ourStore string) error {
	a, errA := os.Stat(store)
	b, errB := os.Stat(ourStore)
	if !linked || cmp.Or(errA, errB) != nil || !os.SameFile(a, b) {
		return fault.New(NotWorktree, "%s is not a worktree of this repository; move it away", dir)
	}
	return nil
}

func (j *jjRepo) AddWorktree(ctx context.Context, dir, branch string) error {
	// The name has a part of its own, so that it is never one of the user's.
	name := fmt.Sprintf("apnea-%s-%.3x", filepath.Base(dir), sha256.Sum256([]byte(dir)))
	err := j.withScratch(ctx, func(s *scratch) error { return j.addWorkspace(ctx, s, dir, name) })
	if err != nil {
		return err
	}
	return Open(dir, state.JJ, j.env).Enter(ctx, branch)
}

// addWorkspace keeps a mark while jj works, since jj leaves half a workspace when
// it fails. Nobody has been told of that one, so the next try starts afresh.
func (j *jjRepo) addWorkspace(ctx context.Context, s *scratch, dir, name string) error {
	mark := name + ".adding"
	if s.dir.Exists(mark) {
		if _, err := j.jj(ctx, s, "workspace", "forget", asItIs, "--", name); err != nil {
			return err
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return j.requireWorkspace(dir)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(dir), 0o777), s.dir.Put(mark, nil)); err != nil {
		return err
	}
	if _, err := j.jj(ctx, s, "workspace", "add", "--name="+name, "--sparse-patterns=full", "--", dir); err != nil {
		return err
	}
	if err := s.dir.Remove(mark); err != nil {
		return err
	}
	return s.dir.Sync(".")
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
	out, err := j.jj(ctx, nil, "log", asItIs, "--no-graph", "-r", "::@- ~ ::bookmarks() ~ root()", "-T", `self.commit_id() ++ "\n"`)
	return append(pathsOf(entries), commitNames(out)...), err
}

// RemoveWorktree deletes the link to the repository last, so that a second try
// still knows the folder for a workspace.
func (j *jjRepo) RemoveWorktree(ctx context.Context, dir string) error {
	if !exists(dir, ".jj", "repo") {
		_ = os.Remove(filepath.Join(dir, ".jj"))
		if err := os.Remove(dir); err == nil || !exists(dir) {
			return nil
		}
	}
	if err := j.requireWorkspace(dir); err != nil {
		return err
	}
	return j.withScratch(ctx, func(s *scratch) error {
		if exists(dir, ".jj", "working_copy", "checkout") && exists(dir, ".jj", "working_copy", "type") {
			if _, err := j.jj(ctx, s, "workspace", "forget", asItIs, "-R", dir); err != nil {
				return err
			}
		}
		if err := emptyBut(dir, ".jj"); err != nil {
			return err
		}
		if err := emptyBut(filepath.Join(dir, ".jj"), "repo"); err != nil {
			return err
		}
		return os.RemoveAll(dir)
	})
}

func emptyBut(dir, keep string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if e.Name() != keep {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, e.Name())))
		}
	}
	return err
}
