package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"apnea/internal/fault"
)

// CanVerify refuses a verify when the phase has no checks yet.
func (r *Run) CanVerify() error {
	if r.Step != Coding && r.Step != CodeReview && r.Step != Committing {
		return fault.New(WrongStep, "there are no checks to run at the step %s", r.Step).With(fault.Details{Step: string(r.Step)})
	}
	return nil
}

// Check is a verify, or a pre-commit hook, that ran.
type Check struct {
	Passed bool
	Log    string
	// Tree is the working copy afterwards. Steady says that the check left the
	// phase's files as they were.
	Tree   string
	Steady bool
	Millis int64
}

// Verify records a check. A failure makes code rework due, and a pass takes
// that back. While a turn is under way, only the history changes.
func (r *Run) Verify(c Check) Event {
	e := r.event(EventVerified)
	e.Log, e.Outcome, e.Usage.Millis = c.Log, Failed, c.Millis
	if c.Passed {
		e.Outcome = Passed
	}
	if r.Working() || r.Commit != nil {
		return e
	}
	p := &r.Facts.Phase
	r.Facts.Spent.Millis += c.Millis
	p.Seen, p.Verified = c.Tree, Verified{Log: c.Log, Round: r.Round(KindCode), Package: p.Package.Hash}
	if c.Passed && c.Steady {
		p.Verified.Tree = c.Tree
	}
	switch {
	case r.Step == Coding:
	case c.Passed:
		r.Rework, r.LastError, r.Facts.Cause.Log = "", "", ""
	default:
		r.Rework, r.LastError, r.Facts.Cause.Log = KindCode, "the checks failed; see "+c.Log, c.Log
	}
	return e
}

// VerifiedTree is the tree on which this round passed this package's checks,
// or "".
func (r *Run) VerifiedTree() string {
	if v := r.Facts.Phase.Verified; v.Round == r.Round(KindCode) && v.Package == r.Facts.Phase.Package.Hash {
		return v.Tree
	}
	return ""
}

// CanCommit refuses a commit with no approval, and a retry that asks for
// something else than the pending record does.
func (r *Run) CanCommit(message string, done bool) error {
	switch c := r.Commit; {
	case r.Step != Committing:
		return fault.Gate(GateCommit, "the run is at %s; a phase is committed only once its review approves it", r.Step).
			With(fault.Details{Step: string(r.Step)})
	case c != nil && (done && !c.Last || message != "" && !c.says(message)):
		return fault.Gate(GateCommit, "a commit with the subject %q is under way already; finish it with no message and no --done", Subject(c.Message))
	}
	return nil
}

// says reports whether the record has this message. A hook may have added to it.
func (c *Intent) says(message string) bool {
	return Subject(message) == Subject(c.Message) && strings.Contains(c.Message, strings.TrimSpace(message))
}

// Subject is a message's first line.
func Subject(message string) string {
	subject, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return strings.TrimSpace(subject)
}

// Message is the commit's message before its trailer.
func (r *Run) Message(given string) string {
	return cmp.Or(strings.TrimSpace(given), r.Facts.Phase.Package.Title, fmt.Sprintf("feat: apnea phase %d (%s)", r.Phase, r.Slug))
}

// IsLast reports whether the package is marked as the last. With byCount, the
// plan's count decides where the mark is absent.
func (r *Run) IsLast(byCount bool) bool {
	if last := r.Facts.Phase.Package.Last; last != nil {
		return *last
	}
	return byCount && r.Counted() && r.Phase >= *r.PhaseCount
}

// Counted reports whether the plan says how many phases it has.
func (r *Run) Counted() bool { return r.PhaseCount != nil && *r.PhaseCount > 0 }

// Reopen sends the phase back to review, in a new round, because what would
// be committed is no longer what was approved.
func (r *Run) Reopen(reason string, paths []string) Event {
	r.clearTurn()
	r.Rounds[r.Gate(KindCodeReview)] = r.Round(KindCodeReview) + 1
	r.Step, r.Rework, r.Pinned, r.Commit, r.LastError = CodeReview, "", "", nil, reason
	r.Facts.Cause, r.Facts.Phase.Reopened, r.Facts.Phase.Omit = Cause{}, true, nil
	e := r.event(EventReopened)
	e.Text, e.Paths = reason, paths
	return e
}

// Intend records the commit that is about to be made.
func (r *Run) Intend(id, message string, last bool, anchor Anchor, omit []string) Event {
	r.clearTurn()
	r.Rework, r.Facts.Phase.Omit = "", omit
	r.Commit = &Intent{
		ID: id, Phase: r.Phase, Last: last, Anchor: anchor,
		Message:   strings.TrimSpace(message) + "\n\n" + TrailerLine(id),
		VerifyLog: cmp.Or(r.Facts.Phase.Verified.Log, r.VerifyLog()),
	}
	return r.event(EventCommitting)
}

// Land ends the phase. commit is "" if there was nothing to commit, and base is
// what the next phase builds on.
func (r *Run) Land(commit, message string, last bool, base Tree) Event {
	e := r.event(EventCommitted)
	e.Commit, e.Text = commit, Subject(message)
	r.clearTurn()
	r.Facts.Commits = append(r.Facts.Commits, Commit{
		Phase: r.Phase, ID: commit, Subject: e.Text, Transaction: cmp.Or(r.Commit, &Intent{}).ID, Base: r.Facts.Base.ID,
		Kept: commit == "" && base.Head != r.Facts.Base.Head,
	})
	r.Step, r.Rework, r.Commit, r.Pinned, r.Package, r.Review = Finishing, "", nil, "", "", ""
	r.Facts.Base, r.Facts.Phase, r.Facts.Cause, r.Facts.JustPlanned = base, PhaseFacts{}, Cause{}, false
	r.release(func(_ string, h Hold) bool { return h.Why == Included })
	if !last {
		r.Step, r.Phase = PhasePackaging, r.Phase+1
	}
	return e
}

// Made lists the finished phases that have a commit. It is never nil.
func (r *Run) Made() []Commit {
	return slices.DeleteFunc(append([]Commit{}, r.Facts.Commits...), func(c Commit) bool { return c.ID == "" })
}

// Rebase records a person's word that a rewritten branch is as it should be.
// commits are what became of the run's.
func (r *Run) Rebase(base Tree, commits []Commit) Event {
	r.Facts.Base, r.Facts.Commits, r.Facts.Attempt.Head = base, commits, ""
	next := base.ID
	for i := range slices.Backward(commits) {
		if commits[i].ID == "" {
			commits[i].Base = next
		}
		next = commits[i].Base
	}
	e := r.event(EventAdopted)
	e.Text, e.By = "the branch's commits are taken as they are", person
	return e
}
