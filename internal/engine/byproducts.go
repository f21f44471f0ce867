package engine

import (
	"errors"
	"maps"
	"path"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// checkingMark exists while a check or hook runs, and holds the tree from before
// it. After a kill, it tells the next command which files that made.
func checkingMark(r *state.Run) string { return path.Join(r.Dir(), "checking") }

// runTrackingByproducts runs checks or hooks between two snapshots, holds the files
// that they made, and returns the files of the phase that they changed.
//
// work calls begin before it starts anything. If it never does, no second snapshot
// is taken.
func (tx *Tx) runTrackingByproducts(work func(begin func() error) error) (altered []string, err error) {
	before, err := tx.snapshot()
	if err != nil {
		return nil, err
	}
	begun := false
	err = work(func() error {
		if err := tx.save(); err != nil {
			return err
		}
		begun = true
		tx.forgetSnapshot()
		return tx.store.WriteNoSync(checkingMark(tx.Run), []byte(before.Tree))
	})
	switch {
	case !begun:
		return nil, err
	case err != nil:
		tx.settleAfterInterrupt(before.Tree)
		return nil, err
	}
	if err := tx.settleByproducts(before.Tree); err != nil {
		return nil, err
	}
	return tx.workcopy().ChangedWork(tx.ctx, before.Tree, tx.tree.Tree)
}

// settleAfterInterrupt looks at what an interrupted check made, before anyone adds
// files of their own. If that fails, the mark stays for the next command.
func (tx *Tx) settleAfterInterrupt(before string) {
	interrupted := tx.ctx
	lingering, cancel := proc.Linger(interrupted, time.Second)
	defer cancel()
	tx.ctx = lingering
	_ = tx.settleByproducts(before)
	tx.ctx = interrupted
}

func (tx *Tx) settleByproducts(before string) error {
	// A check may have deleted the file that hides .apnea/.
	if err := tx.store.CreateVisible(); err != nil {
		return err
	}
	after, err := tx.snapshot()
	if err != nil {
		return err
	}
	made, err := tx.workcopy().MadeSince(tx.ctx, before, after)
	if err != nil {
		return err
	}
	if err := tx.holdByproducts(made); err != nil {
		return err
	}
	return tx.store.Remove(checkingMark(tx.Run))
}

// recoverByproducts accounts for a check that was killed. If the tree is not one
// that can be recorded, its files stay in the phase, for the review.
func (tx *Tx) recoverByproducts() error {
	before, err := tx.store.Read(checkingMark(tx.Run))
	if err != nil {
		return nil
	}
	err = tx.settleByproducts(string(before))
	tx.forgetSnapshot()
	if err == nil || !errors.Is(err, vcs.ErrUnknownTree) && len(fault.From(err).Paths) == 0 {
		return err
	}
	return tx.store.Remove(checkingMark(tx.Run))
}

func (tx *Tx) holdByproducts(made []string) error {
	before := maps.Clone(tx.Run.Held)
	event := tx.Run.NoteByproducts(made, tx.workcopy().Stamp)
	if maps.Equal(before, tx.Run.Held) {
		return nil
	}
	return tx.save(event)
}
