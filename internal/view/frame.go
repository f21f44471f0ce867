package view

import (
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"apnea/internal/narrate"
	"apnea/internal/state"
	"apnea/internal/text"
)

// twoColumns is the width from which the history gets a column of its own.
const twoColumns = 120

// Frame draws the run in at most width by height cells. With history it fills
// a screen; without, it takes only the rows that it needs, to sit under a log.
func (p Paint) Frame(s Story, width, height int, history bool) []string {
	rows := []string{spread(p.bold("apnea")+"  "+text.Line(s.Run.Slug, 80), narrate.Spent(s.total()), width)}
	if history {
		rows = append(rows, p.dim(text.Line(s.Run.Goal, max(width, 1))))
	}
	headline, advice, t := s.present()
	now := []string{p.mark(t) + " " + p.bold(headline)}
	for _, line := range first(wrap(advice, width-2), 3) {
		now = append(now, "  "+p.tinted(t, line))
	}
	wide, left := history && width >= twoColumns, width
	if wide {
		left = width / 2
	}
	room := height - len(rows) - len(now)
	main := p.stages(s, left, max(room/3, min(room, 3)))
	if history {
		main = append([]string{p.rule("Phases", left)}, main...)
	}
	switch {
	case wide:
		main = append(main, p.history(s, left, room-len(main))...)
		main = beside(main, p.details(s, width-left-3, room), left)
	case history:
		main = append(main, p.details(s, width, room-len(main))...)
		main = append(main, p.history(s, width, room-len(main))...)
	default:
		main = append(main, p.details(s, width, room-len(main))...)
	}
	rows = first(slices.Concat(rows, now, main), height)
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, width, "…")
	}
	return rows
}

// stages lists the plan and the phases, in a window around the current one.
func (p Paint) stages(s Story, width, height int) []string {
	stages := s.stages()
	current := slices.IndexFunc(stages, func(st stage) bool { return st.Tone == active })
	if current < 0 {
		current = len(stages)
	}
	from := max(0, min(current-height/2, len(stages)-height))
	var rows []string
	for _, st := range first(stages[from:], height) {
		var rounds string
		if st.Rounds > 0 {
			rounds = text.Count(st.Rounds, "round")
		}
		title := st.Title
		if st.Tone == neutral {
			title = p.dim(title)
		}
		rows = append(rows, spread(p.mark(st.Tone)+" "+title, p.dim(text.Join("  ", st.Commit, rounds)), width))
	}
	return rows
}

// details shares the rows between the latest findings and the agent's output.
func (p Paint) details(s Story, width, height int) []string {
	output := wrap(s.Output, width)
	var rows []string
	if e, body := s.findings(); body != "" && height > 1 {
		lines, share := wrap(body, width), height-1
		if len(output) > 0 {
			share = max(height/2, height-len(output)-1) - 1
		}
		if e.Outcome == state.Failed {
			lines = last(lines, share)
		}
		rows = append([]string{p.rule(p.tinted(toneOf(e), narrate.Event(e)), width)}, first(lines, share)...)
	}
	if room := height - len(rows) - 1; len(output) > 0 && room > 0 {
		rows = append(append(rows, p.rule("Agent output", width)), last(output, room)...)
	}
	return rows
}

func (p Paint) history(s Story, width, height int) []string {
	var rows []string
	for _, e := range slices.Backward(s.Events) {
		if len(rows) >= height-1 {
			break
		}
		if !narrate.Routine(e) {
			rows = append(rows, p.Event(e, time.TimeOnly))
		}
	}
	if len(rows) > 0 {
		rows = append(rows, p.rule("History", width))
	}
	slices.Reverse(rows)
	return rows
}

func (p Paint) rule(title string, width int) string {
	return p.dim("── ") + title + p.dim(" "+strings.Repeat("─", max(0, width-4-ansi.StringWidth(title))))
}

// fit cuts or pads to exactly width cells.
func fit(s string, width int) string {
	s = ansi.Truncate(s, max(width, 0), "…")
	return s + strings.Repeat(" ", max(0, width-ansi.StringWidth(s)))
}

// spread puts right against the right edge, at the cost of left.
func spread(left, right string, width int) string {
	if right == "" {
		return left
	}
	return fit(left, width-ansi.StringWidth(right)-1) + " " + right
}

func beside(left, right []string, width int) []string {
	rows := make([]string, max(len(left), len(right)))
	copy(rows, left)
	for i := range rows {
		if rows[i] = fit(rows[i], width); i < len(right) {
			rows[i] += "   " + right[i]
		}
	}
	return rows
}

// wrap breaks a file's text into plain rows, with no blank ones.
func wrap(s string, width int) []string {
	s = ansi.Wrap(strings.ReplaceAll(text.Plain(s), "\t", "    "), max(width, 2), "")
	return slices.DeleteFunc(strings.Split(s, "\n"), func(row string) bool { return strings.TrimSpace(row) == "" })
}

func first[T any](list []T, n int) []T { return list[:max(0, min(n, len(list)))] }
func last[T any](list []T, n int) []T  { return list[len(list)-len(first(list, n)):] }
