package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"apnea/internal/text"
)

// rungsPerBand keeps the table within about 120 columns.
const rungsPerBand = 3

// Text is the standings, and then the cells in bands of a few rungs.
func (b Board) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s (%s)\nGate: %s\n\n", text.Line(b.Name, 100), text.Plain(b.ID), b.Gate)
	labels := make([]string, len(b.Climbers))
	rows := [][]string{{"CLIMBER", "CLEARED", "STATUS", "TIME", "COST"}}
	for i, row := range b.Climbers {
		labels[i] = text.Line(row.Label, 80)
		rows = append(rows, []string{
			labels[i], fmt.Sprintf("%d of %d", row.Cleared, len(b.Rungs)), row.State(), cmp.Or(Time(row.Usage), "-"), cmp.Or(Cost(row.Usage), "-"),
		})
	}
	out.WriteString(Table(rows))
	for from := 0; from < len(b.Rungs); from += rungsPerBand {
		out.WriteString("\n" + Table(b.bandRows(labels, from, min(from+rungsPerBand, len(b.Rungs)))))
	}
	out.WriteString("\n" + legend + "\n")
	for _, note := range b.footnotes() {
		out.WriteString(text.Line(note, 800) + "\n")
	}
	if rows := b.Answer.scoreRows(); len(rows) > 1 {
		out.WriteString("\n" + Table(rows))
	}
	out.WriteString("\n")
	for _, sentence := range b.Answer.Sentences() {
		out.WriteString(text.Line(sentence, 800) + "\n")
	}
	return out.String()
}

// bandRows returns the table of a few rungs, without the climbers that have
// nothing to show on them.
func (b Board) bandRows(labels []string, from, to int) [][]string {
	heading := []string{"RUNG"}
	for i := from; i < to; i++ {
		heading = append(heading, b.rungTitle(i))
	}
	rows := [][]string{heading}
	for i, row := range b.Climbers {
		if cells := row.Rungs[from:to]; slices.ContainsFunc(cells, func(c Cell) bool { return !c.isEmpty() }) {
			line := []string{labels[i]}
			for _, c := range cells {
				line = append(line, c.plainText())
			}
			rows = append(rows, line)
		}
	}
	return rows
}

func (c Cell) plainText() string {
	if c.isEmpty() {
		return "-"
	}
	return text.Join(" ", append([]string{c.outcomeWord(), c.scoreText(), Time(c.Usage), Cost(c.Usage)}, c.waitingWork()...)...)
}

// Table aligns rows of plain text, each of the same number of columns.
func Table(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			out.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+3))
		}
		out.WriteString(row[len(row)-1] + "\n")
	}
	return out.String()
}
