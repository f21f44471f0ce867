package artifact

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"apnea/internal/state"
)

// Package returns a phase's section as a package of its own.
func (phase PlanPhase) Package(last bool) string {
	pack := fmt.Sprintf("---\nstatus: done\ntitle: %s\nlast: %t\n---\n%s\n", phase.Title, last, phase.Text)
	for _, check := range phase.ClosingChecks {
		pack += "\n### A check on the whole plan\n\n" + strings.Replace(fenced(check), "\n", "sh verify\n", 1)
	}
	return pack
}

// giveClosingChecks leaves no check unrun that stands beside the phases, as in a
// closing section "Verification".
func giveClosingChecks(phases []PlanPhase, parts []part) {
	taken := map[string]bool{}
	for _, phase := range phases {
		for _, check := range phase.Checks {
			taken[check] = true
		}
		// An outline may sketch checks, which are its own too.
		if phase.Checks == nil && strings.Contains(phase.Text, phaseCheckMark) {
			for _, fence := range fencesMarked(outlineOf(phase.Text), phaseCheckMark) {
				taken[strings.TrimRight(fence.code, "\n")] = true
			}
		}
	}
	for _, fence := range fencesMarked(parts, phaseCheckMark) {
		if code := strings.TrimRight(fence.code, "\n"); !taken[code] && len(phases) > 0 {
			last := &phases[len(phases)-1]
			last.ClosingChecks = append(last.ClosingChecks, code)
		}
	}
}

// asksForPackage reads a coder's `rework: phase_package`. Any other value was never
// an error in a coder's result.
func asksForPackage(f frontMatter) bool {
	rework, _ := f.singleValue("rework", field.asWord)
	return strings.EqualFold(rework, string(state.KindPackage))
}

// cutPullRequest splits an approving review at its line `## Pull request`. The
// description is "" unless a title follows that line.
func cutPullRequest(body string) (review, description string) {
	if !strings.Contains(strings.ToLower(body), "pull") {
		return body, ""
	}
	parts := outlineOf(body)
	start := slices.IndexFunc(parts, func(p part) bool {
		label := strings.Join(p.words(), " ")
		return p.level <= boldLevel && (label == "pull request" || label == "pull request description")
	})
	if start < 0 {
		return body, ""
	}
	end := start + 1
	for end < len(parts) && !parts[end].beginsRemarks() {
		end++
	}
	review = trimBlankLines(body[:parts[start].offset])
	if end < len(parts) {
		review += "\n\n" + body[parts[end].offset:]
	}
	_, rest, _ := strings.Cut(textBetween(body, parts, start, end), "\n")
	first, rest, _ := strings.Cut(trimBlankLines(rest), "\n")
	title := withoutLabel(plainHeading(strings.TrimLeft(first, "# ")), "title")
	if title == "" {
		title, rest, _ = strings.Cut(trimBlankLines(rest), "\n")
	}
	if !isTitle(title, rest) {
		return body, ""
	}
	return review, strings.TrimSpace("# "+strings.TrimSpace(title)+"\n\n"+trimBlankLines(rest)) + "\n"
}

// beginsRemarks recognises a heading under which a review goes on after the description.
func (p part) beginsRemarks() bool {
	return p.isHeading() && slices.Contains([]string{"nits", "later", "for later", "findings", "notes for the coder"}, strings.Join(p.words(), " "))
}

// isTitle tells a title from a section's heading, and from the first line of a paragraph.
func isTitle(line, rest string) bool {
	next, _ := utf8.DecodeRuneInString(rest)
	isSection := slices.Contains([]string{"summary", "description", "overview", "changes", "what", "why", "body"}, strings.ToLower(strings.Trim(line, ": ")))
	return !isSection && !unicode.IsLower(next) && !state.SaysNothing(line) && !strings.HasPrefix(line, "```")
}

// withoutLabel takes off a leading "Title:", or all of a line that is only that word.
func withoutLabel(line, label string) string {
	if word, rest, _ := strings.Cut(line, ":"); strings.EqualFold(word, label) {
		return strings.TrimSpace(rest)
	}
	return line
}

// Shortcuts is what a task has to say where apnea saves turns.
type Shortcuts struct {
	// PlanHoldsPackages says that a phase's section is its package if it has checks.
	PlanHoldsPackages bool
	// FromPlan says that the package is such a section, and OutOfDate that the coder
	// has handed it back.
	FromPlan, OutOfDate bool
	// PlanUnreviewed says that the plan had no review of its own.
	PlanUnreviewed bool
	// AsksForDescription says that an approval is to end with the PR description.
	AsksForDescription bool
}

func (t Task) shortcutInstructions() []string {
	var l lines
	coding, reviewingCode := t.Kind == state.KindCode, t.Kind == state.KindCodeReview
	l.when(t.PlanHoldsPackages && t.Kind == state.KindPlan, "A phase whose section has a `sh verify` fence goes to the coder as it is, "+
		"with its heading as the commit's subject. Leave a phase as an outline, with no fence, only if it cannot be written before an earlier one is built.")
	l.when(t.PlanHoldsPackages && t.Kind == state.KindPlanReview, "A phase whose section has a `sh verify` fence goes to the coder as it is, so judge its checks too.")
	l.when(t.FromPlan && coding, "The package is the plan's own section, written before any phase was built. If it no longer fits the code, "+
		"put `rework: phase_package` in your result's front matter and say what is out of date, and the planner writes it anew.")
	l.when(t.OutOfDate && t.Kind == state.KindPackage, "The coder found the plan's section for this phase out of date, and says why in `%s`.", t.abs(t.Result))
	l.when(t.PlanUnreviewed && reviewingCode, "Nobody has reviewed the plan. Judge the change against the goal first and the package second, and judge the checks too.")
	l.when(t.AsksForDescription, "If you approve, end your review with a line `## Pull request`, then a line with the pull request's title, "+
		"then its text. That becomes the description of the whole run.")
	return l
}

// examplePlan has its checks where the plan holds the packages.
func (t Task) examplePlan() string {
	if !t.PlanHoldsPackages {
		return "phases: 2\n---\nThe approach.\n\n## Phase 1: what it achieves\n\n## Phase 2: what it achieves\n"
	}
	return "---\nThe approach.\n\n## Phase 1: The commit's subject\n\nWhy, the changes, and what a reviewer can accept it by.\n\n```sh verify\nmake test-this\n```\n"
}
