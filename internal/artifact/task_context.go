package artifact

import (
	"fmt"
	"strconv"

	"apnea/internal/state"
)

// Context is a task's place in its run.
type Context struct {
	// Folder is where in the repository the user gave the goal, or "" for its root.
	Folder string
	// Planned is the plan's entry for the task's phase.
	Planned state.PlannedPhase
	// Findings are the kept ones, each in a line.
	Findings []string
	// ReviewsWhole marks the last phase's review, and Unbuilt names the plan's
	// phases that would not be built after it.
	ReviewsWhole bool
	Unbuilt      []string
	// RunDiff is the change of all phases together.
	RunDiff string
	// PhasesAsked is the code review that asked for further phases.
	PhasesAsked string
}

// mostFindings is how many of the latest findings a task lists.
const mostFindings = 200

func (t Task) phaseName() string {
	name := fmt.Sprintf("phase %d", t.Phase)
	if t.Phases >= t.Phase {
		name += fmt.Sprintf(" of %d", t.Phases)
	}
	if t.Planned.Title != "" {
		name += ": " + t.Planned.Title
	}
	if number := t.Planned.Number; number != "" && number != strconv.Itoa(t.Phase) {
		name += fmt.Sprintf(" (numbered %s in the plan)", number)
	}
	return name
}

func (t Task) goalAndFolder() []string {
	l := lines{t.Goal}
	l.when(t.Folder != "", "The user gave this goal in the folder %q, so words such as \"this\" and relative paths refer to it. "+
		"Checks still run in the repository's root.", t.Folder)
	return l
}

func (t Task) contextInstructions() []string {
	var l lines
	if t.PhasesAsked != "" {
		asked := t.abs(t.PhasesAsked)
		l.when(t.Kind == state.KindPlan, "The review of phase %d, `%s`, finds that the plan falls short of the goal. "+
			"That phase is written and not yet committed. Keep it as it is, and add phases after it for what is missing.", t.Phase, asked)
		l.when(t.Kind == state.KindPlanReview, "The plan was revised to add what the code review `%s` found missing.", asked)
		l.when(t.Kind == state.KindCodeReview, "The plan has gained phases since the last review, which asked for them. Judge only this phase now.")
	}
	l.when(t.ReviewsWhole, "This is the last phase, so yours is also the review of the whole. Check every requirement of the goal against "+
		"the whole diff, and weigh the kept findings. If the goal needs further phases, reject with `rework: plan`.")
	l.when(t.ReviewsWhole && len(t.Unbuilt) > 0, "The package ends the run before these phases of the plan: %s", names(t.Unbuilt))
	return l
}

func (t Task) keptFindings() []string {
	omitted := max(0, len(t.Findings)-mostFindings)
	l := lines(t.Findings[omitted:])
	if omitted > 0 {
		l = append(lines{fmt.Sprintf("%d earlier ones are left out here.", omitted)}, l...)
	}
	return l.list()
}
