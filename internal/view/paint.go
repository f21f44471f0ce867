package view

import (
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"apnea/internal/narrate"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Paint styles text for a terminal. Its zero value leaves text as it is.
type Paint struct{ Colour bool }

func (p Paint) style(style ansi.Style, s string) string {
	if !p.Colour || s == "" || len(style) == 0 {
		return s
	}
	return style.Styled(s)
}

func (p Paint) bold(s string) string { return p.style(ansi.Style{}.Bold(), s) }
func (p Paint) dim(s string) string  { return p.style(ansi.Style{}.Faint(), s) }

// tinted uses the terminal's own palette, which suits its background.
func (p Paint) tinted(t tone, s string) string {
	colour, ok := map[tone]ansi.BasicColor{good: ansi.Green, bad: ansi.Red, active: ansi.Cyan}[t]
	if !ok {
		return s
	}
	return p.style(ansi.Style{}.ForegroundColor(colour), s)
}

func (p Paint) mark(t tone) string {
	return p.tinted(t, map[tone]string{good: "✓", bad: "✗", active: "●", neutral: "·"}[t])
}

// Event is a line of the log, with the time in the given layout.
func (p Paint) Event(e state.Event, layout string) string {
	return p.dim(time.UnixMilli(e.At).Format(layout)) + " " + p.tinted(toneOf(e), narrate.Event(e))
}

// Patch makes a diff safe for a terminal, and colours it.
func (p Paint) Patch(diff string) string {
	var out strings.Builder
	for line := range strings.Lines(diff) {
		switch line = text.Plain(strings.TrimSuffix(line, "\n")); {
		case strings.HasPrefix(line, "diff "):
			line = p.bold(line)
		case line != "":
			line = p.tinted(map[byte]tone{'+': good, '-': bad, '@': active}[line[0]], line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}
