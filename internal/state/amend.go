package state

// AmendGoal replaces the goal.
func (r *Run) AmendGoal(goal string) (Event, error) {
	if err := r.CanSteer(); err != nil {
		return Event{}, err
	}
	e := r.event(EventAmended)
	e.Was, e.Text = r.Goal, goal
	r.withdraw()
	r.Goal = goal
	return e, nil
}

// Amend sends the plan or the package back to the planner with a note.
func (r *Run) Amend(k Kind, note string) (Event, error) {
	if err := r.reopenFor(k); err != nil {
		return Event{}, err
	}
	if r.Rework = ""; r.written(k) {
		r.Rework = k
	}
	if earlier := r.Facts.Cause.Note; earlier != "" && earlier != note {
		note = earlier + "\n\n" + note
	}
	r.Facts.Cause.Note, r.Facts.Cause.Replanned = note, false
	e := r.event(EventAmended)
	e.Kind, e.Text = k, note
	return e, nil
}

// Supply takes a person's own plan or package in place of the planner's. The
// event names the file that must hold the text before the run is saved. Code
// that is written already goes straight to its checks and review.
func (r *Run) Supply(k Kind, res Result) (Event, error) {
	coded := r.handedIn()
	if err := r.reopenFor(k); err != nil {
		return Event{}, err
	}
	round := r.Round(k)
	if r.written(k) {
		round++
	}
	r.Rounds[r.Gate(k)] = round
	e := r.event(EventAmended)
	e.Kind, e.By, e.Artifact = k, person, r.Slot(k)
	r.Facts.Cause = Cause{}
	if k == KindPlan {
		r.takePlan(res)
		e.Artifact, r.Facts.PlanOwed = r.Facts.Plan.Path, true
		return e, nil
	}
	r.takePackage(e.Artifact, res)
	if coded {
		r.Step = CodeReview
	}
	return e, nil
}

// PlanWritten records that plan.md holds the supplied plan.
func (r *Run) PlanWritten() Event {
	r.Facts.PlanOwed = false
	e := r.event(EventAdopted)
	e.Text = "your plan is in place"
	return e
}

func (r *Run) written(k Kind) bool {
	if k == KindPlan {
		return r.Facts.Plan.Path != "" || r.Facts.PlanReview != ""
	}
	return r.Package != ""
}

// reopenFor goes back to the step of a plan or package, with a fresh cap.
func (r *Run) reopenFor(k Kind) error {
	if err := r.CanSteer(); err != nil {
		return err
	}
	if k == KindPackage && (r.Step.InPlan() || r.Step == Finishing) {
		return r.wrongStep("no phase is under way at the step " + string(r.Step) + "; amend the plan instead")
	}
	if r.Step == Finishing && !r.Facts.Skipped {
		r.Phase, r.Package, r.Review = r.Phase+1, "", ""
	}
	r.withdraw()
	r.Step, r.Pinned, r.Facts.Skipped, r.Facts.JustPlanned = k.Step(), "", false, false
	if r.written(k) {
		r.grant(k)
	}
	return nil
}
