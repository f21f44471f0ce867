package engine

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
)

// trust refuses a state that the repository tracks, since it may have come
// with a clone, until a person has confirmed it in this very checkout.
func (tx *txn) trust(confirm bool) error {
	if tx.trusted {
		return nil
	}
	tracked, err := tx.vcs().TracksState(tx.ctx)
	if err != nil {
		return err
	}
	if checkout := tx.checkout(); tracked && (confirm || tx.run.Facts.Confirmed != checkout) {
		if !confirm {
			return fault.New(TrackedState, "the repository tracks %s, so it may have come with a clone, and its checks are code; read it and its package, then confirm once", store.StateFile).
				Try("apnea resume --i-am-human", "apnea abandon")
		}
		if err := tx.vcs().UntrackState(tx.ctx); err != nil {
			return err
		}
		if err := tx.save(tx.run.Confirm(checkout)); err != nil {
			return err
		}
	}
	tx.trusted = true
	return nil
}

// checkout names this copy of the repository in a way that a clone cannot bring
// along.
func (e *Engine) checkout() string {
	var inode uint64
	if info, err := os.Stat(e.store.Abs(state.Folder)); err == nil {
		inode = info.Sys().(*syscall.Stat_t).Ino
	}
	return store.Hash(fmt.Appendf(nil, "%d %s", inode, e.root))
}

func (e *Engine) rejects(k state.Kind, file string) bool {
	found := e.inspect(k, file)
	return found.problem == "" && found.doc.Verdict == artifact.ChangesRequired
}

// adopt fills in, from the files on disk, what a run that the TypeScript tool
// started or moved has no facts for.
func (tx *txn) adopt() error {
	r := tx.run
	found := state.Found{Now: time.Now(), Timeout: tx.cfg.Timeout(string(r.Step))}
	needed := r.Origin.Version1 || r.Pending != nil && r.Pending.Deadline == nil
	if r.Facts.Phase.Package.Path != r.Package {
		if pack := tx.inspect(state.KindPackage, r.Package); pack.exists {
			found.Package, needed = new(pack.result()), true
		}
	}
	if r.Facts.Plan.Path == "" && (r.Step != state.Planning || r.Rework != "") {
		if plan := tx.inspect(state.KindPlan, r.Slot(state.KindPlan)); plan.exists {
			if err := tx.store.Keep(r.PlanCopy(r.Round(state.KindPlan)), plan.text); err != nil {
				return err
			}
			found.Plan, needed = new(plan.result()), true
		}
		if review := r.Slot(state.KindPlanReview); r.Step != state.PlanReview && tx.store.Exists(review) {
			found.PlanReview = review
		}
	}
	if needed {
		tx.unsaved = new(r.Adopt(found))
	}
	return nil
}

// flush saves an adoption that no transition took along.
func (tx *txn) flush() error {
	if tx.unsaved == nil {
		return nil
	}
	return tx.save(*tx.unsaved)
}

// adoptTree gives the run a base and a reviewed tree, where it has none.
func (tx *txn) adoptTree(s vcs.Snapshot) error {
	if tx.run.Facts.Base.ID != "" && !tx.run.NeedsPin() {
		return nil
	}
	e := tx.run.AdoptTree(baseOf(s), treeOf(s))
	if e.Text != "" {
		tx.warn(e.Text)
	}
	return tx.save(e)
}

// adoptBranch makes the branch of a run that has worked without one. On jj the
// first commit does that, and what needs mending is the files of that run, which
// jj has tracked by itself.
func (tx *txn) adoptBranch() error {
	if tx.run.Facts.Base.ID != "" {
		return nil
	}
	if tx.backend == state.JJ {
		return tx.vcs().UntrackState(tx.ctx)
	}
	branches, err := tx.vcs().Branches(tx.ctx)
	if err != nil || slices.Contains(branches, Branch(tx.run)) {
		return err
	}
	return tx.vcs().Enter(tx.ctx, Branch(tx.run))
}
