package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
)

// CanCommit refuses a commit with no approval, and a retry that asks for
// something other than the commit that is under way.
func (r *Run) CanCommit(message string, done bool) error {
	switch c := r.Commit; {
	case r.Step != Committing:
		return fault.Gate(GateCommit, "the run is at %s; a phase is committed only once its review approves it", r.Step).
			With(fault.Details{Step: string(r.Step)})
	case c != nil && (done && !c.Last || message != "" && !c.hasMessage(message)):
		return fault.Gate(GateCommit, "a commit with the subject %q is under way already; finish it with no message and no --done", Subject(c.Message))
	}
	return nil
}

// hasMessage allows for what a hook may have added to the message.
func (c *Intent) hasMessage(message string) bool {
	return Subject(message) == Subject(c.Message) && strings.Contains(c.Message, strings.TrimSpace(message))
}

// Subject is a message's first line.
func Subject(message string) string {
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(subject)
}

// CommitMessage is the commit's message before its trailer.
func (r *Run) CommitMessage(given string) string {
	return cmp.Or(strings.TrimSpace(given), r.Phase.Subject, r.Phase.Package.Title, fmt.Sprintf("feat: apnea phase %d (%s)", r.Phase.Number, r.Slug))
}

// Reopen sends the phase back to review, in a new round, because what would
// be committed is no longer what was approved.
func (r *Run) Reopen(reason string, paths []string) Event {
	r.clearTurn()
	r.Rounds[r.Gate(KindCodeReview)] = r.Round(KindCodeReview) + 1
	r.Step = CodeReview
	r.Rework = ""
	r.Cause = Cause{}
	r.Pinned = ""
	r.Commit = nil
	r.LastError = reason
	r.Phase.Reopened = true
	r.Phase.JustChecked = false
	r.Phase.LeftOut = nil
	e := r.newEvent(EventReopened)
	e.Text = reason
	e.Paths = paths
	return e
}

// Intend records the commit that is about to be made, without the files that are
// held back at this moment.
func (r *Run) Intend(id, message string, last bool, anchor Anchor) Event {
	r.clearTurn()
	r.Rework = ""
	r.Phase.LeftOut = r.HeldAs(Dirty, Byproduct)
	r.Commit = &Intent{
		ID: id, Phase: r.Phase.Number, Last: last, Anchor: anchor,
		Message:   withTrailer(message, TrailerLine(id)),
		VerifyLog: cmp.Or(r.Phase.Verified.Log, r.VerifyLog()),
	}
	return r.newEvent(EventCommitting)
}

// Land ends the phase. id is "" if there was nothing to commit, and newBase is
// what the next phase builds on.
func (r *Run) Land(id, message string, last bool, newBase Tree) Event {
	e := r.newEvent(EventCommitted)
	e.Commit = id
	e.Text = Subject(message)
	r.finishPhase(Commit{
		Phase: r.Phase.Number, ID: id, Subject: e.Text, Transaction: cmp.Or(r.Commit, &Intent{}).ID, Base: r.Phase.Base.ID,
		Kept: id == "" && newBase.Head != r.Phase.Base.Head,
	}, newBase)
	r.clearTurn()
	r.Commit = nil
	r.Rework = ""
	r.Cause = Cause{}
	r.Pinned = ""
	r.Plan.JustApproved = false
	r.releaseIf(func(_ string, h Hold) bool { return h.Why == Included && !h.Restless || h.Why == Suspect })
	r.Step = Finishing
	if !last {
		r.Step = PhasePackaging
		r.Phase.Number++
	}
	return e
}

// Rebase records a person's word that a rewritten branch is as it should be.
// successors holds what became of each of Commits.
func (r *Run) Rebase(base Tree, successors []Commit) Event {
	r.Phase.Base = base
	if r.Turn != nil {
		r.Turn.Head = ""
	}
	// A phase that has no commit any more changes nothing, so it begins on the
	// tree that the one after it does.
	nextBase := base.ID
	for i, commit := range slices.Backward(successors) {
		if commit.ID == "" {
			commit.Base = nextBase
			commit.Dropped = commit.Dropped || r.Phases[i].ID != ""
		}
		if commit != r.Phases[i].Commit {
			r.Phases[i].BaseCommit = ""
			r.Phases[i].Tree = ""
		}
		r.Phases[i].Commit = commit
		nextBase = commit.Base
	}
	e := r.newEvent(EventAdopted)
	e.Text = "the branch's commits are taken as they are"
	e.By = person
	return e
}
