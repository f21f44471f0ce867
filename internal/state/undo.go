package state

import (
	"slices"

	"apnea/internal/fault"
)

// Undone is a phase that a person took back, and that is to be built again.
type Undone struct {
	Phase int `json:"phase"`
	// Ref names the commit that was taken back.
	Ref  string `json:"ref"`
	Note string `json:"note,omitempty"`
	// Reverted says that the commit is still on the branch, with a revert after it.
	Reverted bool `json:"reverted,omitempty"`
}

// PhaseToUndo returns the index of the last finished phase that changed something.
func (r *Run) PhaseToUndo() (int, error) {
	switch {
	case r.Commit != nil:
		return 0, fault.Gate(GateCommit, "a commit is under way; let it finish first")
	case r.Lineage.Merge != nil:
		return 0, r.refuseDuringMerge()
	case r.Step.InPlan() && len(r.Phases) > 0:
		return 0, r.refuseStep("the plan is being changed; let its review finish first")
	}
	for i, phase := range slices.Backward(r.Phases) {
		if phase.IsMerge {
			return 0, r.refuseStep("the last phase is a merge, which cannot be taken back without the commits that it took in; ask for a change with a revision")
		}
		if phase.ID != "" || phase.Kept {
			return i, nil
		}
	}
	return 0, r.refuseStep("the run has committed no phase, so there is nothing to take back")
}

// Undo goes back to the start of the ith finished phase. head is the branch's
// commit, and base the one without the phase's work.
func (r *Run) Undo(i int, undone Undone, head string, base Tree) Event {
	phase := r.Phases[i]
	r.withdrawTurn()
	for later := phase.Phase + 1; later <= r.Phase.Number; later++ {
		r.skipUsedRounds(later)
	}
	r.Phases = r.Phases[:i]
	r.openPhase(phase.Phase)
	r.moveTo(head, base)
	r.Plan.JustApproved = false
	undone.Phase = phase.Phase
	r.Lineage.Undone = &undone
	e := r.newEvent(EventUndone)
	e.Commit = phase.ID
	e.Text = phase.Subject + ", kept as " + undone.Ref
	e.By = person
	return e
}
