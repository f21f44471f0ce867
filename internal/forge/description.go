package forge

import (
	"slices"
	"strings"
	"unicode/utf16"
)

// description is what apnea has to say on a pull request.
type description struct {
	body string
	// footer is never cut, since it closes the issue.
	footer string
}

// characters counts as the stricter of the forges' versions do.
func characters(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// within returns the description in at most limit characters, or as few as its
// footer needs.
func (d description) within(limit int) string {
	const cutNote = "\n\n_Cut to fit here. `apnea show pr` has the whole text._"
	footer := ""
	if d.footer != "" {
		footer = "\n\n" + d.footer
	}
	if characters(d.body+footer) <= limit {
		return strings.TrimSpace(d.body + footer)
	}
	room := limit - characters(cutNote+footer)
	var kept []string
	for _, paragraph := range paragraphs(d.body) {
		size := characters(paragraph) + len("\n\n")
		if size > room {
			kept = append(kept, startOf(paragraph, room))
			break
		}
		kept = append(kept, paragraph)
		room -= size
	}
	return strings.TrimSpace(strings.TrimRight(strings.Join(kept, "\n\n"), "\n") + cutNote + footer)
}

// startOf cuts a paragraph before any code, since an open fence would swallow
// the footer.
func startOf(paragraph string, room int) string {
	var start strings.Builder
	for line, inCode := range markdownLines(paragraph) {
		for _, r := range line {
			room -= utf16.RuneLen(r)
			if room < 0 || inCode {
				return start.String()
			}
			start.WriteRune(r)
		}
	}
	return start.String()
}

// update returns what the pull request should say, and apnea's part of that.
// current is what it says now, and previous was apnea's part last time.
func (d description) update(current, previous string, limit int) (whole, ours string) {
	// A browser saves an edit with CRLF.
	current = strings.ReplaceAll(current, "\r\n", "\n")
	for room := limit; room > 0; room -= max(characters(whole)-limit, limit/100) {
		ours = d.within(room)
		whole = mergeParagraphs(current, previous, ours)
		if characters(whole) <= limit {
			return whole, ours
		}
	}
	return current, previous
}

// mergeParagraphs applies the change from previous to wanted to a text that a
// person may have edited. What they wrote or changed stays, what they deleted
// does not come back, and applying it twice changes nothing more.
func mergeParagraphs(current, previous, wanted string) string {
	was := paragraphs(previous)
	now := paragraphs(current)
	if slices.Equal(now, was) {
		return wanted
	}
	inPrevious := setOf(was)
	inCurrent := setOf(now)
	inWanted := setOf(paragraphs(wanted))
	// Each new paragraph follows the last one before it that is still there.
	const noAnchor = ""
	anchor := noAnchor
	added := map[string][]string{}
	for _, paragraph := range paragraphs(wanted) {
		if inCurrent[paragraph] {
			anchor = paragraph
		} else if !inPrevious[paragraph] {
			added[anchor] = append(added[anchor], paragraph)
		}
	}
	var merged []string
	addAfter := func(anchor string) {
		merged = append(merged, added[anchor]...)
		delete(added, anchor)
	}
	for _, paragraph := range now {
		if inPrevious[paragraph] || inWanted[paragraph] {
			addAfter(noAnchor)
		}
		if inWanted[paragraph] || !inPrevious[paragraph] {
			merged = append(merged, paragraph)
			addAfter(paragraph)
		}
	}
	addAfter(noAnchor)
	if slices.Equal(merged, now) {
		return current
	}
	return strings.Join(merged, "\n\n")
}

func setOf(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
