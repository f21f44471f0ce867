package state

import "apnea/internal/fault"

// Verb is a sort of action.
type Verb string

// The verbs. DoGrant, DoRaise and DoHalt need a person.
const (
	DoStart    Verb = "start"
	DoResume   Verb = "resume"
	DoDispatch Verb = "dispatch"
	DoWait     Verb = "wait"
	DoVerify   Verb = "verify"
	DoCommit   Verb = "commit"
	// DoShortcut does without a turn.
	DoShortcut Verb = "shortcut"
	// DoGrant gives a gate more rounds, and DoRaise raises a limit.
	DoGrant Verb = "grant"
	DoRaise Verb = "raise"
	// DoHalt hands the run back to its user, who can let it go on as it is.
	DoHalt    Verb = "halt"
	DoNothing Verb = "nothing"
)

// Action is the way forward from a state.
type Action struct {
	Verb Verb
	// Kind is the turn to dispatch or to wait for, or the one that is held back.
	Kind Kind
	// Redeliver marks a turn that has gone out before. Correction marks a
	// redelivery that tells the agent to mend its artifact.
	Redeliver, Correction bool
	// Human says that a person has to vouch for the action.
	Human bool
	// Gate is the gate that is at its cap, and Limits would let the run go on.
	Gate   string
	Limits Options
	// Refusal says why a person is needed. It is nil if none is.
	Refusal *fault.Error
}

// Next names the way forward under a policy. A nil run is a checkout with none.
func (r *Run) Next(p Policy) Action {
	switch {
	case r == nil:
		return Action{Verb: DoStart}
	case r.Starting:
		return Action{Verb: DoResume}
	case r.Step == Done:
		return Action{Verb: DoNothing}
	case r.Commit != nil:
		return Action{Verb: DoCommit}
	case r.Working():
		return r.nextInTurn(p)
	}
	if reason := r.reasonToHalt(p); reason != nil {
		return Action{Verb: DoHalt, Refusal: reason}
	}
	if r.Step == Committing && r.Rework == "" {
		return Action{Verb: DoCommit}
	}
	if r.hasShortcut(p) {
		return Action{Verb: DoShortcut, Kind: r.Step.Kind()}
	}
	next := r.dispatchOrHoldBack(Action{Kind: r.dueKind()}, p)
	if next.Verb == DoDispatch && next.Kind == KindCodeReview && p.VerifyBeforeReview && !r.Phase.JustChecked {
		return Action{Verb: DoVerify}
	}
	return next
}

func (r *Run) nextInTurn(p Policy) Action {
	turn := r.Turn
	unclaimed := p.Retry && turn.Pane.ID == "" && p.ModeFor(r.Options) != Manual
	switch {
	case turn.Ended == nil && !unclaimed:
		return Action{Verb: DoWait, Kind: r.Step.Kind()}
	case turn.Ended != nil && p.Retry && !turn.worthRetrying():
		return Action{Verb: DoHalt, Refusal: turn.Ended.Refusal()}
	}
	again := Action{Kind: r.Step.Kind(), Redeliver: true, Correction: turn.owesCorrection(), Human: turn.Delivery == ""}
	return r.dispatchOrHoldBack(again, p)
}

// dueKind is the only kind that may be dispatched when no turn is under way.
func (r *Run) dueKind() Kind {
	if r.Rework != "" && r.Commit == nil && r.Step != Done {
		return r.Rework
	}
	return r.Step.Kind()
}
