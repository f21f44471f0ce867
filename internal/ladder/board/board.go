// Package board shows a ladder's standings as data, as text and as a page.
package board

import (
	"fmt"
	"math"
	"slices"
	"time"

	"apnea/internal/ladder/rules"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Board is a row for each climber and a cell for each rung.
type Board struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Gate   string `json:"gate"`
	Paused bool   `json:"paused"`
	// Idle says why no job is running, and is "" while one is.
	Idle     string       `json:"idle,omitempty"`
	Buffer   Buffer       `json:"buffer"`
	Rungs    []rules.Rung `json:"rungs"`
	Climbers []Row        `json:"climbers"`
	// Usage is that of the runs, and the cost of attempts that gave none.
	state.Usage
	Warnings []string  `json:"warnings,omitempty"`
	Suspects []Suspect `json:"suspects,omitempty"`
	Answer   Answer    `json:"answer"`
}

// Suspect is a rung on which every run failed the same tests. Its prompt may not
// ask for what they expect.
type Suspect struct {
	// Position counts from 1.
	Position int `json:"position"`
	rules.Rung
	Tests []string `json:"tests"`
}

// rungTitle marks a rung that is suspect.
func (b Board) rungTitle(i int) string {
	title := fmt.Sprintf("%d %s", i+1, text.Line(b.Rungs[i].String(), 40))
	if slices.ContainsFunc(b.Suspects, func(s Suspect) bool { return s.Position == i+1 }) {
		title += " (suspect)"
	}
	return title
}

// Buffer is how much work may wait at once, and how much does.
type Buffer struct {
	Target   int `json:"target"`
	InFlight int `json:"in_flight"`
	Unrated  int `json:"unrated"`
}

// Row is one climber.
type Row struct {
	Harness  string       `json:"harness"`
	Model    string       `json:"model"`
	Provider *string      `json:"provider"`
	Label    string       `json:"label"`
	Status   rules.Status `json:"status"`
	Cleared  int          `json:"cleared"`
	Reason   string       `json:"reason,omitempty"`
	Priority int          `json:"priority,omitempty"`
	Focused  bool         `json:"focused,omitempty"`
	state.Usage
	Rungs []Cell `json:"rungs"`
}

// Cell is one climber at one rung.
type Cell struct {
	Rung    string `json:"id"`
	Reached bool   `json:"reached"`
	// Outcome is the Override if there is one, and else the Verdict.
	Outcome  rules.Outcome `json:"outcome"`
	Verdict  rules.Outcome `json:"verdict,omitempty"`
	Override rules.Outcome `json:"override,omitempty"`
	// Disagrees marks a verdict that the gate would not give today.
	Disagrees bool `json:"disagrees,omitempty"`
	rules.Tally
	InFlight int `json:"in_flight,omitempty"`
	// Interval is the 95% Wilson interval of the pass rate of the rated runs.
	Interval [2]float64 `json:"interval"`
	state.Usage
}

// New lays out the standings. The caller adds what only the store knows.
func New(doc *rules.Ladder, standings []rules.Standing) Board {
	b := Board{ID: doc.ID, Name: doc.Name, Gate: doc.Gate.Describe(doc.RunsPerCell), Paused: doc.Paused, Rungs: doc.Rungs, Climbers: []Row{}}
	b.Buffer.InFlight, b.Buffer.Unrated = rules.Slots(standings)
	for _, s := range standings {
		row := Row{
			Harness: s.Harness, Model: s.Model, Label: s.String(), Status: s.Status, Cleared: s.Cleared,
			Priority: s.Priority, Focused: s.Focused, Rungs: make([]Cell, len(s.Steps)),
		}
		if s.Provider != "" {
			row.Provider = &s.Provider
		}
		if s.Status == rules.Blocked {
			row.Reason = s.Blocked
		}
		counted := map[rules.Pin]bool{}
		for i, step := range s.Steps {
			row.Rungs[i] = newCell(doc.Rungs[i].ID, step, i <= s.At)
			if !counted[step.Cell.Pin] {
				counted[step.Cell.Pin] = true
				row.Usage = row.Plus(row.Rungs[i].Usage)
			}
		}
		b.Climbers = append(b.Climbers, row)
		b.Usage = b.Plus(row.Usage)
	}
	return b
}

