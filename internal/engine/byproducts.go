package engine

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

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

func (tx *txn) settleByproducts(before string) (vcs.Snapshot, error) {
	after, err := tx.snapshot()
	if err != nil {
		return after, err
	}
	changes, err := tx.changes(before, after.Tree)
	if err != nil {
		return after, err
	}
	if err := tx.holdByproducts(pathsOf(changes, true)); err != nil {
		return after, err
	}
	return after, tx.store.Remove(checkingMark(tx.run))
}

// recoverByproducts accounts for a check that was killed. If that cannot be
// done, its files stay in the phase, where the review sees them.
func (tx *txn) recoverByproducts() error {
	before, err := tx.store.Read(checkingMark(tx.run))
	if err != nil {
		return nil
	}
	if _, err := tx.settleByproducts(string(before)); err == nil || tx.ctx.Err() != nil {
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
	made := slices.DeleteFunc(after, func(file string) bool {
		_, old := slices.BinarySearch(before, file)
		return old
	})
	return cmp.Or(runErr, tx.holdByproducts(made))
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
