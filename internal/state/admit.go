package state

import (
	"cmp"

	"apnea/internal/fault"
)

// Request asks for a dispatch.
type Request struct {
	Kind      Kind
	Redeliver bool
	// Rework asserts that rework is due.
	Rework bool
	// Mode replaces the run's own.
	Mode Mode
}

// Admission is a request that may go out.
type Admission struct {
	Kind     Kind
	Round    int
	Artifact string
	Mode     Mode
	// Again marks a redelivery, and Correction is as in Action.
	Again, Correction bool
	// Unattended is what becomes of Driving.Unattended.
	Unattended bool
}

// Admit is the test that every dispatch passes, a retry too. It says in which
// round and mode the turn goes out.
func (r *Run) Admit(req Request, p Policy) (Admission, error) {
	admit := r.admitNew
	if r.Working() {
		admit = r.admitAgain
	}
	admitted, err := admit(req, p)
	if err != nil {
		return Admission{}, err
	}
	if held := r.dispatchOrHoldBack(Action{Kind: req.Kind, Redeliver: admitted.Again}, p); held.Refusal != nil {
		return Admission{}, held.Refusal
	}
	admitted.Mode = cmp.Or(req.Mode, admitted.Mode, p.ModeFor(r.Options))
	// A correction follows from waiting, which does not change who drives the run.
	admitted.Unattended = p.Retry || admitted.Correction && r.Driving.Unattended
	return admitted, nil
}

// dispatchOrHoldBack gives a dispatch its verb: DoDispatch, or what a person has
// to do first. Next and Admit both go through it, so they cannot disagree.
func (r *Run) dispatchOrHoldBack(a Action, p Policy) Action {
	raised, overBudget := r.overBudget(p)
	switch {
	case p.StopAsked:
		return Action{Verb: DoHalt, Refusal: AskedToStop()}
	case !a.Redeliver && r.overCap(a.Kind, p.RoundCap):
		return Action{Verb: DoGrant, Kind: a.Kind, Gate: r.Gate(a.Kind), Human: true, Refusal: r.refuseAtCap(a.Kind, p.RoundCap)}
	case overBudget != nil:
		a.Verb = DoRaise
		a.Limits = raised
		a.Refusal = overBudget
	default:
		a.Verb = DoDispatch
	}
	return a
}

func (r *Run) admitNew(req Request, _ Policy) (Admission, error) {
	switch due := r.dueKind(); {
	case req.Redeliver:
		return Admission{}, fault.Gate(GateRedelivery, "nothing is pending, so there is nothing to redeliver")
	case req.Kind != due:
		return Admission{}, r.refuseKind(req.Kind, due)
	case req.Rework && r.Rework == "":
		return Admission{}, fault.Gate(GateRework, "--rework was given, but no rework is due; leave the flag out")
	}
	round := r.Round(req.Kind)
	if r.Rework != "" {
		round++
	}
	return Admission{Kind: req.Kind, Round: round, Artifact: r.Artifact(req.Kind, r.Phase.Number, round)}, nil
}

func (r *Run) admitAgain(req Request, p Policy) (Admission, error) {
	kind, turn := r.Step.Kind(), r.Turn
	reviewDiscarded := req.Kind == kind && turn.Ended != nil && turn.Ended.Why == Tainted
	if !req.Redeliver && !reviewDiscarded {
		return Admission{}, fault.Gate(GatePending, "%s is pending already; wait for it, or use --redeliver if its agent is gone", kind).
			With(fault.Details{Kind: string(kind), Artifact: turn.Artifact})
	}
	if req.Kind != kind {
		return Admission{}, fault.Gate(GateRedelivery, "only the pending kind, %s, can be redelivered", kind).With(r.kindDetails(req.Kind, kind))
	}
	admitted := Admission{Kind: kind, Round: r.Round(kind), Artifact: turn.Artifact, Again: true, Correction: turn.owesCorrection()}
	if admitted.Correction || p.KeepMode && turn.Mode != Manual && r.Options.Mode == "" {
		admitted.Mode = turn.Mode
	}
	return admitted, nil
}

func (r *Run) kindDetails(asked, due Kind) fault.Details {
	details := fault.Details{Step: string(r.Step), Kind: string(asked), Allowed: []string{}}
	if due != "" {
		details.Allowed = append(details.Allowed, string(due))
	}
	return details
}

func (r *Run) refuseKind(asked, due Kind) error {
	details := r.kindDetails(asked, due)
	switch {
	case due == "":
		return fault.New(WrongKind, "nothing is dispatched at the step %s", r.Step).With(details)
	case asked == r.Step.Kind():
		return fault.Gate(GateRework, "%s rework is due, and must be dispatched before %s", due, asked).With(details)
	}
	return fault.New(WrongKind, "the step %s takes %s, not %s", r.Step, due, asked).With(details)
}

func (r *Run) refuseAtCap(k Kind, roundCap int) *fault.Error {
	gate := r.Gate(k)
	return fault.Gate(GateRoundCap, "%s has used its %d rounds; grant more, approve the work as it is, or amend the %s",
		gate, r.LastRound(k, roundCap), DocumentAt(gate)).With(fault.Details{GateKey: gate, Cap: roundCap})
}

// DocumentAt names the document that the work at a gate follows.
func DocumentAt(gate string) string {
	if gate == PlanGate {
		return "plan"
	}
	return "package"
}
