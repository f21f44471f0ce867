package state

import (
	"time"

	"apnea/internal/fault"
)

// WaitDecision is what to do after a look at a turn.
type WaitDecision int

// The decisions.
const (
	KeepWaiting WaitDecision = iota
	// TakeArtifact accepts the artifact, unless there is an objection to it.
	TakeArtifact
	// CloseAgent ends a headless agent that has outlived its artifact.
	CloseAgent
	// EndAttempt records that the agent is done and left nothing acceptable, and
	// AlreadyEnded says that this has been recorded.
	EndAttempt
	AlreadyEnded
	// Nudge reminds an idle agent, and Extend gives a working one more time.
	Nudge
	Extend
	TimeOut
)

const (
	// QuietTime is how long a file that is written in place must rest before it
	// is read.
	QuietTime = 250 * time.Millisecond
	// ExitGrace is how long a headless agent may outlive its artifact.
	ExitGrace = 7 * time.Second
	// errorRest is how long a pane must rest on an error before it is believed,
	// because clients show errors that they go on to get over.
	errorRest       = 3 * time.Second
	idleBeforeNudge = time.Minute
	leastExtension  = 2 * time.Minute
	finalGrace      = 3 * time.Minute
)

// CanWaitForTurn refuses a wait when no turn is under way.
func (r *Run) CanWaitForTurn() error {
	if !r.Working() {
		return fault.Gate(GateWait, "nothing is pending, so there is nothing to wait for")
	}
	return nil
}

// Decide is the waiting policy.
func (t *Turn) Decide(o Observation) WaitDecision {
	settled := o.Artifact != ArtifactMissing && t.SettlesIn(o) <= 0
	failedAtRest := o.ShowsFailure && o.IdleFor >= errorRest
	switch {
	case o.Artifact.parses() && !settled:
		return KeepWaiting
	case o.Artifact.parses() && t.headlessAndRunning(o):
		return CloseAgent
	case o.Artifact.parses():
		return TakeArtifact
	case t.Ended != nil:
		return AlreadyEnded
	case o.Agent == AgentOver, o.Agent == AgentIdle && (settled || failedAtRest):
		return EndAttempt
	}
	return t.decideByClock(o)
}

func (t *Turn) decideByClock(o Observation) WaitDecision {
	idle := o.Agent == AgentIdle
	switch {
	case !t.isLate(o.Now) && idle && t.NudgedAt == nil && (o.Unprompted || o.IdleFor >= idleBeforeNudge):
		return Nudge
	case !t.isLate(o.Now):
		return KeepWaiting
	case o.Agent == AgentWorking && !t.Extended:
		return Extend
	case idle && !t.FinalGrace:
		return Nudge
	}
	return TimeOut
}

// SettlesIn is how much longer the artifact must stay as it is before it counts
// as finished. It is not positive if there is nothing to wait for.
func (t *Turn) SettlesIn(o Observation) time.Duration {
	switch {
	case o.Artifact == ArtifactMissing, o.Agent == AgentOver:
		return 0
	case t.headlessAndRunning(o):
		return ExitGrace - o.ArtifactAge
	case o.ArrivedWhole:
		return 0
	}
	return QuietTime - o.ArtifactAge
}

func (t *Turn) headlessAndRunning(o Observation) bool {
	return t.Mode == Headless && o.Agent != AgentOver
}

func (t *Turn) isLate(now time.Time) bool { return t.Deadline != nil && now.UnixMilli() >= *t.Deadline }

// Nudge records a reminder. The one at the deadline brings a final grace.
func (r *Run) Nudge(now time.Time) Event {
	r.Turn.NudgedAt = new(now.UnixMilli())
	if r.Turn.isLate(now) {
		r.Turn.FinalGrace = true
		r.Turn.Deadline = new(now.Add(finalGrace).UnixMilli())
	}
	return r.newEvent(EventNudged)
}

// Extend gives a working agent more time, once.
func (r *Run) Extend(now time.Time, timeout time.Duration) Event {
	r.Turn.Extended = true
	r.Turn.Deadline = new(now.Add(max(timeout/2, leastExtension)).UnixMilli())
	return r.newEvent(EventExtended)
}
