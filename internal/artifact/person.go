package artifact

import (
	"cmp"
	"strings"

	"apnea/internal/state"
)

const personFront = "---\nstatus: done\nauthor: person\n"

// ByPerson marks a person's plan or package as done and as theirs. Its other
// keys and its body are kept; it needs no front matter.
func ByPerson(doc string) string {
	lines, body, err := splitFrontMatter(doc)
	if err != nil || !isFrontMatter(lines) {
		return personFront + "---\n" + doc
	}
	var out strings.Builder
	out.WriteString(personFront)
	keep := false
	for _, line := range lines {
		if key, _, ok := cutKey(line); ok {
			keep = key != "status" && key != "author"
		}
		if keep || strings.HasPrefix(line, "#") {
			out.WriteString(line + "\n")
		}
	}
	return out.String() + "---\n" + body
}

// isFrontMatter tells front matter from text between two horizontal rules.
func isFrontMatter(lines []string) bool {
	comment := false
	for _, line := range lines {
		if strings.HasPrefix(line, "#") {
			comment = true
		} else if line != "" {
			_, _, ok := cutKey(line)
			return ok
		}
	}
	return !comment
}

// PersonReview is a review that records a person's decision. rework counts only
// on a rejection, and may be "".
func PersonReview(v Verdict, rework state.Kind, reason string) string {
	front := personFront + "verdict: " + string(v) + "\n"
	if v == ChangesRequired && rework != "" {
		front += "rework: " + string(rework) + "\n"
	}
	return front + "---\n" + cmp.Or(strings.TrimSpace(reason), "A person decided this, and gave no reason.") + "\n"
}
