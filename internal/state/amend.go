package state

import "apnea/internal/fault"

// AmendGoal replaces the goal.
func (r *Run) AmendGoal(goal string) (Event, error) {
	if err := r.CanSteer(); err != nil {
		return Event{}, err
	}
	e := r.newEvent(EventAmended)
	e.Was = r.Goal
	e.Text = goal
	r.withdrawTurn()
	r.Goal = goal
	return e, nil
}

// Amend sends the plan or the package back to the planner with a note.
func (r *Run) Amend(k Kind, note string) (Event, error) {
	if err := r.returnToDocument(k); err != nil {
		return Event{}, err
	}
	r.Rework = ""
	if r.hasDocument(k) {
		r.Rework = k
	}
	if earlier := r.Cause.Note; earlier != "" && earlier != note {
		note = earlier + "\n\n" + note
	}
	r.Cause.Note = note
	r.Cause.Replanned = false
	e := r.newEvent(EventAmended)
	e.Kind = k
	e.Text = note
	return e, nil
}

// Supply takes a person's own plan or package in place of the planner's. The
// event names the file that must hold the text before the run is saved. Code
// that is written already goes straight to its checks and review.
func (r *Run) Supply(k Kind, res Result) (Event, error) {
	coded := r.codeHandedIn()
	if k == KindPlan {
		if err := r.CanAcceptPlan(res); err != nil {
			return Event{}, fault.New(fault.BadFile, "the plan cannot be used: %v", err)
		}
	}
	if err := r.returnToDocument(k); err != nil {
		return Event{}, err
	}
	round := r.Round(k)
	if r.hasDocument(k) {
		round++
	}
	r.Rounds[r.Gate(k)] = round
	r.Cause = Cause{}
	e := r.newEvent(EventAmended)
	e.Kind = k
	e.By = person
	if k == KindPlan {
		r.acceptPlan(res)
		r.Checks.takeFromPerson(res.ProjectChecks)
		r.Plan.Unwritten = true
		e.Artifact = r.Plan.Path
		return e, nil
	}
	e.Artifact = r.Slot(k)
	r.acceptPackage(e.Artifact, res)
	if coded {
		r.Step = CodeReview
	}
	return e, nil
}

// PlanWritten records that plan.md holds the supplied plan.
func (r *Run) PlanWritten() Event {
	r.Plan.Unwritten = false
	e := r.newEvent(EventAdopted)
	e.Text = "your plan is in place"
	return e
}

func (r *Run) hasDocument(k Kind) bool {
	if k == KindPlan {
		return r.Plan.Path != "" || r.Plan.Review != ""
	}
	return r.Phase.Package.Path != ""
}

// returnToDocument goes back to the step of a plan or package, with a fresh cap.
func (r *Run) returnToDocument(k Kind) error {
	if err := r.CanSteer(); err != nil {
		return err
	}
	if err := r.refuseDuringMerge(); err != nil && k == KindPlan {
		return err
	}
	if k == KindPackage && (r.Step.InPlan() || r.Step == Finishing) {
		return r.refuseStep("no phase is under way at the step " + string(r.Step) + "; amend the plan instead")
	}
	if r.Step == Finishing && !r.Phase.Skipped {
		r.Phase = Phase{Number: r.Phase.Number + 1, Base: r.Phase.Base}
	}
	r.withdrawTurn()
	r.Step = k.Step()
	r.Pinned = ""
	r.Phase.Skipped = false
	r.Plan.JustApproved = false
	if r.hasDocument(k) {
		r.restartCap(k)
	}
	return nil
}
