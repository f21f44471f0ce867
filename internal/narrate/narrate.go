// Package narrate puts a run and its events into words, the same in replies,
// progress lines and views. It is pure.
package narrate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"apnea/internal/state"
	"apnea/internal/text"
)

// Position is where a run stands, such as "coding, phase 2 of 3, round 1 of 5".
func Position(r *state.Run, roundCap int) string {
	parts, kind := []string{string(r.Step)}, r.CurrentKind()
	if gate := r.Gate(kind); gate != "" {
		phase := fmt.Sprintf("phase %d", r.Phase.Number)
		if r.Counted() {
			phase += fmt.Sprintf(" of %d", *r.Plan.Count)
		}
		parts = append(parts, phase, fmt.Sprintf("round %d of %d", r.Round(kind), r.LastRound(kind, roundCap)))
	}
	return strings.Join(parts, ", ")
}

// Spent writes the parts of a usage that are known.
func Spent(u state.Usage) string {
	var took, tokens, cost string
	if u.Millis > 0 {
		took = text.Span(time.Duration(u.Millis) * time.Millisecond)
	}
	if u.Tokens > 0 {
		tokens = text.Thousands(u.Tokens) + " tokens"
	}
	if u.Cost > 0 {
		cost = text.Dollars(u.Cost)
	}
	return text.Join(", ", took, tokens, cost)
}

// Noun is what a person calls a kind's artifact.
func Noun(k state.Kind) string {
	switch k {
	case state.KindPackage:
		return "package"
	case state.KindPR:
		return "PR description"
	default:
		return text.Spaced(k)
	}
}

// placeInRun says which part of the run an event belongs to.
func placeInRun(e state.Event) string {
	kind := e.Kind
	if e.Type == state.EventVerified || e.Type == state.EventReopened || e.Type == state.EventSentBack {
		kind = state.KindCode
	}
	switch {
	case e.Type == state.EventCommitted, e.Type == state.EventCommitting:
		return fmt.Sprintf("phase %d", e.Phase)
	case kind == "", kind == state.KindPR:
		return ""
	case kind == state.KindPlan, kind == state.KindPlanReview:
		return fmt.Sprintf("plan round %d", e.Round)
	}
	return fmt.Sprintf("phase %d round %d", e.Phase, e.Round)
}

// Event tells an event in one plain line.
func Event(e state.Event) string {
	if e.Type == state.EventGuarded {
		// It may hold a command, which has to stay whole.
		return strings.ReplaceAll(text.Plain(e.Text), "\n", " ")
	}
	line := text.Join(": ", placeInRun(e), whatHappened(e))
	if e.By != "" {
		line += " [by a " + e.By + "]"
	}
	if spent := Spent(e.Usage); spent != "" {
		line += " (" + spent + ")"
	}
	return text.Line(line, 400)
}

func whatHappened(e state.Event) string {
	said := text.Line(e.Text, 240)
	switch e.Type {
	case state.EventDispatched:
		return fmt.Sprintf("%s goes to %s", Noun(e.Kind), cmp.Or(e.Agent, "the "+string(e.Kind.Role())))
	case state.EventSkipped:
		return "no " + Noun(e.Kind) + ": " + said
	case state.EventAccepted:
		if e.Code == state.CodeTaken {
			return Noun(e.Kind) + " needs no turn of its own"
		}
		return Noun(e.Kind) + " " + cmp.Or(verdictWords(e.Outcome), "written")
	case state.EventEnded:
		return fmt.Sprintf("%s not delivered: %s", Noun(e.Kind), said)
	case state.EventVerified:
		return "checks " + string(e.Outcome)
	case state.EventCommitted:
		if e.Commit == "" {
			return "nothing to commit"
		}
		return fmt.Sprintf("committed %.12s %s", e.Commit, said)
	case state.EventStopped:
		return text.Join(": ", "needs you", said)
	case state.EventReopened:
		return "reopened: " + said
	case state.EventHeld:
		return text.Join(": ", "noted whose files these are", text.List(e.Paths))
	case state.EventAmended:
		return text.Join(": ", cmp.Or(Noun(e.Kind), "goal")+" amended", said)
	case state.EventGranted:
		return "more rounds for " + said
	case state.EventNudged:
		return "reminded the idle agent"
	case state.EventExtended:
		return "gave the agent more time"
	case state.EventOptions:
		return "options changed"
	default:
		return text.Join(": ", text.Spaced(e.Type), said, text.List(e.Paths))
	}
}

func verdictWords(o state.Outcome) string {
	switch o {
	case state.Approved:
		return "approves"
	case state.ChangesRequired:
		return "asks for changes"
	default:
		return ""
	}
}

// Routine reports whether an event is bookkeeping that a person can do without.
func Routine(e state.Event) bool {
	return e.Type == state.EventCreated || e.Type == state.EventResumed || e.Type == state.EventCommitting ||
		e.Type == state.EventAdopted && e.Text == "" || e.Type == state.EventHeld && len(e.Paths) == 0
}

// Dialog tells the user of an agent that is asking something in its pane.
func Dialog(role state.Role, attach string) string {
	return "the " + string(role) + " shows a dialog that only you may answer; go there with: " + attach
}
