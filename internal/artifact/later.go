package artifact

import (
	"slices"
	"strings"

	"apnea/internal/state"
)

// leftForLater returns what a coder or a reviewer says is still to be done: the
// key `later`, and any section under a heading such as "Follow-ups".
func leftForLater(f frontMatter, body string) string {
	remarks := f.allValues("later", field.asProse)
	// Most bodies have no heading, and need not be parsed.
	if strings.Contains(body, "#") {
		parts := outlineOf(body)
		for i := 0; i < len(parts); i++ {
			if parts[i].isHeading() && parts[i].namesLaterWork() {
				end := sectionEnd(parts, i)
				_, section, _ := strings.Cut(textBetween(body, parts, i, end), "\n")
				remarks = append(remarks, strings.TrimSpace(section))
				i = end - 1
			}
		}
	}
	return strings.Join(slices.DeleteFunc(remarks, state.SaysNothing), "\n")
}

func (p part) namesLaterWork() bool {
	switch strings.Join(p.words(), " ") {
	case "later", "for later", "left for later", "follow up", "follow ups", "followups", "deferred", "todo", "to do", "not done", "left out", "known issues":
		return true
	default:
		return false
	}
}
