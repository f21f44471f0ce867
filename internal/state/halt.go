package state

import (
	"fmt"
	"slices"

	"apnea/internal/fault"
)

// Driving is how the run was last being moved along.
type Driving struct {
	// Unattended holds from a call of the driver until someone dispatches a turn
	// by hand. Replies then point back to the driver.
	Unattended bool `json:"unattended,omitempty"`
	// Pauses are those that the driver's last call asked for.
	Pauses []Pause `json:"pauses,omitempty"`
	// PausedAt names the gate and round of the last pause, which is not repeated.
	PausedAt string `json:"paused,omitempty"`
}

// Pause is a point at which a driver can be told to stop.
type Pause string

// The pauses.
const (
	PausePlan   Pause = "plan"
	PauseCommit Pause = "commit"
)

// Drive records that a driver takes the run on. Whoever starts one has seen why
// the last one stopped, so an ended turn gets fresh tries.
func (r *Run) Drive(pauses []Pause) Event {
	r.Driving.Unattended = true
	r.Driving.Pauses = pauses
	if r.Turn != nil {
		r.Turn.Setbacks = Setbacks{}
		if r.Turn.Ended != nil {
			r.Turn.Ended.Acknowledged = true
		}
	}
	return r.newEvent(EventResumed)
}

// AskedToStop is the refusal to begin anything after a request to stop.
func AskedToStop() *fault.Error { return fault.New(Paused, "stopped, as you asked") }

// mostIdleReworks is the number of reworks in a row that may change nothing.
const mostIdleReworks = 2

// reasonToHalt says why, between two turns, the run goes back to its user.
func (r *Run) reasonToHalt(p Policy) *fault.Error {
	pause, key := r.pauseHere()
	switch {
	case p.StopAsked:
		return AskedToStop()
	case p.StopOnStall && r.Phase.IdleReworks >= mostIdleReworks:
		return fault.New(Stalled, "the coder left the tree unchanged in two reworks running; tell it what is missing, change the package, or approve the work as it is")
	case p.EndWithPlan && r.RunsOnWithoutPlan():
		return fault.New(Stalled, "the plan lists no phases, and %d have gone by with none marked as the last; finish the run, amend the plan, or go on", len(r.Phases))
	case !p.Pause || !slices.Contains(r.Driving.Pauses, pause) || r.Driving.PausedAt == key:
		return nil
	case pause == PausePlan:
		return fault.New(Paused, "paused: the plan is approved").With(fault.Details{Step: string(r.Step), Artifact: r.Slot(KindPlan)})
	}
	return fault.New(Paused, "paused: the phase is approved, and not yet committed").With(fault.Details{Step: string(r.Step), Artifact: r.Phase.Review})
}

// pauseHere returns the pause that the run stands at, if any, and a key that
// tells this stay from a later one.
func (r *Run) pauseHere() (pause Pause, key string) {
	keyOf := func(k Kind) string { return fmt.Sprintf("%s:%d", r.Gate(k), r.Round(k)) }
	switch {
	case r.Step == PhasePackaging && r.Plan.JustApproved:
		return PausePlan, keyOf(KindPlan)
	case r.Step == Committing && r.Rework == "":
		return PauseCommit, keyOf(KindCode)
	}
	return "", ""
}

// Halt records that the run waits for a person. A pause or a stall stops the run
// once, so that the next driver goes on.
func (r *Run) Halt(reason *fault.Error) Event {
	switch {
	case reason.Code == Stalled && r.RunsOnWithoutPlan():
		r.Driving.PausedAt = r.endlessPlanKey()
	case reason.Code == Stalled && !r.Working():
		r.Phase.IdleReworks = 0
	case reason.Code == Paused && reason.Step != "":
		_, r.Driving.PausedAt = r.pauseHere()
	}
	return r.Remark(EventStopped, string(reason.Code), reason.Message)
}
