package state

import (
	"slices"

	"apnea/internal/fault"
)

// Every steering transition withdraws the turn that is under way. The caller
// makes sure that no agent is at work on it.

// CanSteer refuses to steer a run that has ended or is inside a commit.
func (r *Run) CanSteer() error {
	switch {
	case r.Step == Done:
		return r.refuseStep("the run is done; revise it, or start a new one")
	case r.Commit != nil:
		return fault.Gate(GateCommit, "a commit is under way; let it finish first")
	}
	return nil
}

// RequireSamePhase refuses a decision that was made about a phase which has been
// committed since, while the command waited for the lock or for an editor.
// finished is how many phases were finished when the decision was made.
func (r *Run) RequireSamePhase(finished int) error {
	if len(r.Phases) == finished {
		return nil
	}
	return fault.Gate(GateCommit, "a commit was under way, and has ended the phase that this was meant for, so nothing was changed; look at the run again")
}

func (r *Run) refuseStep(message string) error {
	return fault.New(WrongStep, "%s", message).With(fault.Details{Step: string(r.Step)})
}

// Grant gives a gate a further cap of rounds. "code_review" is this phase's.
func (r *Run) Grant(gate string) (Event, error) {
	switch gate {
	case "phase-01/" + PlanGate:
		gate = PlanGate
	case string(KindCodeReview):
		gate = r.Gate(KindCode)
	}
	if !slices.Contains(r.Gates(), gate) {
		return Event{}, fault.New(UnknownGate, "%q is not a gate of this run; it has %s and %s", gate, PlanGate, r.Gate(KindCode)).
			With(fault.Details{Allowed: r.Gates()})
	}
	if err := r.CanSteer(); err != nil {
		return Event{}, err
	}
	r.withdrawTurn()
	setKey(&r.Granted, gate, max(1, r.Rounds[gate]))
	e := r.newEvent(EventGranted)
	e.Text = gate
	e.By = person
	return e, nil
}

// withdrawTurn takes back the turn, and with it the once-only notes that its task
// used up.
func (r *Run) withdrawTurn() {
	unused := r.Attempt().OnceNotes
	r.NotesUsed = slices.DeleteFunc(r.NotesUsed, func(id int) bool { return slices.Contains(unused, id) })
	r.clearTurn()
}

// OpenGate returns the review that a person's verdict would stand for, and the
// path for it. A reviewer's own verdict is never replaced.
func (r *Run) OpenGate() (kind Kind, file string, err error) {
	if err := r.CanSteer(); err != nil {
		return "", "", err
	}
	switch {
	case r.Step == PlanReview, r.Step == Planning && r.Plan.Path != "", r.Step == PhasePackaging && r.Plan.JustApproved:
		kind = KindPlanReview
	case r.Step != Planning && r.Step != Finishing && r.Phase.Package.Path != "" && r.MayHaveCode():
		kind = KindCodeReview
	default:
		return "", "", r.refuseStep("there is no plan or code to pass judgement on at the step " + string(r.Step))
	}
	if r.Step == kind.Step() {
		return kind, r.Slot(kind), nil
	}
	return kind, Overruling(r.Slot(kind)), nil
}

// Judge records a person's verdict at the open gate, with the reason in
// res.Body. tree is the working copy that an approval of code pins.
func (r *Run) Judge(res Result, tree Tree) (Event, error) {
	kind, file, err := r.OpenGate()
	if err != nil {
		return Event{}, err
	}
	e := Event{
		Type: EventRejected, Phase: r.Phase.Number, Round: r.Round(kind), Kind: kind, Outcome: res.Verdict, Artifact: file, Text: res.Body, By: person,
	}
	r.withdrawTurn()
	if res.Verdict == Approved {
		e.Type = EventApproved
		// A pause showed another tree, so it is due again.
		if kind == KindCodeReview && r.Pinned != tree.fingerprint() {
			r.Driving.PausedAt = ""
		}
		r.pinTree(tree, kind)
	} else {
		r.restartCap(kind)
	}
	r.acceptReview(kind, file, res)
	return e, nil
}

// Finish goes to the PR description from between phases. changed lists the
// phase's uncommitted work, which must be none.
func (r *Run) Finish(changed []string) (Event, error) {
	if err := r.CanSteer(); err != nil {
		return Event{}, err
	}
	if err := r.refuseDuringMerge(); err != nil {
		return Event{}, err
	}
	if r.Step == Finishing {
		return Event{}, r.refuseStep("the run is finishing already")
	}
	if len(changed) > 0 && r.MayHaveCode() {
		return Event{}, fault.New(WrongStep, "phase %d has uncommitted work; approve it and commit it with --done, or put it away first", r.Phase.Number).
			With(fault.Details{Step: string(r.Step), Paths: changed})
	}
	if err := r.requireChecksMet(); err != nil {
		return Event{}, err
	}
	r.withdrawTurn()
	r.skipToFinishing()
	return r.newEvent(EventFinishing), nil
}
