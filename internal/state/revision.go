package state

import (
	"fmt"
	"slices"
	"strconv"
)

// Revision is a further request to a run that was done.
type Revision struct {
	// Request is the document that says what is wanted.
	Request Document `json:"request"`
	// FirstPhase is the number of the first phase that it can have added.
	FirstPhase int `json:"first_phase"`
	// Plan is the path of its plan, once a later revision has begun.
	Plan string `json:"plan,omitempty"`
	// Threads and Checks name what it takes from the pull request.
	Threads []string `json:"threads,omitempty"`
	Checks  []string `json:"checks,omitempty"`
}

// Merge is a phase that merges another commit in. It works on top of a merge
// that has the conflicts marked, and its commit then takes that one's place.
type Merge struct {
	Phase   int      `json:"phase"`
	Parents []string `json:"parents"`
	// BaseTree is the other commit's tree, if that is on the base branch.
	BaseTree string `json:"base_tree,omitempty"`
}

// RequireDone refuses what only a finished run can do.
func (r *Run) RequireDone(what string) error {
	if r.Step == Done {
		return nil
	}
	return r.refuseStep("the run is at " + string(r.Step) + "; " + what + " needs it done")
}

// LatestRevision is zero for a run that has had none.
func (r *Run) LatestRevision() Revision {
	if n := len(r.Lineage.Revisions); n > 0 {
		return r.Lineage.Revisions[n-1]
	}
	return Revision{}
}

// Revise sends a finished run back to its planner, with a note.
func (r *Run) Revise(revision Revision, note string) (Event, error) {
	if err := r.RequireDone("a revision"); err != nil {
		return Event{}, err
	}
	r.Step = Finishing
	r.Lineage.Undone = nil
	if n := len(r.Lineage.Revisions); n > 0 {
		r.Lineage.Revisions[n-1].Plan = r.Plan.Path
	}
	if _, err := r.Amend(KindPlan, note); err != nil {
		return Event{}, err
	}
	revision.FirstPhase = r.Phase.Number
	r.Lineage.Revisions = append(r.Lineage.Revisions, revision)
	e := r.newEvent(EventRevised)
	e.Artifact = revision.Request.Path
	e.Text = revision.Request.Title
	return e, nil
}

// RevisionWork returns the plan of the ith revision, and the phases that it added.
func (r *Run) RevisionWork(i int) (plan string, phases []PastPhase) {
	revisions := r.Lineage.Revisions
	isLatest := i == len(revisions)-1
	phases = slices.DeleteFunc(slices.Clone(r.Phases), func(p PastPhase) bool {
		return p.IsMerge || p.Phase < revisions[i].FirstPhase || !isLatest && p.Phase >= revisions[i+1].FirstPhase
	})
	if isLatest {
		return r.Plan.Path, phases
	}
	return revisions[i].Plan, phases
}

// BeginMerge adds a phase to a finished run. marked is the merge with its conflicts
// marked. The event names the file that must hold the package before the save.
func (r *Run) BeginMerge(merge Merge, marked Tree, pack Result) (Event, error) {
	if err := r.RequireDone("a merge"); err != nil {
		return Event{}, err
	}
	if !r.Phase.Skipped {
		r.Phase.Number++
	}
	r.openPhase(r.Phase.Number)
	r.moveTo(merge.Parents[0], marked)
	merge.Phase = r.Phase.Number
	r.Lineage.Merge = &merge
	r.Lineage.Undone = nil
	if r.Counted() {
		planned := padPhases(r.Plan.Phases, max(*r.Plan.Count, merge.Phase-1))
		number := max(merge.Phase, r.firstFreeNumber(planned[:merge.Phase-1]))
		r.Plan.Phases = slices.Insert(planned, merge.Phase-1, PlannedPhase{Number: strconv.Itoa(number), Title: pack.Title})
		r.Plan.Count = new(len(r.Plan.Phases))
	}
	r.acceptPackage(r.Slot(KindPackage), pack)
	e := r.newEvent(EventRevised)
	e.Artifact = r.Phase.Package.Path
	e.Text = pack.Title
	return e, nil
}

// openPhase begins a phase afresh. One that has had rounds gets a new one, and so
// keeps its artifacts.
func (r *Run) openPhase(number int) {
	r.Phase = Phase{Number: number, Base: r.Phase.Base}
	r.Step = PhasePackaging
	r.Rework = ""
	r.Pinned = ""
	r.Cause = Cause{}
	r.skipUsedRounds(number)
}

func (r *Run) skipUsedRounds(phase int) {
	gate := gateOf(KindCode, phase)
	if used := r.Rounds[gate]; used > 0 {
		setKey(&r.Granted, gate, used)
		r.Rounds[gate] = used + 1
	}
}

// MergeIsResolved reports whether a merge's phase has ended, and has yet to be
// made one commit.
func (r *Run) MergeIsResolved() bool {
	merge, n := r.Lineage.Merge, len(r.Phases)
	return merge != nil && n > 0 && r.Phases[n-1].Phase == merge.Phase
}

// FinishMerge records the merge commit that has the files of the resolved phase.
func (r *Run) FinishMerge(merged Tree) Event {
	merge := r.Lineage.Merge
	r.Lineage.Merge = nil
	if merge.BaseTree != "" {
		r.Lineage.MergedTree = merge.BaseTree
	}
	r.moveTo(r.Phase.Base.Head, merged)
	r.Lineage.Move.Discard = true
	phase := &r.Phases[len(r.Phases)-1]
	phase.ID = merged.Head
	phase.BaseCommit = merge.Parents[0]
	phase.IsMerge = true
	phase.Kept = false
	// A merge gives the description nothing new to say.
	if r.Step == Finishing {
		r.Step = Done
	}
	e := r.newEvent(EventMerged)
	e.Commit = merged.Head
	e.Text = fmt.Sprintf("the phase is now the commit %.12s", merged.Head)
	return e
}

// refuseDuringMerge keeps a merge's phase from being dropped, which would leave its
// conflict markers on the branch.
func (r *Run) refuseDuringMerge() error {
	if r.Lineage.Merge == nil {
		return nil
	}
	return r.refuseStep("a merge is under way; let it finish first")
}
