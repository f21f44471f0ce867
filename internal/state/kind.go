// Package state is the workflow: a run, its wire format, and every transition.
// It is pure. Time, ids and tree ids are arguments.
package state

import (
	"fmt"
	"slices"
)

// Step is where a run stands.
type Step string

// The steps, in order.
const (
	Planning       Step = "planning"
	PlanReview     Step = "plan_review"
	PhasePackaging Step = "phase_packaging"
	Coding         Step = "coding"
	CodeReview     Step = "code_review"
	Committing     Step = "committing"
	Finishing      Step = "finishing"
	Done           Step = "done"
)

// InPlan reports whether the plan is being written or reviewed.
func (s Step) InPlan() bool { return s == Planning || s == PlanReview }

// PastPhases reports whether no phase is left to do.
func (s Step) PastPhases() bool { return s == Finishing || s == Done }

// Role is who does a turn.
type Role string

// The roles. An orchestrator calls apnea, and is never dispatched to.
const (
	Orchestrator Role = "orchestrator"
	Planner      Role = "planner"
	Reviewer     Role = "reviewer"
	Coder        Role = "coder"
)

// Workers lists the roles that are dispatched to.
func Workers() []Role { return []Role{Planner, Coder, Reviewer} }

// Kind is a kind of dispatch.
type Kind string

// The kinds.
const (
	KindPlan       Kind = "plan"
	KindPlanReview Kind = "plan_review"
	KindPackage    Kind = "phase_package"
	KindCode       Kind = "code"
	KindCodeReview Kind = "code_review"
	KindPR         Kind = "pr_description"
)

// PlanGate is the round key of the plan's review.
const PlanGate = "plan_review"

type kindRow struct {
	kind Kind
	step Step
	role Role
	// file takes the phase, then the round.
	file string
}

func kindTable() [6]kindRow {
	return [...]kindRow{
		{KindPlan, Planning, Planner, "plan.md%.0s%.0s"},
		{KindPlanReview, PlanReview, Reviewer, "plan-review/%.0s%s.md"},
		{KindPackage, PhasePackaging, Planner, "%s/%s/phase-package.md"},
		{KindCode, Coding, Coder, "%s/%s/coder-result.md"},
		{KindCodeReview, CodeReview, Reviewer, "%s/%s/code-review.md"},
		{KindPR, Finishing, Planner, "pr-description.md%.0s%.0s"},
	}
}

func findKind(match func(kindRow) bool) kindRow {
	table := kindTable()
	if i := slices.IndexFunc(table[:], match); i >= 0 {
		return table[i]
	}
	return kindRow{}
}

func (k Kind) row() kindRow { return findKind(func(r kindRow) bool { return r.kind == k }) }

// Kinds lists every kind, in workflow order.
func Kinds() []Kind {
	var kinds []Kind
	for _, row := range kindTable() {
		kinds = append(kinds, row.kind)
	}
	return kinds
}

// Step is the step at which this kind is dispatched, or "" for an unknown kind.
func (k Kind) Step() Step { return k.row().step }

// Role is who receives this kind.
func (k Kind) Role() Role { return k.row().role }

// IsReview reports whether the artifact carries a verdict.
func (k Kind) IsReview() bool { return k.Role() == Reviewer }

// File is the artifact's path within the run's artifacts folder.
func (k Kind) File(phase, round int) string {
	return fmt.Sprintf(k.row().file, phaseName(phase), roundName(round))
}

// Kind is what this step dispatches, or "" at committing and done.
func (s Step) Kind() Kind { return findKind(func(r kindRow) bool { return r.step == s }).kind }

func phaseName(phase int) string { return fmt.Sprintf("phase-%02d", phase) }
func roundName(round int) string { return fmt.Sprintf("round-%d", round) }