func newCell(rung string, step rules.Step, reached bool) Cell {
	c := Cell{Rung: rung, Reached: reached, Outcome: step.Outcome(), Disagrees: step.Disagrees(), Tally: step.Tally, InFlight: step.InFlight}
	if step.Verdict != nil {
		c.Verdict = step.Verdict.Outcome
		c.Override = step.Verdict.Override
	}
	low, high := rules.Wilson(c.Passing, c.ratedRuns())
	c.Interval = [2]float64{roundToScale(low, 1e3), roundToScale(high, 1e3)}
	for _, run := range step.Runs {
		c.Usage = c.Plus(run.Usage)
	}
	c.Cost = roundToScale(c.Cost, 1e6)
	return c
}

func roundToScale(x, scale float64) float64 { return math.Round(x*scale) / scale }

func (c Cell) ratedRuns() int { return c.Completed - c.Unjudged }

func (c Cell) isEmpty() bool { return !c.Reached && c.Completed+c.InFlight == 0 && c.Verdict == "" }

func (c Cell) outcomeWord() string {
	word := map[rules.Outcome]string{rules.Undecided: "open", rules.Advance: "pass", rules.Wall: "wall"}[c.Outcome]
	if c.Override != "" {
		word += "*"
	}
	if c.Disagrees {
		word += "!"
	}
	return word
}

// scoreText gives the passes out of the rated runs, with their interval.
func (c Cell) scoreText() string {
	if c.ratedRuns() == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d %.0f-%.0f%%", c.Passing, c.ratedRuns(), 100*c.Interval[0], 100*c.Interval[1])
}

func (c Cell) waitingWork() (words []string) {
	if c.Unjudged > 0 {
		words = append(words, fmt.Sprintf("%d to rate", c.Unjudged))
	}
	if c.InFlight > 0 {
		words = append(words, fmt.Sprintf("%d to come", c.InFlight))
	}
	return words
}

// State is the status in words, with the steering.
func (r Row) State() string {
	words := map[rules.Status]string{rules.AwaitingReview: "awaits ratings", rules.ToppedOut: "topped out"}[r.Status]
	if words == "" {
		words = string(r.Status)
	}
	if r.Focused {
		words += ", focused"
	}
	if r.Priority != 0 {
		words += fmt.Sprintf(", priority %d", r.Priority)
	}
	return words
}

// Time writes the agents' time, or "" if there is none.
func Time(u state.Usage) string {
	switch d := time.Duration(u.Millis) * time.Millisecond; {
	case d == 0:
		return ""
	case d < time.Second:
		return d.String()
	case d < 10*time.Second:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

// Cost writes the estimated cost, or "" if none was reported.
func Cost(u state.Usage) string {
	switch {
	case u.Cost == 0:
		return ""
	case u.Cost < 0.005:
		return "<$0.01"
	}
	return fmt.Sprintf("$%.2f", u.Cost)
}

// footnotes explains the marks that the board uses, and what holds it up.
func (b Board) footnotes() (notes []string) {
	var overridden, disagrees bool
	for _, row := range b.Climbers {
		if row.Reason != "" {
			notes = append(notes, row.Label+" is blocked: "+row.Reason)
		}
		for _, c := range row.Rungs {
			overridden = overridden || c.Override != ""
			disagrees = disagrees || c.Disagrees
		}
	}
	if overridden {
		notes = append(notes, "* A person's decision; `apnea ladder clear` takes it back.")
	}
	if disagrees {
		notes = append(notes, "! The gate would decide otherwise today; `apnea ladder rejudge` applies that.")
	}
	for _, s := range b.Suspects {
		notes = append(notes, fmt.Sprintf("Rung %d is suspect: see that its prompt asks for what every climber failed, %s", s.Position, text.List(s.Tests)))
	}
	for _, warning := range b.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	if b.Idle != "" {
		notes = append(notes, "Idle: "+b.Idle)
	}
	return notes
}

const legend = "A cell has passes out of rated runs, the 95% interval of the true pass rate, and the agents' time and estimated cost."
