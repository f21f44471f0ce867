package board

import (
	"cmp"
	"slices"
	"strings"

	"apnea/internal/ladder/rules"
	"apnea/internal/state"
	"apnea/internal/text"
)

func (a Answer) writeHTML(p *page) {
	p.writeLine(`<h2>Which to choose</h2>`)
	for i, sentence := range a.Sentences() {
		if i == 0 {
			p.writeLine(`<p><b>%s</b></p>`, sentence)
		} else {
			p.writeLine(`<p>%s</p>`, sentence)
		}
	}
	if len(a.Scores) == 0 {
		return
	}
	a.writePlot(p)
	p.writeLine(`<div class="scroll"><table><thead><tr><th>Climber</th><th>Solved</th><th>Pass rate</th><th>Cost of a solved case</th><th>Time for a solved case</th></tr></thead><tbody>`)
	for _, row := range a.scoreRows()[1:] {
		p.writeLine(`<tr><th scope="row">%s</th><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>`, row[0], row[1], row[2], row[3], row[4])
	}
	p.writeLine(`</tbody></table></div>`)
}

// The plot's area within its picture, and the height of a label.
const (
	plotLeft   = 50.0
	plotWidth  = 480.0
	plotTop    = 15.0
	plotHeight = 260.0
	labelRoom  = 15.0
)

// writePlot draws each climber's pass rate, with its interval, over the cost of one
// run. Where no climber reports a cost, it draws the time instead.
func (a Answer) writePlot(p *page) {
	scores := slices.DeleteFunc(slices.Clone(a.Scores), func(s Score) bool { return s.used.Cost == 0 })
	title := "Cost of a run"
	perRun := func(s Score) float64 { return s.used.Cost / float64(s.Runs) }
	tick := func(value float64) string { return Cost(state.Usage{Cost: value}) }
	if len(scores) == 0 {
		scores = slices.Clone(a.Scores)
		title = "Time of a run (no climber reports its cost)"
		perRun = func(s Score) float64 { return float64(s.used.Millis) / float64(s.Runs) }
		tick = func(value float64) string { return Time(state.Usage{Millis: int64(value)}) }
	} else if len(scores) < len(a.Scores) {
		title += " (climbers that report none are left out)"
	}
	widest := cmp.Or(perRun(slices.MaxFunc(scores, func(x, y Score) int { return cmp.Compare(perRun(x), perRun(y)) })), 1)
	y := func(rate float64) float64 { return plotTop + (1-rate)*plotHeight }
	p.writeLine(`<svg class="plot" viewBox="0 0 720 325" role="img" aria-label="Pass rate against %s">`, strings.ToLower(title))
	for _, share := range []float64{0, 0.25, 0.5, 0.75, 1} {
		p.writeLine(`<line class="range" x1="%.0f" x2="%.0f" y1="%.1f" y2="%.1f"/>`, plotLeft, plotLeft+plotWidth, y(share), y(share))
		p.writeLine(`<text class="axis" x="%.0f" y="%.1f" text-anchor="end">%.0f%%</text>`, plotLeft-8, y(share)+4, 100*share)
		p.writeLine(`<text class="axis" x="%.1f" y="%.1f" text-anchor="middle">%s</text>`, plotLeft+share*plotWidth, y(0)+18, cmp.Or(tick(share*widest), "0"))
	}
	p.writeLine(`<text class="axis" x="%.0f" y="%.1f" text-anchor="middle">%s</text>`, plotLeft+plotWidth/2, y(0)+40, title)
	slices.SortStableFunc(scores, func(x, y Score) int { return cmp.Compare(y.PassRate, x.PassRate) })
	lastLabel := -labelRoom
	for _, s := range scores {
		class := rules.Undecided
		if s.Label == a.Recommended {
			class = rules.Advance
		}
		x := plotLeft + perRun(s)/widest*plotWidth
		lastLabel = max(y(s.PassRate)+4, lastLabel+labelRoom)
		p.writeLine(`<g class="%s"><title>%s: %s</title><line x1="%.1f" x2="%.1f" y1="%.1f" y2="%.1f"/><circle cx="%.1f" cy="%.1f" r="5"/><text x="%.1f" y="%.1f">%s</text></g>`,
			string(class), s.Label, s.rateText(), x, x, y(s.Interval[0]), y(s.Interval[1]), x, y(s.PassRate), x+9, lastLabel, text.Line(s.Label, 28))
	}
	p.writeLine(`</svg>`)
}

// Run is one run as the page shows it.
type Run struct {
	*rules.Run
	rules.Findings
	// Judged is the rating that the gate goes by, and Passed whether that is enough.
	Judged rules.Rating
	Passed bool

	Prompt, Patch, GradeLog, AgentLog string
}

// MostRuns is how many runs the page shows.
const MostRuns = 500

func writeRuns(p *page, runs []Run) {
	if len(runs) == 0 {
		return
	}
	p.writeLine(`<h2>Runs</h2>`)
	if len(runs) == MostRuns {
		p.writeLine(`<p class="quiet">These are the latest %d.</p>`, MostRuns)
	}
	for _, run := range runs {
		class := rules.Wall
		if run.Passed {
			class = rules.Advance
		} else if run.Judged == "" {
			class = rules.Undecided
		}
		p.writeLine(`<details class="%s"><summary><b>%s</b> %s <span class="quiet">%s</span></summary>`,
			string(class), string(cmp.Or(run.Judged, "unrated")), run.String(), text.Join(" ", Time(run.Usage), Cost(run.Usage), run.ID))
		for _, part := range [][2]string{
			{"Prompt", run.Prompt},
			{"Patch", cmp.Or(run.Patch, "The climber changed nothing.")},
			{"Why it did not load", run.Unloaded},
			{"Failed checks", strings.Join(run.Failed, "\n")},
			{"Failed tests", strings.Join(run.FailedTests, "\n")},
			{"Log of the grading", run.GradeLog},
			{"Log of the climber", run.AgentLog},
		} {
			if part[1] != "" {
				p.writeLine(`<h3>%s</h3><pre>%s</pre>`, part[0], part[1])
			}
		}
		p.writeLine(`</details>`)
	}
}
