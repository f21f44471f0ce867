package harness

import (
	"strings"
	"time"

	"apnea/internal/text"
)

// footLines is the part of a screen where clients put their state and their
// questions. The transcript above it may quote anything.
const footLines = 14

var countdown = pattern(`continuing automatically[^·]{0,80}·\s+esc to cancel`)

// Screen is what an interactive agent shows.
type Screen struct {
	// Harness is the preset that drew it, or "" for any other program.
	Harness, Text string
}

// Busy reports whether the client says that it is at work.
func (s Screen) Busy() bool {
	return mentions(lastLines(s.Text, footLines), presetNamed(s.Harness).busyMarks...)
}

// Asks reports whether a question is open that Enter might answer.
func (s Screen) Asks() bool {
	foot := lastLines(s.Text, footLines)
	// Claude offers to cancel its wait for a limit's end, but asks nothing.
	foot = countdown().ReplaceAllString(foot, "")
	return mentions(foot, presetNamed(s.Harness).dialogMarks...) ||
		mentions(foot, "trust this folder", "trust project folder", "do you trust the", "do you want to proceed?", "permission required", "enter to select") ||
		mentions(lastLines(foot, 1), "y/n", "yes/no", "(y)es", "password:", "press enter")
}

// Input returns what the client's input box holds, and whether that box is what keys
// would reach.
func (s Screen) Input() (typed string, found bool) {
	box := presetNamed(s.Harness).inputBox
	if box == nil {
		return "", false
	}
	match := box().FindStringSubmatch(strings.TrimRight(s.WithoutPadding(), "\n"))
	if match == nil {
		return "", false
	}
	return match[1], true
}

// WithoutPadding is the text without the space that a full-screen program pads it with.
func (s Screen) WithoutPadding() string {
	var b strings.Builder
	for line := range strings.Lines(s.Text) {
		if line = strings.TrimRight(line, " \r\n"); line != "" {
			b.WriteString(line + "\n")
		}
	}
	return b.String()
}

// Report classifies the lines that were not yet on an earlier screen. The time
// is when they appeared.
func (s Screen) Report(earlier string, at time.Time) Report {
	old := map[string]int{}
	for line := range strings.Lines(earlier) {
		old[strings.TrimSpace(line)]++
	}
	var fresh []string
	for line := range strings.Lines(s.Text) {
		line = strings.TrimSpace(line)
		if old[line]--; old[line] < 0 {
			fresh = append(fresh, line)
		}
	}
	words := lastLines(strings.Join(fresh, "\n"), footLines)
	report := Report{LastWords: text.Tail(words)}
	report.Class, report.RetryAt = classify(words, 0, at)
	return report
}
