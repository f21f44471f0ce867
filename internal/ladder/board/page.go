package board

import (
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"slices"
	"strings"

	"apnea/internal/text"
)

//go:embed page.css
var style string

// page writes HTML, and escapes every string that it is given to fill in.
type page struct{ strings.Builder }

func (p *page) writeLine(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = html.EscapeString(text.Plain(s))
		}
	}
	fmt.Fprintf(p, format+"\n", args...)
}

// HTML is the board as one page, which has no script and loads nothing.
func (b Board) HTML(runs []Run) string {
	p := &page{}
	p.writeLine(`<!doctype html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">`)
	p.writeLine(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"><title>%s</title>`, b.Name)
	p.WriteString("<style>" + style + "</style></head><body>\n")
	p.writeLine(`<h1>%s</h1><p class="quiet">To clear a rung: %s.</p>`, b.Name, b.Gate)
	for _, note := range b.footnotes() {
		p.writeLine(`<p class="note">%s</p>`, strings.ReplaceAll(note, "`", ""))
	}
	b.Answer.writeHTML(p)
	p.writeLine(`<h2>Rungs cleared</h2>`)
	b.writeChart(p)
	p.writeLine(`<h2>Each rung</h2><p class="quiet">%s</p>`, legend)
	b.writeTable(p)
	writeRuns(p, runs)
	p.writeLine(`</body></html>`)
	return p.String()
}

// writeChart draws a bar for each climber, the highest first and then the cheapest.
func (b Board) writeChart(p *page) {
	rows := slices.Clone(b.Climbers)
	slices.SortStableFunc(rows, func(x, y Row) int { return cmp.Or(y.Cleared-x.Cleared, cmp.Compare(x.Cost, y.Cost)) })
	p.writeLine(`<div class="chart">`)
	for _, row := range rows {
		summary := fmt.Sprintf("%d of %d", row.Cleared, len(b.Rungs))
		p.writeLine(`<span class="name">%s</span><svg role="img" aria-label="%s">`, row.Label, summary)
		width := 100 / float64(len(b.Rungs))
		for i, c := range row.Rungs {
			class := "unreached"
			if c.Reached {
				class = string(c.Outcome)
			}
			p.writeLine(`<rect class="%s" x="%.2f%%" width="%.2f%%" height="100%%"><title>%s: %s</title></rect>`,
				class, float64(i)*width, width, b.Rungs[i].String(), c.plainText())
		}
		p.writeLine(`</svg><span><b>%s</b> %s <span class="quiet">%s</span></span>`, summary, row.State(), text.Join(" ", Time(row.Usage), Cost(row.Usage)))
	}
	p.writeLine(`</div>`)
}

func (b Board) writeTable(p *page) {
	p.writeLine(`<div class="scroll"><table><thead><tr><th scope="col">Climber</th>`)
	for i := range b.Rungs {
		p.writeLine(`<th scope="col">%s</th>`, b.rungTitle(i))
	}
	p.writeLine(`</tr></thead><tbody>`)
	for _, row := range b.Climbers {
		p.writeLine(`<tr><th scope="row">%s</th>`, row.Label)
		for _, c := range row.Rungs {
			c.writeHTML(p)
		}
		p.writeLine(`</tr>`)
	}
	p.writeLine(`</tbody></table></div>`)
}

func (c Cell) writeHTML(p *page) {
	if c.isEmpty() {
		p.writeLine(`<td class="quiet">not reached</td>`)
		return
	}
	p.writeLine(`<td class="%s"><b>%s</b> %s`, string(c.Outcome), c.outcomeWord(), c.scoreText())
	if c.ratedRuns() > 0 {
		p.writeLine(`<svg aria-hidden="true"><line class="range" x2="100%%" y1="5" y2="5"/><line x1="%.1f%%" x2="%.1f%%" y1="5" y2="5"/><circle cx="%.1f%%" cy="5" r="4"/></svg>`,
			100*c.Interval[0], 100*c.Interval[1], 100*float64(c.Passing)/float64(c.ratedRuns()))
	}
	p.writeLine(`<div class="quiet">%s</div></td>`, text.Join(" ", Time(c.Usage), Cost(c.Usage), strings.Join(c.waitingWork(), ", ")))
}
