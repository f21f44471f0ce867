package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"apnea/internal/state"
	"apnea/internal/vcs"
)

func treeOf(s vcs.Snapshot) state.Tree { return state.Tree{ID: s.Tree, Head: s.Head} }
func baseOf(s vcs.Snapshot) state.Tree { return state.Tree{ID: s.HeadTree, Head: s.Head} }

// snapshot records the working copy, which must be on the run's branch, and
// that on the phase's base.
func (tx *txn) snapshot() (vcs.Snapshot, error) {
	if err := tx.adoptBranch(); err != nil {
		return vcs.Snapshot{}, err
	}
	s, err := tx.vcs().Snapshot(tx.ctx, Branch(tx.run))
	if err != nil {
		return s, err
	}
	if err := tx.requireHistory(s.Head); err != nil {
		return s, err
	}
	if err := tx.adoptTree(s); err != nil {
		return s, err
	}
	return s, tx.reconcile(s)
}

// reconcile ends the holds that a commit has overtaken: what is on the branch
// can no longer be left out, so the review has to show it.
func (tx *txn) reconcile(s vcs.Snapshot) error {
	if len(tx.run.Facts.Held) == 0 {
		return nil
	}
	uncommitted, err := tx.changes(s.HeadTree, s.Tree)
	if err != nil {
		return err
	}
	committed, err := tx.committed(s)
	if err == nil {
		tx.run.Reconcile(pathsOf(uncommitted, true), committed, tx.stamp)
	}
	return err
}

// committed lists the paths that commits since the phase's base have touched.
func (tx *txn) committed(s vcs.Snapshot) ([]string, error) {
	base := tx.run.Facts.Base
	changes, err := tx.changes(base.ID, s.HeadTree)
	if err != nil {
		return nil, err
	}
	added, err := tx.vcs().AddedBetween(tx.ctx, base.Head, s.Head)
	return append(added, pathsOf(changes, false)...), err
}

func (tx *txn) changes(from, to string) ([]vcs.Change, error) {
	return tx.vcs().Changes(tx.ctx, from, to)
}

func pathsOf(changes []vcs.Change, addedOnly bool) []string {
	var paths []string
	for _, c := range changes {
		if c.Added || !addedOnly {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

// differing lists the paths in which two trees are different work.
func (tx *txn) differing(from, to string) ([]string, error) {
	changes, err := tx.changes(from, to)
	if errors.Is(err, vcs.ErrUnknownTree) {
		return []string{"(unknown: the earlier tree is no longer in the repository)"}, nil
	}
	return tx.run.Telling(pathsOf(changes, false)), err
}

// stamp stands for a file's content and mode, or for its absence.
func (e *Engine) stamp(file string) string {
	path := filepath.Join(e.root, file)
	info, err := os.Lstat(path)
	if err != nil {
		return ""
	}
	sum := sha256.New()
	fmt.Fprint(sum, info.Mode()&(os.ModeType|0o100))
	if !info.Mode().IsRegular() {
		target, _ := os.Readlink(path)
		fmt.Fprint(sum, target)
	} else if f, err := os.Open(path); err == nil {
		defer f.Close()
		_, _ = io.Copy(sum, f) // A file that cannot be read gets another stamp, which is the safe side.
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}
