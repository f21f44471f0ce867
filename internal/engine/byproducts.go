package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// checkingMark exists while a check runs, and holds the tree from before it.
// After a kill, it tells the next command which files the check made.
func checkingMark(r *state.Run) string { return path.Join(r.Dir(), "checking") }

// around runs a check or a hook between two snapshots, and holds the files
// that it made. It returns the later snapshot, and the files of the phase that
// are different in it. run reports whether anything ran at all.
func (tx *txn) around(before vcs.Snapshot, run func() (bool, error)) (after vcs.Snapshot, altered []string, err error) {
	if err := tx.store.Put(checkingMark(tx.run), []byte(before.Tree)); err != nil {
		return before, nil, err
	}
	ran, err := run()
	if err != nil {
		tx.settleNow(before.Tree)
		return before, nil, err
	}
	if !ran {
		return before, nil, tx.store.Remove(checkingMark(tx.run))
	}
	if after, err = tx.settleByproducts(before.Tree); err != nil {
		return before, nil, err
	}
	altered, err = tx.differing(before.Tree, after.Tree)
	return after, altered, err
}

// settleNow looks at what an interrupted check made, before anyone adds files of
// their own. If that fails, the mark stays for the next command.
func (tx *txn) settleNow(before string) {
	ctx, cancel := proc.Linger(tx.ctx, time.Second)
	defer cancel()
	tx.ctx, ctx = ctx, tx.ctx
	_, _ = tx.settleByproducts(before)
	tx.ctx = ctx
}

func (tx *txn) settleByproducts(before string) (vcs.Snapshot, error) {
	after, err := tx.snapshot()
	if err != nil {
		return after, err
	}
	changes, err := tx.changes(before, after.Tree)
	if err != nil {
		return after, err
	}
	uncommitted, err := tx.changes(after.HeadTree, after.Tree)
	if err != nil {
		return after, err
	}
	// A file that the phase deleted and the check put back is a change to the
	// phase: to leave it out would be to commit its old version.
	fresh := pathsOf(uncommitted, true)
	slices.Sort(fresh)
	made := slices.DeleteFunc(pathsOf(changes, true), func(file string) bool { return !among(fresh, file) })
	if err := tx.holdByproducts(made); err != nil {
		return after, err
	}
	return after, tx.store.Remove(checkingMark(tx.run))
}

// recoverByproducts accounts for a check that was killed. If the tree is
// not one that can be recorded, its files stay in the phase, for the review.
func (tx *txn) recoverByproducts() error {
	before, err := tx.store.Read(checkingMark(tx.run))
	if err != nil {
		return nil
	}
	_, err = tx.settleByproducts(string(before))
	if err == nil || !errors.Is(err, vcs.ErrUnknownTree) && len(fault.From(err).Paths) == 0 {
		return err
	}
	return tx.store.Remove(checkingMark(tx.run))
}

// aroundTurn is around for an agent's turn, when the repository may be
// read-only: it compares lists of files, not snapshots.
func (tx *txn) aroundTurn(run func() error) error {
	before, err := tx.vcs().Untracked(tx.ctx)
	if err != nil {
		return err
	}
	slices.Sort(before)
	runErr := run()
	after, err := tx.vcs().Untracked(context.WithoutCancel(tx.ctx))
	if err != nil {
		return err
	}
	made := slices.DeleteFunc(after, func(file string) bool { return among(before, file) })
	return cmp.Or(runErr, tx.holdByproducts(made))
}

func among(sorted []string, file string) bool {
	_, found := slices.BinarySearch(sorted, file)
	return found
}

func (tx *txn) holdByproducts(made []string) error {
	held := maps.Clone(tx.run.Facts.Held)
	if e := tx.run.NoteByproducts(made, tx.stamp); !maps.Equal(held, tx.run.Facts.Held) {
		return tx.save(e)
	}
	return nil
}

// leftOut tells the user which files stay out of the commit.
func (tx *txn) leftOut() []string {
	made := tx.run.HeldAs(state.Byproduct)
	if len(made) > 0 {
		tx.warn("made by the checks, and left out: " + text.List(made))
	}
	return made
}
