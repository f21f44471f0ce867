package state

import (
	"fmt"
	"regexp"
	"strings"

	"apnea/internal/text"
)

// ThreadLabel is what agents call a run's nth thread, counted from 0.
func ThreadLabel(n int) string { return fmt.Sprintf("C%d", n+1) }

// ThreadsBefore counts the threads of the revisions before the ith. Labels go on
// from there, so that a line left over in the plan answers nothing new.
func (r *Run) ThreadsBefore(i int) (count int) {
	for _, revision := range r.Lineage.Revisions[:i] {
		count += len(revision.Threads)
	}
	return count
}

// PlannedAnswer returns what the plan's last line on a comment says, or "".
func PlannedAnswer(plan, label string) string {
	const longest = 4000
	labelled := regexp.MustCompile("(?i)^[\\s*_`|+-]*(?:comment )?(C\\d+)[*_`]*\\s*[:|—–-][\\s*_`]*")
	var answer []string
	continues := false
	for line := range strings.Lines(plan) {
		line = strings.TrimSpace(line)
		match := labelled.FindStringSubmatch(line)
		switch {
		case match != nil && strings.EqualFold(match[1], label):
			answer = []string{line[len(match[0]):]}
			continues = true
		case match != nil, line == "", strings.HasPrefix(line, "#"):
			continues = false
		case continues:
			answer = append(answer, line)
		}
	}
	return text.Line(strings.Join(answer, " "), longest)
}

// isPlanningAnswers reports whether the plan at hand answers comments, and no phase
// has been finished for them.
func (r *Run) isPlanningAnswers() bool {
	latest := r.LatestRevision()
	return len(latest.Threads) > 0 && r.Phase.Number == latest.FirstPhase && !r.Step.PastPhases()
}

// requireReasons is for a plan that adds no phase, where each comment needs its reason.
func (r *Run) requireReasons(plan string) error {
	if !r.isPlanningAnswers() {
		return nil
	}
	first := r.ThreadsBefore(len(r.Lineage.Revisions) - 1)
	var missing []string
	for n := range r.LatestRevision().Threads {
		if label := ThreadLabel(first + n); PlannedAnswer(plan, label) == "" {
			missing = append(missing, label)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the plan adds no phase, and gives no answer to %s: add a line such as `%s: declined: the reason` for each", text.List(missing), missing[0])
}
