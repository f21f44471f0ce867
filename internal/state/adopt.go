package state

import (
	"cmp"
	"time"
)

// The transitions here fill in what a run from the TypeScript tool lacks.

// InferRework makes rework due if the file could not say, and the current
// round's review on disk is a rejection.
func (r *Run) InferRework(rejects func(k Kind, file string) bool) {
	if !r.Origin.ReworkUnknown || r.Rework != "" || r.Pending != nil {
		return
	}
	if r.Step == Planning && rejects(KindPlanReview, r.Slot(KindPlanReview)) {
		r.Rework = KindPlan
	}
	if r.Step == Coding && rejects(KindCodeReview, r.Slot(KindCodeReview)) {
		r.Rework, r.Review = KindCode, r.Slot(KindCodeReview)
	}
}

// Found is what is on disk for a run that has no facts about it.
type Found struct {
	// Plan and Package are nil where there is no such file.
	Plan, Package *Result
	PlanReview    string
	Now           time.Time
	Timeout       time.Duration
}

// Adopt pins the plan and the package as they are now, and gives a pending
// turn a deadline if it has none.
func (r *Run) Adopt(f Found) Event {
	if f.Plan != nil {
		r.Facts.Plan = Pin{Path: r.PlanCopy(r.Round(KindPlan)), Hash: f.Plan.Hash}
	}
	r.Facts.PlanReview = cmp.Or(r.Facts.PlanReview, f.PlanReview)
	if p := f.Package; p != nil {
		r.Facts.Phase.Package = Pin{Path: r.Package, Hash: p.Hash, Last: p.Last, Title: p.Title, Problem: p.Problem}
	}
	if r.Facts.Phase.Result == "" && (r.Step == CodeReview || r.Step == Committing) {
		r.Facts.Phase.Result = r.Slot(KindCode)
	}
	if d := r.Pending; d != nil && d.Deadline == nil {
		d.Deadline = new(f.Now.Add(f.Timeout).UnixMilli())
	}
	return r.event(EventAdopted)
}

// NeedsPin reports whether the run relies on a reviewed tree that it does not
// have in a form that compares.
func (r *Run) NeedsPin() bool {
	_, ok := r.Reviewed()
	return !ok && r.Commit == nil && (r.Step == Committing || r.Working() && r.Step.Kind().IsReview())
}

// AdoptTree takes the present commit as the phase's base, and the present
// working copy as the reviewed one, where those are missing.
func (r *Run) AdoptTree(base, now Tree) Event {
	e := r.event(EventAdopted)
	if r.Facts.Base.ID == "" {
		r.Facts.Base = base
	}
	if r.NeedsPin() {
		r.pin(now, r.Current())
		e.Text = "the state has no reviewed tree that can be compared, so the tree is pinned as it is now"
	}
	return e
}

// Confirm records that a person vouched for a tracked state in this checkout.
func (r *Run) Confirm(checkout string) Event {
	r.Facts.Confirmed = checkout
	e := r.event(EventAdopted)
	e.Text, e.By = "a person confirmed the tracked state", person
	return e
}
