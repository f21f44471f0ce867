package vcs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// AddWorktree makes the branch last, so that a failure leaves its name free.
func (g *gitRepo) AddWorktree(ctx context.Context, dir, branch string) error {
	err := g.withScratch(ctx, func(s *scratch) error {
		if !exists(dir, ".git") {
			if err := g.checkOutWorktree(ctx, s, dir); err != nil {
				return err
			}
		}
		if err := g.requireWorktree(dir); err != nil {
			return err
		}
		_, head, err := openGit(dir, g.env).checkedOut(ctx)
		if err != nil {
			return err
		}
		return g.addSubmodules(ctx, s, dir, head)
	})
	if err != nil {
		return err
	}
	return Open(dir, state.Git, g.env).Enter(ctx, branch)
}

func (g *gitRepo) checkOutWorktree(ctx context.Context, s *scratch, dir string) error {
	_, head, err := g.checkedOut(ctx)
	if err != nil {
		return err
	}
	if head == "" {
		return fault.New(NoCommit, "a worktree needs a commit to start from; make one, or leave out --worktree")
	}
	_, err = g.git(ctx, call{hold: s}, "worktree", "add", "--quiet", "--detach", "--", dir, head)
	return err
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
	err := j.withScratch(ctx, func(s *scratch) error { return j.addWorkspace(ctx, s, dir, workspaceName(dir)) })
	if err != nil {
		return err
	}
	workspace := Open(dir, state.JJ, j.env)
	if err := workspace.Enter(ctx, branch); err != nil || !exists(dir, ".gitmodules") {
		return err
	}
	head, err := workspace.Head(ctx, branch)
	if err != nil {
		return err
	}
	return j.withScratch(ctx, func(s *scratch) error { return j.addSubmodules(ctx, s, dir, head) })
}

// workspaceName has a part of its own, so that it is never one of the user's.
func workspaceName(dir string) string {
	return fmt.Sprintf("apnea-%s-%.3x", filepath.Base(dir), sha256.Sum256([]byte(dir)))
}

// addWorkspace keeps a mark while jj works, since jj leaves half a workspace when
// it fails. Nobody has been told of that one, so the next try starts afresh.
func (j *jjRepo) addWorkspace(ctx context.Context, s *scratch, dir, name string) error {
	mark := name + ".adding"
	if s.dir.Exists(mark) {
		if _, err := j.jj(ctx, s, "workspace", "forget", noSnapshot, "--", name); err != nil {
			return err
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return j.requireWorkspace(dir)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(dir), 0o777), s.dir.WriteNoSync(mark, nil)); err != nil {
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
