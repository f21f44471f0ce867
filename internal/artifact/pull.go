package artifact

import (
	"strings"

	"apnea/internal/text"
)

// PullRequest splits a PR description into a title and a body. The title is the
// front matter's, else an opening top-level heading, else "".
func PullRequest(doc string) (title, body string) {
	const longest = 250
	body = Body(doc)
	if lines, _, err := splitFrontMatter(plainText(doc)); err == nil {
		title, _ = readFrontMatter(lines).singleValue("title", field.asLine) // With two titles there is none.
	}
	first, rest, _ := strings.Cut(body, "\n")
	if heading, ok := strings.CutPrefix(first, "# "); ok && (title == "" || title == strings.TrimSpace(heading)) {
		title = heading
		body = trimBlankLines(rest)
	}
	return text.Line(title, longest), body
}

// openPointsMark begins the part of a PR description that apnea writes.
const openPointsMark = "\n\n<!-- apnea: open points -->\n"

// WithOpenPoints returns a PR description that ends with these points, in place of
// any that an earlier call added.
func WithOpenPoints(description string, points []string) string {
	own, _, added := strings.Cut(description, openPointsMark)
	if len(points) == 0 && !added {
		return description
	}
	own = strings.TrimRight(own, "\n")
	if len(points) == 0 {
		return own + "\n"
	}
	return own + openPointsMark + "## Open points\n\n- " + strings.Join(points, "\n- ") + "\n"
}
