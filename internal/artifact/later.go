package artifact

import (
	"slices"
	"strings"

	"apnea/internal/state"
)

// leftForLater returns what a coder or a reviewer says is still to be done: the
// key `later`, and any section under a heading such as "Follow-ups".
func leftForLater(f frontMatter, body string) string {
	remarks := append(f.allValues("later", field.asProse), sectionsOf(body, part.namesLaterWork)...)
	return strings.Join(slices.DeleteFunc(remarks, state.SaysNothing), "\n")
}

// nitsOf returns a review's key `nits`, and any section with that heading.
func nitsOf(f frontMatter, body string) string {
	sections := slices.DeleteFunc(sectionsOf(body, part.namesNits), state.SaysNothing)
	return strings.Join(append(f.allValues("nits", field.asProse), sections...), "\n")
}

// sectionsOf returns the text under each of the wanted headings.
func sectionsOf(body string, wanted func(part) bool) []string {
	// Most bodies have no heading, and need not be parsed.
	if !strings.Contains(body, "#") {
		return nil
	}
	var sections []string
	parts := outlineOf(body)
	for i := 0; i < len(parts); i++ {
		if parts[i].isHeading() && wanted(parts[i]) {
			end := sectionEnd(parts, i)
			_, section, _ := strings.Cut(textBetween(body, parts, i, end), "\n")
			sections = append(sections, strings.TrimSpace(section))
			i = end - 1
		}
	}
	return sections
}

func (p part) namesNits() bool {
	words := p.words()
	return len(words) > 0 && slices.Contains([]string{"nits", "nitpicks"}, words[0]) || strings.HasPrefix(strings.Join(words, " "), "non blocking")
}

func (p part) namesLaterWork() bool {
	switch strings.Join(p.words(), " ") {
	case "later", "for later", "left for later", "follow up", "follow ups", "followups", "deferred", "todo", "to do", "not done", "left out", "known issues":
		return true
	default:
		return false
	}
}
