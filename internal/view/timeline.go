package view

import (
	"cmp"
	"fmt"

	"apnea/internal/narrate"
	"apnea/internal/state"
)

// lane is one row of the report's timeline.
type lane struct {
	Name string
	Bars []bar
}

// bar is a turn, a verify or a commit. Left and Width are percentages.
type bar struct {
	Left, Width, Title string
	Tone               tone
}

// longestPause is how much of a wait between turns the timeline shows, so that
// a night spent waiting for a person does not squeeze the work into a sliver.
const longestPause = 5000

func (s Story) lanes() []lane {
	type stretch struct {
		from, to int64
		e        state.Event
	}
	rows := map[string][]stretch{}
	var clock, turn int64
	busy := false
	for i, e := range s.Events {
		gap := max(e.At-s.Events[max(i-1, 0)].At, 0)
		if !busy {
			gap = min(gap, longestPause+e.Usage.Millis)
		}
		clock += gap
		switch e.Type {
		case state.EventDispatched:
			turn, busy = clock, true
		case state.EventAccepted, state.EventEnded:
			if role := string(e.Kind.Role()); busy {
				rows[role] = append(rows[role], stretch{turn, clock, e})
			}
			busy = false
		case state.EventVerified:
			rows["checks"] = append(rows["checks"], stretch{max(clock-e.Usage.Millis, 0), clock, e})
		case state.EventCommitted:
			rows["commits"] = append(rows["commits"], stretch{clock, clock, e})
		default:
		}
	}
	percent := func(ms int64) string { return fmt.Sprintf("%.2f", 100*float64(ms)/float64(cmp.Or(clock, 1))) }
	var lanes []lane
	for _, name := range []string{"planner", "coder", "checks", "reviewer", "commits"} {
		l := lane{Name: name}
		for _, st := range rows[name] {
			l.Bars = append(l.Bars, bar{percent(st.from), percent(st.to - st.from), narrate.Event(st.e), toneOf(st.e)})
		}
		lanes = append(lanes, l)
	}
	return lanes
}
