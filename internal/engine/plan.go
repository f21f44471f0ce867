package engine

import (
	"apnea/internal/fault"
	"apnea/internal/state"
)

// writePlan makes a text both the accepted copy of the plan and plan.md.
func (tx *Tx) writePlan(plan string) error {
	if err := tx.store.WriteWithBackup(tx.Run.Plan.Path, plan); err != nil {
		return err
	}
	return tx.store.WriteWithBackup(tx.Run.Slot(state.KindPlan), plan)
}

// writePendingPlan puts a person's plan into plan.md. That follows the save, or a
// kill could leave the run going on under a plan that nobody reviewed.
func (tx *Tx) writePendingPlan() error {
	if !tx.Run.Plan.Unwritten {
		return nil
	}
	plan, err := tx.store.ReadText(tx.Run.Plan.Path)
	if err != nil {
		return err
	}
	if err := tx.writePlan(plan); err != nil {
		return err
	}
	return tx.save(tx.Run.PlanWritten())
}

// restorePlan brings back the accepted plan, which a rework that is now withdrawn
// has set aside.
func (tx *Tx) restorePlan() error {
	r := tx.Run
	if tx.store.Exists(r.Slot(state.KindPlan)) && (r.Step != state.Planning || r.Rework != "") {
		return nil
	}
	plan, err := tx.store.ReadText(r.Plan.Path)
	if err != nil {
		return fault.New(fault.BadFile, "there is no plan to judge: %v", err).Try("apnea amend plan --note 'Write the plan again.'")
	}
	return tx.writePlan(plan)
}
