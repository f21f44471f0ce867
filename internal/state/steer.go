package state

import (
	"maps"
	"slices"

	"apnea/internal/fault"
)

// Every steering transition withdraws a pending turn. The caller makes sure
// that no agent is at work on it.

// CanSteer refuses to steer a run that has ended or is inside a commit.
func (r *Run) CanSteer() error {
	switch {
	case r.Step == Done:
		return r.wrongStep("the run is done; start a new one")
	case r.Commit != nil:
		return fault.Gate(GateCommit, "a commit is under way; let it finish first")
	}
	return nil
}

func (r *Run) wrongStep(message string) error {
	return fault.New(WrongStep, "%s", message).With(fault.Details{Step: string(r.Step)})
}

// grant makes the cap count from the present round.
func (r *Run) grant(k Kind) { setKey(&r.Facts.Granted, r.Gate(k), r.Round(k)) }

// Gates lists the gates that rounds can be granted to.
func (r *Run) Gates() []string {
	return union(slices.Collect(maps.Keys(r.Rounds)), []string{PlanGate, r.Gate(KindCode)})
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
	r.withdraw()
	setKey(&r.Facts.Granted, gate, max(1, r.Rounds[gate]))
	e := r.event(EventGranted)
	e.Text, e.By = gate, person
	return e, nil
}

// withdraw takes back the pending turn, and with it the once-only notes that
// its task used up.
func (r *Run) withdraw() {
	r.Facts.NotesUsed = slices.DeleteFunc(r.Facts.NotesUsed, func(id int) bool { return slices.Contains(r.Facts.Attempt.Notes, id) })
	r.clearTurn()
}

// OpenGate returns the review that a person's verdict would stand for, and the
// path for it. A reviewer's own verdict is never replaced.
func (r *Run) OpenGate() (kind Kind, file string, err error) {
	if err := r.CanSteer(); err != nil {
		return "", "", err
	}
	switch {
	case r.Step == PlanReview, r.Step == Planning && r.Facts.Plan.Path != "", r.Step == PhasePackaging && r.Facts.JustPlanned:
		kind = KindPlanReview
	case r.Step != Planning && r.Step != Finishing && r.Package != "" && r.coded():
		kind = KindCodeReview
	default:
		return "", "", r.wrongStep("there is no plan or code to pass judgement on at the step " + string(r.Step))
	}
	if file = r.Slot(kind); r.Step != kind.Step() {
		file = Overruling(file)
	}
	return kind, file, nil
}

// Judge records a person's verdict at the open gate. tree is the working copy
// that an approval of code pins.
func (r *Run) Judge(res Result, reason string, tree Tree) (Event, error) {
	kind, file, err := r.OpenGate()
	if err != nil {
		return Event{}, err
	}
	e := Event{Type: EventRejected, Phase: r.Phase, Round: r.Round(kind), Kind: kind, Outcome: res.Verdict, Artifact: file, Text: reason, By: person}
	r.withdraw()
	if res.Verdict == Approved {
		if e.Type = EventApproved; kind == KindCodeReview && r.Pinned != tree.fingerprint() {
			r.Facts.Paused = ""
		}
		r.pin(tree, kind)
	} else {
		r.grant(kind)
	}
	r.judge(kind, file, res)
	return e, nil
}

// Finish goes to the PR description from between phases. changed lists the
// phase's uncommitted work, which must be none.
func (r *Run) Finish(changed []string) (Event, error) {
	if err := r.CanSteer(); err != nil {
		return Event{}, err
	}
	if r.Step == Finishing {
		return Event{}, r.wrongStep("the run is finishing already")
	}
	if len(changed) > 0 && r.coded() {
		return Event{}, fault.New(WrongStep, "phase %d has uncommitted work; approve it and commit it with `apnea commit --done`, or put it away first", r.Phase).
			With(fault.Details{Step: string(r.Step), Paths: changed})
	}
	r.withdraw()
	r.skipToFinishing()
	return r.event(EventFinishing), nil
}
