package state

import (
	"cmp"
	"time"
)

// Found is what is on disk for a run that the TypeScript tool began or moved.
type Found struct {
	// Plan and Package are nil where there is no such file, or no need to read it.
	Plan, Package *Result
	// PlanReview is the path of the plan's review, if there is one.
	PlanReview string
}

// NeedsAdoption reports whether the run's file is in an older form, whatever else
// is found on disk.
func (r *Run) NeedsAdoption() bool {
	return r.Origin != Origin{} || r.Turn != nil && r.Turn.Deadline == nil
}

// LacksPlan reports whether the run is past a plan that it has not pinned.
func (r *Run) LacksPlan() bool { return r.Plan.Path == "" && (r.Step != Planning || r.Rework != "") }

// LacksPackage reports whether the phase has a package that is not pinned.
func (r *Run) LacksPackage() bool { return r.Phase.Package.Path != "" && r.Phase.Package.Hash == "" }

// InferRework makes rework due if the state's file could not say, and the review
// of the present round is a rejection.
func (r *Run) InferRework(rejects func(k Kind, file string) bool) {
	if !r.Origin.ReworkUnknown || r.Rework != "" || r.Turn != nil {
		return
	}
	if r.Step == Planning && rejects(KindPlanReview, r.Slot(KindPlanReview)) {
		r.Rework = KindPlan
	}
	if r.Step == Coding && rejects(KindCodeReview, r.Slot(KindCodeReview)) {
		r.Rework = KindCode
		r.Phase.Review = r.Slot(KindCodeReview)
	}
}

// Adopt pins the plan and the package as they are now, and gives a turn the
// deadline if it has none.
func (r *Run) Adopt(found Found, deadline time.Time) Event {
	if found.Plan != nil {
		r.Plan.Document = Document{Path: r.PlanCopy(r.Round(KindPlan)), Hash: found.Plan.Hash}
	}
	r.Plan.Review = cmp.Or(r.Plan.Review, found.PlanReview)
	if p := found.Package; p != nil {
		r.Phase.Package = Document{Path: r.Phase.Package.Path, Hash: p.Hash, Last: p.Last, Title: p.Title, Problem: p.Problem}
	}
	if r.Phase.Result == "" && (r.Step == CodeReview || r.Step == Committing) {
		r.Phase.Result = r.Slot(KindCode)
	}
	if r.Turn != nil && r.Turn.Deadline == nil {
		r.Turn.Deadline = new(deadline.UnixMilli())
	}
	return r.newEvent(EventAdopted)
}

// LacksTrees reports whether the run has no base, or relies on a reviewed tree
// that it does not have in a form that compares.
func (r *Run) LacksTrees() bool { return r.Phase.Base.ID == "" || r.lacksReviewedTree() }

func (r *Run) lacksReviewedTree() bool {
	_, pinned := r.Reviewed()
	return !pinned && r.Commit == nil && (r.Step == Committing || r.Working() && r.Step.Kind().IsReview())
}

// AdoptTrees takes the present commit as the phase's base, and the present
// working copy as the reviewed one, where those are missing.
func (r *Run) AdoptTrees(base, now Tree) Event {
	e := r.newEvent(EventAdopted)
	if r.Phase.Base.ID == "" {
		r.Phase.Base = base
	}
	if r.lacksReviewedTree() {
		r.pinTree(now, r.CurrentKind())
		e.Text = "the state has no reviewed tree that can be compared, so the tree is pinned as it is now"
	}
	return e
}

// Confirm records that a person vouched for a state that the repository tracks.
func (r *Run) Confirm() Event {
	e := r.newEvent(EventAdopted)
	e.Text = "a person confirmed the tracked state"
	e.By = person
	return e
}
