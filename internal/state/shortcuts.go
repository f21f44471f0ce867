package state

// A shortcut is a turn that no agent has to take, because an earlier artifact holds
// what it would bring, or because it would add nothing.

// CodeTaken marks the acceptance of an artifact that apnea took from an earlier one.
const CodeTaken = "taken"

// hasShortcut reports whether the turn that is due can be saved.
func (r *Run) hasShortcut(p Policy) bool {
	if !p.Shortcuts || r.Rework != "" || r.forgone == r.Step {
		return false
	}
	switch r.Step {
	case PlanReview:
		// The code's reviewer judges such a plan by what comes of it.
		return !r.Options.ReviewPlan && r.Plan.Review == "" && len(r.Plan.Phases) == 1 && r.Planned(r.Phase.Number).HasChecks && !r.MayHaveCode()
	case PhasePackaging:
		return r.Planned(r.Phase.Number).HasChecks && r.Phase.Package.Path == "" && r.Cause.Note == ""
	case Finishing:
		return r.DescribingReview() != ""
	default:
		return false
	}
}

// ForgoShortcut has an agent take the turn that is due after all. Nothing about
// that is saved, so there is no event.
func (r *Run) ForgoShortcut() { r.forgone = r.Step }

// SkipPlanReview takes the plan as approved.
func (r *Run) SkipPlanReview() Event {
	e := r.newEvent(EventSkipped)
	e.Kind = KindPlanReview
	e.Text = "a plan of one phase is reviewed with its code"
	r.acceptPlanReview("", true)
	return e
}

// TakePackage makes the plan's section, which Slot(KindPackage) must hold by the
// next save, the phase's package.
func (r *Run) TakePackage(res Result) Event {
	e := r.newTakenEvent(KindPackage)
	r.acceptPackage(e.Artifact, res)
	r.Phase.Package.FromPlan = true
	return e
}

// DescribingReview is the path of the review that approved the run's last phase,
// if that holds a PR description.
func (r *Run) DescribingReview() string {
	if len(r.Phases) == 0 || r.Phase.Skipped {
		return ""
	}
	return r.Phases[len(r.Phases)-1].DescribingReview
}

// TakeDescription ends the run. Slot(KindPR) must hold the description by the next save.
func (r *Run) TakeDescription() Event {
	e := r.newTakenEvent(KindPR)
	r.Step = Done
	return e
}

func (r *Run) newTakenEvent(kind Kind) Event {
	e := r.newEvent(EventAccepted)
	e.Kind = kind
	e.Code = CodeTaken
	e.Artifact = r.Slot(kind)
	return e
}

// findsOutOfDate reports whether a coder hands back a package that was written
// before the code that it builds on.
func (r *Run) findsOutOfDate(res Result) bool {
	return r.Step == Coding && res.Rework == KindPackage && r.Phase.Package.FromPlan
}

// handBack has the planner package the phase, in a new round.
func (r *Run) handBack(result string) {
	r.Phase.Result = result
	r.Step = PhasePackaging
	r.Rework = KindPackage
	r.Cause = Cause{OutOfDate: true}
}
