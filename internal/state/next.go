package state

import "apnea/internal/reply"

// Verb is a command that moves a run.
type Verb string

// The verbs.
const (
	DoStart    Verb = "start"
	DoResume   Verb = "resume"
	DoDispatch Verb = "dispatch"
	DoWait     Verb = "wait"
	DoCommit   Verb = "commit"
	DoGrant    Verb = "reset-rounds"
	DoNothing  Verb = ""
)

// The tool names of legal_next.
const (
	ToolStart    = "workflow_start"
	ToolDispatch = "dispatch_role"
	ToolWait     = "workflow_wait"
	ToolCommit   = "workflow_commit_phase"
)

// Action is the way forward from a state.
type Action struct {
	Verb Verb
	// Kind is what to dispatch or wait for.
	Kind      Kind
	Redeliver bool
	// Human says that a person has to vouch for the action.
	Human bool
	// Gate is the gate that is at its cap.
	Gate string
	// Legal lists every tool that would be accepted.
	Legal []string
}

// Next names the way forward. A nil run is a repository with none.
func (r *Run) Next(roundCap int) Action {
	switch {
	case r == nil:
		return Action{Verb: DoStart, Legal: []string{ToolStart}}
	case r.Facts.Starting:
		return Action{Verb: DoResume, Legal: []string{ToolStart}}
	case r.Step == Done:
		return Action{Verb: DoNothing, Legal: []string{ToolStart}}
	case r.Commit != nil, r.Step == Committing && r.Rework == "":
		return Action{Verb: DoCommit, Legal: []string{ToolCommit}}
	case r.Working() && r.Facts.Attempt.Ended == nil:
		return Action{Verb: DoWait, Kind: r.Step.Kind(), Legal: []string{ToolWait}}
	case r.Working():
		return Action{
			Verb: DoDispatch, Kind: r.Step.Kind(), Redeliver: true, Human: r.Pending.Delivery == "",
			Legal: []string{ToolDispatch, ToolWait},
		}
	}
	a := Action{Verb: DoDispatch, Kind: r.due(), Legal: []string{ToolDispatch}}
	if r.overCap(a.Kind, roundCap) {
		a = Action{Verb: DoGrant, Kind: a.Kind, Gate: r.Gate(a.Kind), Human: true}
	}
	if r.Step == Committing {
		a.Legal = append(a.Legal, ToolCommit)
	}
	return a
}

// Command is the line that takes the action, or "" when the run is done.
func (a Action) Command() string {
	line := "apnea " + string(a.Verb)
	switch a.Verb {
	case DoNothing:
		return ""
	case DoStart:
		line += ` "<goal>"`
	case DoDispatch:
		line += " " + string(a.Kind)
	case DoGrant:
		line += " " + a.Gate
	default:
	}
	if a.Redeliver {
		line += " --redeliver"
	}
	if a.Human {
		line += " --i-am-human"
	}
	return line
}

// Guide is the action as a reply carries it.
func (a Action) Guide() reply.Guide { return reply.Guide{Legal: a.Legal, Command: a.Command()} }

// due is the only kind that may be dispatched when no turn is under way.
func (r *Run) due() Kind {
	if r.Rework != "" && r.Commit == nil && r.Step != Done {
		return r.Rework
	}
	return r.Step.Kind()
}

// Limit is the last round of a kind's gate that may be dispatched.
func (r *Run) Limit(k Kind, roundCap int) int { return r.Facts.Granted[r.Gate(k)] + roundCap }

// overCap holds back only a dispatch that opens a round, so a round that has
// begun can always be finished.
func (r *Run) overCap(k Kind, roundCap int) bool {
	if r.Rework != "" {
		return r.Round(k) >= r.Limit(k, roundCap)
	}
	return k == KindCodeReview && r.Facts.Phase.Reopened && r.Round(k) > r.Limit(k, roundCap)
}
