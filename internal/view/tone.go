// Package view shows a run: as a line, a live screen or a page. It only reads.
// Text from a file is made plain before it is shown.
package view

import "apnea/internal/state"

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
		e.Type == state.EventStopped, e.Type == state.EventRejected, e.Type == state.EventReopened, e.Type == state.EventSentBack:
		return bad
	case e.Outcome != "", e.Type == state.EventCommitted, e.Type == state.EventApproved:
		return good
	}
	return neutral
}
