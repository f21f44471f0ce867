// Package view shows a run: as a line, a live screen or a page. It only reads.
// Text from a file is made plain before it is shown.
package view

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"apnea/internal/state"
	"apnea/internal/text"
)

// Span writes a duration with its two largest units.
func Span(d time.Duration) string {
	d = max(d, 0)
	switch s := int(d.Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%ds", s)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", s/60, s%60)
	default:
		return fmt.Sprintf("%dh%02dm", s/3600, s/60%60)
	}
}

func millis(ms int64) time.Duration { return time.Duration(ms) * time.Millisecond }

// Spent writes the parts of a usage that are known.
func Spent(u state.Usage) string {
	var took, tokens, cost string
	if u.Millis > 0 {
		took = Span(millis(u.Millis))
	}
	if u.Tokens > 0 {
		tokens = thousands(u.Tokens) + " tokens"
	}
	if u.Cost > 0 {
		cost = dollars(u.Cost)
	}
	return join(", ", took, tokens, cost)
}

func thousands(n int64) string {
	switch {
	case n < 1000:
		return fmt.Sprint(n)
	case n < 999_950:
		return fmt.Sprintf("%.1fk", float64(n)/1e3)
	default:
		return fmt.Sprintf("%.1fM", float64(n)/1e6)
	}
}

// dollars carries a tilde because every cost is a client's estimate.
func dollars(cost float64) string {
	if cost < 0.005 {
		return "<$0.01"
	}
	return fmt.Sprintf("~$%.2f", cost)
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

func noun(k state.Kind) string {
	switch k {
	case state.KindPackage:
		return "package"
	case state.KindPR:
		return "PR description"
	default:
		return spaced(k)
	}
}

func spaced[S ~string](s S) string { return strings.ReplaceAll(string(s), "_", " ") }

func shortID(commit string) string { return commit[:min(len(commit), 8)] }

// place says which part of the run an event belongs to.
func place(e state.Event) string {
	kind := e.Kind
	if e.Type == state.EventVerified || e.Type == state.EventReopened {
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

// Describe tells an event in one plain line.
func Describe(e state.Event) string {
	line := join(": ", place(e), happening(e))
	if e.By != "" {
		line += " [by a " + e.By + "]"
	}
	if spent := Spent(e.Usage); spent != "" {
		line += " (" + spent + ")"
	}
	return text.Line(line, 400)
}

func happening(e state.Event) string {
	said := text.Line(e.Text, 240)
	switch e.Type {
	case state.EventDispatched:
		return fmt.Sprintf("%s goes to %s", noun(e.Kind), cmp.Or(e.Agent, "the "+string(e.Kind.Role())))
	case state.EventAccepted:
		return noun(e.Kind) + " " + cmp.Or(verdictWords(e.Outcome), "written")
	case state.EventEnded:
		return fmt.Sprintf("%s not delivered: %s", noun(e.Kind), said)
	case state.EventVerified:
		return "checks " + string(e.Outcome)
	case state.EventCommitted:
		if e.Commit == "" {
			return "nothing to commit"
		}
		return "committed " + shortID(e.Commit) + " " + said
	case state.EventStopped:
		return join(": ", "needs you", said)
	case state.EventHeld:
		return join(": ", "files for the commit sorted", text.List(e.Paths))
	case state.EventAmended:
		return join(": ", cmp.Or(noun(e.Kind), "goal")+" amended", said)
	case state.EventGranted:
		return "more rounds for " + said
	case state.EventNudged:
		return "reminded the idle agent"
	case state.EventExtended:
		return "gave the agent more time"
	case state.EventOptions:
		return "options changed"
	default:
		return join(": ", spaced(e.Type), said, text.List(e.Paths))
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
	return e.Type == state.EventCreated || e.Type == state.EventCommitting ||
		e.Type == state.EventAdopted && e.Text == "" || e.Type == state.EventHeld && len(e.Paths) == 0
}

// tone is how something turned out. Its values are the report's CSS classes.
type tone string

const (
	neutral tone = ""
	good    tone = "good"
	bad     tone = "bad"
	active  tone = "active"
)

func toneOf(e state.Event) tone {
	switch {
	case e.Outcome == state.ChangesRequired, e.Outcome == state.Failed, e.Type == state.EventEnded,
		e.Type == state.EventStopped, e.Type == state.EventRejected, e.Type == state.EventReopened:
		return bad
	case e.Outcome != "", e.Type == state.EventCommitted, e.Type == state.EventApproved:
		return good
	}
	return neutral
}
