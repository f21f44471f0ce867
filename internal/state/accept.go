package state

import (
	"cmp"

	"apnea/internal/fault"
)

// Result is what an acceptable artifact says.
type Result struct {
	Verdict Outcome
	// Rework is what a rejecting code review asks for.
	Rework Kind
	Nits   string
	// Phases is a plan's count, or 0.
	Phases  int
	Include []string
	Last    *bool
	Title   string
	// Hash is of the artifact's text.
	Hash string
	// Problem is why an adopted document would not have been accepted.
	Problem string
	// Tree is the working copy after a coder's rework.
	Tree  string
	Usage Usage
}

// Awaited returns the kind that is pending, or the refusal of a wait.
func (r *Run) Awaited() (Kind, error) {
	if !r.Working() {
		return "", fault.Gate(GateWait, "nothing is pending, so there is nothing to wait for")
	}
	return r.Step.Kind(), nil
}

// Accept moves the run on by the pending artifact.
func (r *Run) Accept(res Result) Event {
	kind, file := r.Step.Kind(), r.Pending.Artifact
	e := r.event(EventAccepted)
	e.Kind, e.Agent, e.Artifact, e.Text = kind, r.Facts.Attempt.Agent, file, res.Nits
	e.Usage = r.charge(res.Usage)
	r.clearTurn()
	switch kind {
	case KindPlan:
		r.takePlan(res)
		e.Artifact = r.Facts.Plan.Path
	case KindPackage:
		r.takePackage(file, res)
	case KindCode:
		r.takeCode(file, res)
	case KindPlanReview, KindCodeReview:
		e.Outcome = res.Verdict
		r.judge(kind, file, res)
	case KindPR:
		r.Step = Done
	}
	return e
}

// charge adds a turn's usage, unless its end was charged already.
func (r *Run) charge(u Usage) Usage {
	if r.Facts.Attempt.Ended != nil {
		return Usage{}
	}
	r.Facts.Spent = r.Facts.Spent.Plus(u)
	return u
}

func (r *Run) takePlan(res Result) {
	r.Step, r.Rework, r.PhaseCount = PlanReview, "", nil
	if res.Phases > 0 {
		r.PhaseCount = new(min(res.Phases, maxWhole))
	}
	r.Facts.Plan = Pin{Path: r.PlanCopy(r.Round(KindPlan)), Hash: res.Hash}
}

func (r *Run) takePackage(file string, res Result) {
	r.Step, r.Rework, r.Package = Coding, "", file
	r.Facts.JustPlanned, r.Facts.Cause.Replanned, r.Facts.Phase.Unchanged = false, false, 0
	r.Facts.Phase.Package = Pin{Path: file, Hash: res.Hash, Last: res.Last, Title: res.Title}
}

func (r *Run) takeCode(file string, res Result) {
	p := &r.Facts.Phase
	r.Step, r.Facts.Cause = CodeReview, Cause{}
	p.Result, p.Reopened, p.Include = file, false, union(p.Include, res.Include)
	if res.Tree != "" && res.Tree == p.Seen {
		p.Unchanged++
	} else {
		p.Unchanged = 0
	}
	r.releaseIncluded()
}

func (r *Run) judge(kind Kind, file string, res Result) {
	approved := res.Verdict == Approved
	r.Rework = ""
	if kind == KindPlanReview {
		r.Facts.PlanReview, r.Pinned, r.Facts.JustPlanned = file, "", approved
		if approved {
			r.followPlan()
		} else {
			r.Step, r.Rework = Planning, KindPlan
		}
		return
	}
	if tree, ok := r.Reviewed(); ok {
		r.Facts.Phase.Reviewed = tree.ID
	}
	r.Review, r.Facts.Phase.Reopened = file, false
	if approved {
		r.Step, r.Facts.Cause = Committing, Cause{}
		return
	}
	r.Rework, r.Pinned = cmp.Or(res.Rework, KindCode), ""
	r.Step = r.Rework.Step()
}

// followPlan goes on from an approved plan, which may be an amended one.
func (r *Run) followPlan() {
	r.Step = PhasePackaging
	switch dropped := r.PhaseCount != nil && *r.PhaseCount < r.Phase; {
	case dropped && r.Phase > 1 && !r.coded():
		r.skipToFinishing()
	case r.Package != "":
		r.Rework, r.Facts.Cause.Replanned = KindPackage, true
		r.grant(KindPackage)
	default:
		r.Facts.Cause = Cause{}
	}
}

// coded reports whether the phase may have code.
func (r *Run) coded() bool { return r.Facts.Phase.Exposed || r.handedIn() }

// handedIn reports whether the coder has finished a turn in this phase.
func (r *Run) handedIn() bool {
	return r.Facts.Phase.Result != "" || r.Review != "" || r.Step == CodeReview || r.Step == Committing
}

func (r *Run) skipToFinishing() {
	r.Step, r.Rework, r.Pinned = Finishing, "", ""
	r.Facts.Skipped, r.Facts.JustPlanned, r.Facts.Cause = true, false, Cause{}
}

// Repeats reports whether a reworked plan or package is the one that it was
// meant to replace.
func (r *Run) Repeats(hash string) bool {
	switch r.Step {
	case Planning:
		return hash == r.Facts.Plan.Hash
	case PhasePackaging:
		return hash == r.Facts.Phase.Package.Hash && !r.Facts.Cause.Replanned
	default:
		return false
	}
}
