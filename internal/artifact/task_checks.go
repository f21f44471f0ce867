package artifact

import (
	"fmt"
	"strings"

	"apnea/internal/evidence"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Checking is what a task says of the checks, and what they and the diff have shown.
type Checking struct {
	ProjectChecks []state.ProjectCheck
	// ChecksSettled says that a plan can no longer name the project's checks.
	ChecksSettled bool
	// FirstTryLog is the output of the project's checks on the starting tree.
	FirstTryLog string
	// PhaseLogs are the finished phases' last verify logs.
	PhaseLogs []string
	// Bash is the version that checks run in, and OldBash marks one before 4.
	Bash    string
	OldBash bool

	// Swallowed lists new source that git ignores.
	Swallowed     []string
	Report        evidence.Report
	WithoutSource state.Contrast
}

func (t Task) aboutChecks() []string {
	var l lines
	planning := t.Kind == state.KindPlan
	l.when(planning && len(t.ProjectChecks) == 0 && !t.ChecksSettled,
		"None is configured. Name the project's whole test suite, and its build or linter, each in a fence marked `sh verify-all`.")
	l.when(planning && len(t.ProjectChecks) > 0, "These are settled, and a `sh verify-all` fence in the plan has no effect.")
	l.when(t.Kind == state.KindPlanReview && len(t.ProjectChecks) == 0 && !t.ChecksSettled,
		"None is configured, so only the plan's `sh verify-all` fences would run the project's test suite. If it has a suite and the plan names none, that is blocking.")
	l.when((t.ReviewsWhole || t.Kind == state.KindPR) && len(t.ProjectChecks) == 0,
		"The run has none, so only each phase's own checks have run. Claim no more than that.")
	failing := false
	for _, check := range t.ProjectChecks {
		failing = failing || check.Status == state.Failing
		// Indented code cannot be closed by anything in the command.
		l = append(l, t.describeCheck(check)+"\n\n    "+strings.ReplaceAll(check.Command, "\n", "\n    "))
	}
	l.when(failing && t.FirstTryLog != "", "How they came out on the starting tree is in `%s`.", t.abs(t.FirstTryLog))
	for _, log := range t.PhaseLogs {
		l = append(l, fmt.Sprintf("A committed phase's results are in `%s`.", t.abs(log)))
	}
	l.when(t.Bash != "" && !t.OldBash, "Checks run in bash %s.", t.Bash)
	l.when(t.Bash != "" && t.OldBash, "Checks run in bash %s, which has no associative arrays, `mapfile`, `${x,,}`, `|&` or `**`.", t.Bash)
	return l
}

func (t Task) describeCheck(check state.ProjectCheck) string {
	switch {
	case t.Kind == state.KindPR && check.Status == state.Gating && check.FailedFirst:
		return "This failed on the starting tree, and passes on the last commit:"
	case t.Kind == state.KindPR && check.Status == state.Gating:
		return "This passed on every commit that it gated, the last one too:"
	case t.Kind == state.KindPR:
		return "This has never passed:"
	case check.Status == state.Gating:
		return "This passes, and has to pass after every phase:"
	case check.MustPass():
		return "This fails now, and the user wants it to pass by the last phase:"
	default:
		return "This fails on the starting tree. It gates every phase after the first in which it passes:"
	}
}

func (t Task) evidenceForReview() []string {
	var l lines
	report := t.Report
	l.when(len(report.DeletedTestFiles) > 0, "Test files deleted: %s", names(report.DeletedTestFiles))
	l.when(len(report.RemovedTests) > 0, "Tests deleted or renamed: %s", places(report.RemovedTests))
	l.when(len(report.Skips) > 0, "Tests newly skipped, or singled out so that others are: %s", places(report.Skips))
	l.when(len(report.CheckFiles) > 0, "Changed files that define the checks: %s", names(report.CheckFiles))
	if log := t.WithoutSource.Log; log != "" {
		l.when(t.WithoutSource.Outcome == state.Passed,
			"The phase's checks also pass without its source changes, so they do not show that those work: `%s`", t.abs(log))
		l.when(t.WithoutSource.Outcome == state.Failed, "The phase's checks fail without its source changes: `%s`", t.abs(log))
		l.when(t.WithoutSource.Outcome == "", "The phase's checks could not be run to their end without its source changes: `%s`", t.abs(log))
	}
	return l.list()
}

func (t Task) swallowedSource() []string {
	var l lines
	l.when(len(t.Swallowed) > 0, "%s", SwallowedWarning(t.Swallowed))
	return l
}

// SwallowedWarning tells an agent of new source that git ignores.
func SwallowedWarning(files []string) string {
	return "New source that git ignores, so it is in no diff and no commit; if the project needs it, the ignore pattern has to be narrowed: " + names(files)
}

func places(found []evidence.Place) string {
	described := make([]string, len(found))
	for i, place := range found {
		described[i] = place.File + ": " + text.Line(place.Text, 100)
	}
	return names(described)
}
