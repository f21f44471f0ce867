package workcopy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// Replica shows checks a tree that the working copy does not hold. It is a
// checkout elsewhere, with the working copy's ignored files, so no file of the
// user's is moved or rewritten, and a kill leaves nothing to put back.
type Replica struct {
	vcs.Checkout
	repo     vcs.Repo
	original string
}

// MakeReplica checks a tree out under home. Each working copy always gets the
// same path, which keeps warm the caches that go by path.
func MakeReplica(ctx context.Context, repo vcs.Repo, root, home, tree, head string) (*Replica, error) {
	folder := filepath.Join(home, fmt.Sprintf("%.8x", sha256.Sum256([]byte(root))))
	checkout := vcs.Checkout{Folder: folder, Root: filepath.Join(folder, "in", filepath.Base(root)), Tree: tree, Head: head}
	replica := &Replica{Checkout: checkout, repo: repo, original: root}
	if err := replica.fill(ctx); err != nil {
		replica.Remove()
		return nil, err
	}
	return replica, nil
}

func (r *Replica) fill(ctx context.Context) error {
	submodules, err := r.repo.FillCheckout(ctx, r.Checkout)
	if err != nil {
		return err
	}
	ignored, err := r.repo.Ignored(ctx, r.Tree)
	if err != nil {
		return err
	}
	lender, err := newLender(r.original, r.Root)
	if err != nil {
		return err
	}
	defer lender.close()
	for _, submodule := range submodules {
		if err := lender.linkEntries(submodule); err != nil {
			return fmt.Errorf("give the checks %s: %w", submodule, err)
		}
	}
	for _, name := range ignored {
		if err := cmp.Or(ctx.Err(), lender.lend(strings.TrimSuffix(name, "/"))); err != nil {
			return fmt.Errorf("give the checks %s: %w", name, err)
		}
	}
	r.linkNeighbours()
	return nil
}

// linkNeighbours keeps a dependency such as `../shared` within reach.
func (r *Replica) linkNeighbours() {
	const mostNeighbours = 500
	parent := filepath.Dir(r.original)
	entries, _ := os.ReadDir(parent) // A parent that cannot be listed has nothing to offer.
	for _, entry := range entries[:min(len(entries), mostNeighbours)] {
		if entry.Name() != ".git" && entry.Name() != ".jj" {
			// This fails for the replica's own name, as it should.
			_ = os.Symlink(filepath.Join(parent, entry.Name()), filepath.Join(filepath.Dir(r.Root), entry.Name()))
		}
	}
}

// Env returns env for a check in the replica. A Python environment names the
// project by its absolute path, and would otherwise import the working copy.
func (r *Replica) Env(env proc.Env) proc.Env {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(r.Root, name))
		return err == nil
	}
	if !has("pyproject.toml") && !has("setup.py") {
		return env
	}
	importPath := r.Root
	if has("src") && !has("src/__init__.py") {
		importPath = filepath.Join(r.Root, "src")
	}
	env = env.With("PYTHONPATH=" + strings.TrimSuffix(importPath+":"+env.Get("PYTHONPATH"), ":"))
	if has(".venv") {
		// uv would point the user's own environment at the replica.
		env = env.With("UV_NO_SYNC=1")
	}
	return env
}

// CarryBack puts into the working copy the files that checks wrote in the
// replica, so that they count as they would have in place. A file is replaced
// only if mayReplace allows it.
func (r *Replica) CarryBack(ctx context.Context, mayReplace func(file string) bool) error {
	written, err := r.repo.WrittenIn(ctx, r.Checkout)
	if err != nil || len(written) == 0 {
		return err
	}
	lender, err := newLender(r.original, r.Root)
	if err != nil {
		return err
	}
	defer lender.close()
	for _, file := range written {
		info, err := lender.replica.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || !mayReplace(file) {
			continue
		}
		if err := lender.original.CopyFrom(lender.replica, file, file); err != nil {
			return fmt.Errorf("copy %s, which the checks wrote: %w", file, err)
		}
	}
	return nil
}

// Remove deletes the replica. What it cannot delete goes with the next one.
func (r *Replica) Remove() { _ = disk.RemoveTree(r.Folder) }

// CommitTree is the tree that a commit of this snapshot would hold.
func (t Tracker) CommitTree(ctx context.Context, s vcs.Snapshot) (string, error) {
	return t.Repo.Revert(ctx, s.Tree, s.HeadTree, t.Run.LeftOutFiles())
}

// MayReplace reports whether a check's version of a file may take the place of the
// working copy's. That needs the file to be absent, or else a check's own, or the very
// one that the check was given at a moment: nobody has touched it since.
func (t Tracker) MayReplace(file string, given time.Time) bool {
	if t.Run.IsLeftOut(file) && t.Run.Held[file].Why != state.Byproduct {
		return false
	}
	info, err := os.Lstat(filepath.Join(t.Root, file))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return info.Mode().IsRegular() && info.ModTime().Before(given)
}
