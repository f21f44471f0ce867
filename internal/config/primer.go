package config

import (
	"strings"

	"apnea/internal/fault"
)

const (
	primerBegin = "<!-- apnea:begin -->"
	primerEnd   = "<!-- apnea:end -->"
)

// byteSpan is a part of a text, from start up to end.
type byteSpan struct{ start, end int }

// WithPrimer returns an AGENTS.md with the primer between apnea's two markers.
// Every other byte stays, and so does the kind of line end.
func WithPrimer(name, old, primer string) (string, error) {
	newline := "\n"
	if strings.Contains(old, "\r\n") {
		newline = "\r\n"
	}
	section := strings.ReplaceAll(primerBegin+"\n"+strings.TrimSpace(primer)+"\n"+primerEnd, "\n", newline)
	begins := findMarkers(old, "apnea:begin")
	ends := findMarkers(old, "apnea:end")
	switch {
	case strings.ContainsRune(old, 0):
		return "", fault.New(fault.BadFile, "%s is not UTF-8 text; save it as UTF-8 and run this again", name)
	case len(begins) == 1 && len(ends) == 1 && begins[0].start < ends[0].start:
		return old[:begins[0].start] + section + old[ends[0].end:], nil
	case len(begins)+len(ends) > 0:
		return "", fault.New(fault.BadFile, "%s needs one %s and after it one %s, or neither; correct the markers and run this again", name, primerBegin, primerEnd)
	case old == "":
		return section + newline, nil
	}
	return strings.TrimSuffix(old, newline) + newline + newline + section + newline, nil
}

// findMarkers returns the place of each HTML comment that is alone on its
// line and begins with the word.
func findMarkers(doc, word string) (spans []byteSpan) {
	lineStart := 0
	for line := range strings.Lines(doc) {
		comment := strings.Trim(line, " \t\r\n\uFEFF")
		inner, opens := strings.CutPrefix(comment, "<!--")
		if opens && strings.HasSuffix(inner, "-->") && strings.HasPrefix(strings.TrimSpace(inner), word) {
			start := lineStart + strings.Index(line, comment)
			spans = append(spans, byteSpan{start, start + len(comment)})
		}
		lineStart += len(line)
	}
	return spans
}
