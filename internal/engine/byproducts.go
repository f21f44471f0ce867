package engine

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"apnea/internal/backup"
	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// checkingMark exists while a check or hook runs, and holds the tree from before
// it. After a kill, it tells the next command which files that made.
func checkingMark(r *state.Run) string { return path.Join(r.Dir(), "checking") }

// runTrackingByproducts runs checks or hooks between two snapshots, puts back what
// vanished, holds the files that they made, and returns the files of the phase that
// they changed. who names them in a message.
//
// work calls begin before it starts anything. If it never does, no snapshot is taken.
func (tx *Tx) runTrackingByproducts(who string, work func(begin func() error) error) (altered []string, err error) {
	var before vcs.Snapshot
	var suspects map[string]time.Time
	begun := false
	err = work(func() (err error) {
		if before, err = tx.snapshot(); err != nil {
			return err
		}
		if err := cmp.Or(tx.save(), tx.beginWork(backup.Work{Who: who})); err != nil {
			return err
		}
		begun = true
		suspects = tx.workcopy().WrittenAt(tx.Run.HeldAs(state.Suspect))
		tx.forgetSnapshot()
		return tx.store.WriteNoSync(checkingMark(tx.Run), []byte(before.Tree))
	})
	switch {
	case !begun:
		return nil, err
	case err != nil:
		tx.settleAfterInterrupt(who, before.Tree)
		return nil, err
	}
	if err := tx.confirmSuspects(suspects); err != nil {
		return nil, err
	}
	if err := tx.settleByproducts(who, before.Tree); err != nil {
		return nil, err
	}
	return tx.workcopy().ChangedWork(tx.ctx, before.Tree, tx.tree.Tree)
}

// confirmSuspects makes by-products of the suspects that a check has written again
// just as they were. A formatter would have changed them, or left them alone.
func (tx *Tx) confirmSuspects(writtenAt map[string]time.Time) error {
	tracker := tx.workcopy()
	same := slices.DeleteFunc(tracker.WrittenSince(writtenAt), func(file string) bool { return tracker.Stamp(file) != tx.Run.Held[file].Stamp })
	if len(same) == 0 {
		return nil
	}
	return tx.holdByproducts(same)
}

// settleAfterInterrupt looks at what an interrupted check made, before anyone adds
// files of their own. If that fails, the mark stays for the next command.
func (tx *Tx) settleAfterInterrupt(who, before string) {
	if tx.endWork() != nil {
		return
	}
	interrupted := tx.ctx
	lingering, cancel := proc.Linger(interrupted, time.Second)
	defer cancel()
	tx.ctx = lingering
	_ = tx.settleByproducts(who, before)
	tx.ctx = interrupted
}

func (tx *Tx) settleByproducts(who, before string) error {
	// A check may have deleted the file that hides .apnea/.
	if err := tx.store.CreateVisible(); err != nil {
		return err
	}
	if err := tx.endWork(); err != nil {
		return err
	}
	if err := tx.putBackPhase(who, before); err != nil {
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
	held := maps.Clone(tx.Run.Held)
	tx.Run.RestampUsersFiles(tx.workcopy().Stamp)
	if err := tx.holdByproductsSince(held, made); err != nil {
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
	err = tx.settleByproducts("a check or hook", string(before))
	tx.forgetSnapshot()
	if err == nil || !errors.Is(err, vcs.ErrUnknownTree) && len(fault.From(err).Paths) == 0 {
		return err
	}
	return tx.store.Remove(checkingMark(tx.Run))
}

func (tx *Tx) holdByproducts(made []string) error {
	return tx.holdByproductsSince(maps.Clone(tx.Run.Held), made)
}

// holdByproductsSince saves only if the holds then differ from the given ones.
func (tx *Tx) holdByproductsSince(before map[string]state.Hold, made []string) error {
	event := tx.Run.NoteByproducts(made, tx.workcopy().Stamp)
	if maps.Equal(before, tx.Run.Held) {
		return nil
	}
	return tx.save(event)
}
