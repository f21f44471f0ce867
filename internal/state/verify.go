package state

import (
	"slices"

	"apnea/internal/fault"
)

// Verified is the latest run of the checks. Tree is the one that the phase would commit,
// and "" unless they passed and left the phase's files as they were.
type Verified struct {
	Log   string `json:"log"`
	Round int    `json:"round"`
	// Package is the hash of the package that they came from.
	Package string `json:"package"`
	Tree    string `json:"tree,omitempty"`
	// NewlyPassed are the project's checks that had never passed before. They gate from
	// the commit on, since a round that is rejected may have cheated.
	NewlyPassed []string `json:"newly_passed,omitempty"`
	Millis      int64    `json:"ms,omitempty"`
}

// Check is how the checks, or a pre-commit hook, came out.
type Check struct {
	Passed bool
	Log    string
	// Tree is the working copy afterwards. Steady says that the check left the
	// phase's files as they were.
	Tree   string
	Steady bool
	Millis int64
	// CommitTree is Tree without the files that are left out.
	CommitTree  string
	NewlyPassed []string
}

// CanVerify refuses a verify when the phase has no checks yet.
func (r *Run) CanVerify() error {
	if r.Step != Coding && r.Step != CodeReview && r.Step != Committing {
		return fault.New(WrongStep, "there are no checks to run at the step %s", r.Step).With(fault.Details{Step: string(r.Step)})
	}
	return nil
}

// Verify records a check. A failure makes code rework due, and a pass takes
// that back. While a turn or a commit is under way, only the history changes.
func (r *Run) Verify(c Check) Event {
	e := r.newEvent(EventVerified)
	e.Log = c.Log
	e.Usage.Millis = c.Millis
	e.Outcome = Failed
	if c.Passed {
		e.Outcome = Passed
	}
	if r.Working() || r.Commit != nil {
		return e
	}
	r.Spent.Millis += c.Millis
	r.Phase.LastTree = c.Tree
	r.Phase.JustChecked = c.Passed
	r.noteVerified(c)
	switch {
	case r.Step == Coding:
	case c.Passed:
		r.Rework = ""
		r.LastError = ""
		r.Cause.Log = ""
	default:
		r.Rework = KindCode
		r.LastError = "the checks failed; see " + c.Log
		r.Cause.Log = c.Log
	}
	return e
}

func (r *Run) noteVerified(c Check) {
	r.Phase.Verified = Verified{Log: c.Log, Round: r.Round(KindCode), Package: r.Phase.Package.Hash, NewlyPassed: c.NewlyPassed, Millis: c.Millis}
	if c.Passed && c.Steady {
		r.Phase.Verified.Tree = c.CommitTree
	}
}

// VerifiedTree is the tree on which this round passed this package's checks,
// or "".
func (r *Run) VerifiedTree() string {
	if v := r.Phase.Verified; v.Round == r.Round(KindCode) && v.Package == r.Phase.Package.Hash {
		return v.Tree
	}
	return ""
}

// PassedOn reports whether this round has passed, on this tree, all the checks that
// the phase has to pass.
func (r *Run) PassedOn(commitTree string, lastPhase bool) bool {
	stillFails := func(check ProjectCheck) bool { return !slices.Contains(r.Phase.Verified.NewlyPassed, check.Command) }
	return r.VerifiedTree() == commitTree && (!lastPhase || !slices.ContainsFunc(r.Checks.Unmet(), stillFails))
}

// StillVerified notes that the working copy has been found to be VerifiedTree.
// Nothing about that is saved, so there is no event.
func (r *Run) StillVerified() { r.Phase.JustChecked = true }
