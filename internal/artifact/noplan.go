package artifact

import (
	"fmt"
	"strings"

	"apnea/internal/text"
)

// GoalPackage is the package of a run with no plan, and its commit's subject. It has no
// checks of its own, since the project's are its checks.
func GoalPackage(goal string) (pack, subject string) {
	subject = subjectOf(goal)
	return fmt.Sprintf("---\nstatus: done\ntitle: %s\nlast: true\n---\n> This run has no plan. The whole goal is this one phase, "+
		"and all the project's checks have to pass. The goal follows, unless the task has another by now.\n\n%s\n", subject, goal), subject
}

// subjectOf is a goal's first line, cut after a whole word if it is long.
func subjectOf(goal string) string {
	const longest = 72
	first, _, _ := strings.Cut(Body(goal), "\n")
	subject := text.Line(strings.TrimLeft(first, "# "), longest)
	if space := strings.LastIndexByte(subject, ' '); space > 0 && strings.HasSuffix(subject, "…") {
		return subject[:space] + "…"
	}
	return strings.TrimRight(subject, ".,;:")
}
