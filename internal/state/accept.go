package state

import (
	"cmp"
	"fmt"

	"apnea/internal/text"
)

// Result is what an artifact that parses says.
type Result struct {
	// Blocked marks a question for the user, which is in Body.
	Blocked bool
	Body    string
	Verdict Outcome
	// Rework is what a rejecting code review, or a coder, asks for.
	Rework Kind
	Nits   string
	// Describes says that an approval holds a PR description.
	Describes bool
	// Later is what a coder or a reviewer leaves for later.
	Later string
	// Phases is the count that a plan declares, or 0, and Outline its phases' headings.
	Phases  int
	Outline []PlannedPhase
	// ProjectChecks are a plan's.
	ProjectChecks []string
	Include       []string
	Last          *bool
	Title         string
	// Hash is of the artifact's text.
	Hash string
	// Problem is why an adopted document would not have been accepted.
	Problem string
	// Tree is the working copy after a coder's rework.
	Tree  string
	Usage Usage
}

// Objection returns why the turn's artifact is not accepted although it parses,
// or nil. An artifact that was refused once stays refused under any policy.
func (r *Run) Objection(res Result, p Policy) *Ending {
	turn := r.Turn
	refusedBefore := turn.Ended.refusesArtifact()
	switch {
	case res.Blocked && !r.findsOutOfDate(res):
		message := fmt.Sprintf("the %s is blocked, and asks a question in %s; answer it with a note, then deliver the task again", turn.Role, turn.Artifact)
		return &Ending{Why: Blocked, Message: message, Evidence: text.Head(res.Body)}
	case (p.StopOnStall || refusedBefore) && r.repeatsEarlierVersion(res.Hash):
		return &Ending{Why: Unchanged, Message: fmt.Sprintf("the reworked %s is byte for byte the version that it was to replace", turn.Artifact)}
	case (p.EndWithPlan || refusedBefore) && r.Step == PhasePackaging && res.Last == nil && !r.Counted():
		return &Ending{Why: Incomplete, Message: "the plan gives no count of phases, so the package's front matter needs `last: true` or `last: false`"}
	case r.Step == Planning:
		if err := r.CanAcceptPlan(res); err != nil {
			return &Ending{Why: Incomplete, Message: err.Error()}
		}
	}
	return nil
}

func (r *Run) repeatsEarlierVersion(hash string) bool {
	switch r.Step {
	case Planning:
		return hash == r.Plan.Hash
	case PhasePackaging:
		return hash == r.Phase.Package.Hash && !r.Cause.Replanned
	default:
		return false
	}
}

// Accept moves the run on by the turn's artifact.
func (r *Run) Accept(res Result) Event {
	kind, file := r.Step.Kind(), r.Turn.Artifact
	e := r.newEvent(EventAccepted)
	e.Kind = kind
	e.Agent = r.Turn.Agent
	e.Artifact = file
	e.Text = res.Nits
	e.Usage = r.charge(res.Usage)
	r.clearTurn()
	switch kind {
	case KindPlan:
		r.acceptPlan(res)
		e.Artifact = r.Plan.Path
	case KindPackage:
		r.acceptPackage(file, res)
	case KindCode:
		r.acceptCode(file, res)
	case KindPlanReview, KindCodeReview:
		e.Outcome = res.Verdict
		r.acceptReview(kind, file, res)
	case KindPR:
		r.Step = Done
	}
	return e
}

// charge adds an attempt's usage, unless it was added when the attempt ended.
func (r *Run) charge(used Usage) Usage {
	if r.Turn.Ended != nil {
		return Usage{}
	}
	r.Spent = r.Spent.Plus(used)
	return used
}

func (r *Run) acceptPlan(res Result) {
	r.Step = PlanReview
	r.Rework = ""
	r.Plan.Document = Document{Path: r.PlanCopy(r.Round(KindPlan)), Hash: res.Hash}
	r.takePhases(res)
	r.Checks.propose(res.ProjectChecks)
}

func (r *Run) acceptPackage(file string, res Result) {
	r.Step = Coding
	r.Rework = ""
	r.Cause.Replanned = false
	r.Cause.OutOfDate = false
	r.Cause.Extension = Extension{}
	r.Plan.JustApproved = false
	r.Phase.IdleReworks = 0
	r.Phase.JustChecked = false
	r.Phase.Package = Document{Path: file, Hash: res.Hash, Last: res.Last, Title: res.Title}
}

func (r *Run) acceptCode(file string, res Result) {
	if r.findsOutOfDate(res) {
		r.handBack(file)
		return
	}
	if _, forSubject := r.SentBack(); forSubject {
		r.acceptSubject(res.Title)
		return
	}
	r.Step = CodeReview
	r.Cause = Cause{}
	phase := &r.Phase
	phase.Result = file
	phase.Reopened = false
	phase.JustChecked = false
	phase.Include = union(phase.Include, res.Include)
	if res.Tree != "" && res.Tree == phase.LastTree {
		phase.IdleReworks++
	} else {
		phase.IdleReworks = 0
	}
	r.releaseIncluded()
	r.addFindings(KindCode, file, res)
}

func (r *Run) acceptReview(kind Kind, file string, res Result) {
	r.Rework = ""
	r.addFindings(kind, file, res)
	if kind == KindPlanReview {
		r.acceptPlanReview(file, res.Verdict == Approved)
		return
	}
	if tree, ok := r.Reviewed(); ok {
		r.Phase.ReviewedTree = tree.ID
	}
	r.Phase.Review = file
	r.Phase.DescribingReview = ""
	if res.Describes {
		r.Phase.DescribingReview = file
	}
	r.Phase.Reopened = false
	r.Cause.Extension = Extension{}
	if res.Verdict == Approved {
		r.Step = Committing
		r.Cause = Cause{}
		return
	}
	r.Pinned = ""
	r.Rework = cmp.Or(res.Rework, KindCode)
	r.Step = r.Rework.Step()
	if r.Rework == KindPlan {
		r.askForPhases(file)
	}
}

// acceptPlanReview goes on from a plan, which may be an amended one.
func (r *Run) acceptPlanReview(file string, approved bool) {
	r.Plan.Review = file
	r.Plan.JustApproved = approved
	if approved {
		r.Checks.settle()
	}
	r.Pinned = ""
	r.Step = PhasePackaging
	phaseDropped := r.Plan.Count != nil && *r.Plan.Count < r.Phase.Number
	switch {
	case !approved:
		r.Step = Planning
		r.Rework = KindPlan
	case phaseDropped && r.Phase.Number > 1 && !r.MayHaveCode():
		r.skipToFinishing()
	case r.onlyAddsPhases():
		r.reviewAgain()
	case r.Phase.Package.Path != "":
		r.Rework = KindPackage
		r.Cause.Replanned = true
		r.restartCap(KindPackage)
	default:
		r.Cause = Cause{}
	}
}

func (r *Run) skipToFinishing() {
	r.Step = Finishing
	r.Rework = ""
	r.Pinned = ""
	r.Cause = Cause{}
	r.Phase.Skipped = true
	r.Plan.JustApproved = false
}
