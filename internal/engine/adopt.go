package engine

import (
	"time"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// TrackedState is the refusal of a state that may have come with a clone.
const TrackedState fault.Code = "tracked_state"

// requireTrust refuses a state that came from a file which the repository tracks,
// until a person has confirmed it in this very checkout.
func (tx *Tx) requireTrust(terms Terms) error {
	if !tx.store.Unconfirmed() {
		return nil
	}
	if !terms.Confirm {
		return fault.New(TrackedState, "the repository tracks %s, so it may have come with a clone, and its checks are code; read it and its package, then confirm once", store.StateFile).
			Try("apnea resume --i-am-human", "apnea abandon")
	}
	if err := tx.project.Repo().UntrackState(tx.ctx); err != nil {
		return err
	}
	if err := tx.tidy(terms); err != nil {
		return err
	}
	if err := tx.store.Remark(tx.Run, tx.Run.Confirm()); err != nil {
		return err
	}
	return tx.store.Confirm()
}

// adoptOlderRun fills in, from the files on disk, what a run that the TypeScript
// tool began or moved has no facts for. Afterwards it is a run like any other.
func (tx *Tx) adoptOlderRun() error {
	r := tx.Run
	if r.LacksPhaseList() {
		r.AdoptPhaseList(tx.project.ReadDocument(state.KindPlan, r.Plan.Path).Result().Outline)
	}
	found, err := tx.findUnpinned()
	if err != nil {
		return err
	}
	if found == (state.Found{}) && !r.NeedsAdoption() {
		return nil
	}
	if err := tx.writeBriefs(allRoles()...); err != nil {
		return err
	}
	if err := tx.save(r.Adopt(found, time.Now().Add(tx.config.Timeout(string(r.Step))))); err != nil {
		return err
	}
	if r.LacksTrees() && r.Commit == nil && r.Step != state.Done {
		// A working copy that cannot be recorded now is refused where one is needed.
		if _, err := tx.snapshot(); err != nil {
			tx.engine.warn(fault.From(err).Message)
		}
	}
	return nil
}

func (tx *Tx) findUnpinned() (found state.Found, err error) {
	r := tx.Run
	if r.LacksPackage() {
		if pack := tx.project.ReadDocument(state.KindPackage, r.Phase.Package.Path); pack.Exists {
			found.Package = new(pack.Result())
		}
	}
	if !r.LacksPlan() {
		return found, nil
	}
	if review := r.Slot(state.KindPlanReview); r.Plan.Review == "" && r.Step != state.PlanReview && tx.store.Exists(review) {
		found.PlanReview = review
	}
	if plan := tx.project.ReadDocument(state.KindPlan, r.Slot(state.KindPlan)); plan.Exists {
		found.Plan = new(plan.Result())
		err = tx.store.WriteWithBackup(r.PlanCopy(r.Round(state.KindPlan)), plan.Text)
	}
	return found, err
}

// adoptTrees gives the run a base and a reviewed tree, where it has none.
func (tx *Tx) adoptTrees(s vcs.Snapshot) error {
	if !tx.Run.LacksTrees() {
		return nil
	}
	event := tx.Run.AdoptTrees(workcopy.BaseOf(s), workcopy.TreeOf(s))
	if event.Text != "" {
		tx.engine.warn(event.Text)
	}
	return tx.save(event)
}

// adoptBranch makes the branch of a run that has worked without one. On jj the
// first commit does that, and what needs mending is the files of that run, which
// jj has tracked by itself.
func (tx *Tx) adoptBranch() error {
	repo, branch := tx.project.Repo(), project.Branch(tx.Run)
	if tx.Run.Phase.Base.ID != "" {
		return nil
	}
	if tx.Run.VCS == state.JJ {
		return repo.UntrackState(tx.ctx)
	}
	tip, err := repo.Tip(tx.ctx, branch)
	if err != nil || tip != "" {
		return err
	}
	return repo.Enter(tx.ctx, branch)
}

// acceptHistory goes on from the branch as it is, if that would be refused.
func (tx *Tx) acceptHistory() error {
	r, repo := tx.Run, tx.project.Repo()
	if r.Step == state.Done || r.Commit != nil || tx.workcopy().RequireHistory(tx.ctx) == nil {
		return nil
	}
	s, err := repo.Snapshot(tx.ctx, project.Branch(r))
	if err != nil {
		return err
	}
	if err := tx.findSuccessors(workcopy.BaseOf(s)); err != nil {
		return err
	}
	return tx.save()
}
