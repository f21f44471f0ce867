package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"apnea/internal/state"
	"apnea/internal/text"
)

// position is where a run stands, such as "coding, phase 2 of 3, round 1 of 5".
func position(r *state.Run, roundCap int) string {
	parts, kind := []string{string(r.Step)}, r.Current()
	if gate := r.Gate(kind); gate != "" {
		phase := fmt.Sprintf("phase %d", r.Phase)
		if r.Counted() {
			phase += fmt.Sprintf(" of %d", *r.PhaseCount)
		}
		parts = append(parts, phase, fmt.Sprintf("round %d of %d", r.Round(kind), r.Limit(kind, roundCap)))
	}
	return strings.Join(parts, ", ")
}

// Describe tells an event in one plain line.
func Describe(e state.Event) string {
	line := what(e)
	if e.By != "" {
		line += " (by a " + e.By + ")"
	}
	if e.Usage.Millis >= 1000 {
		line += " in " + (time.Duration(e.Usage.Millis) * time.Millisecond).Round(time.Second).String()
	}
	return text.Line(line, 300)
}

func what(e state.Event) string {
	turn := fmt.Sprintf("phase %d %s, round %d", e.Phase, e.Kind, e.Round)
	if e.Kind == state.KindPlan || e.Kind == state.KindPlanReview || e.Kind == state.KindPR {
		turn = fmt.Sprintf("%s, round %d", e.Kind, e.Round)
	}
	switch e.Type {
	case state.EventDispatched:
		return turn + ": sent to " + cmp.Or(e.Agent, "you")
	case state.EventAccepted, state.EventApproved, state.EventRejected:
		return turn + ": " + cmp.Or(string(e.Outcome), "accepted")
	case state.EventEnded:
		return turn + ": " + e.Text
	case state.EventVerified:
		return fmt.Sprintf("phase %d checks, round %d: %s", e.Phase, e.Round, e.Outcome)
	case state.EventCommitted:
		if e.Commit == "" {
			return fmt.Sprintf("phase %d: nothing to commit", e.Phase)
		}
		return fmt.Sprintf("phase %d: committed %.12s %s", e.Phase, e.Commit, e.Text)
	case state.EventHeld:
		return "files set apart or decided on: " + cmp.Or(text.List(e.Paths), "none")
	case state.EventAdopted:
		return cmp.Or(e.Text, "saved the state as version 2")
	case state.EventAmended:
		return strings.TrimSuffix("amended the "+cmp.Or(string(e.Kind), "goal")+": "+e.Text, ": ")
	default:
		return strings.TrimSuffix(strings.ReplaceAll(string(e.Type), "_", " ")+": "+e.Text, ": ")
	}
}
