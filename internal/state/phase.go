package state

import (
	"cmp"
	"slices"
)

// Phase is the phase in hand. After the last commit it keeps that phase's
// number, has no work, and has the commit as its base.
type Phase struct {
	Number int
	// Base is the commit, and its tree, that the phase builds on.
	Base    Tree
	Package Document
	// Review is the path of the latest code review.
	Review string
	// Skipped says that the run is finishing without having committed this phase.
	Skipped bool
	// JustChecked says that the checks have passed since the run was loaded. It
	// is not saved, because by the next load the tree may have changed.
	JustChecked bool
	Progress
}

// Progress is how far the phase's code has got.
type Progress struct {
	// Result is the path of the coder's latest result, and Include lists the
	// by-products that its results asked to have committed.
	Result  string   `json:"result,omitempty"`
	Include []string `json:"include,omitempty"`
	// CoderHasTree holds from a code dispatch until the tree is pinned for
	// review. A held file that changes in that time was changed by the coder.
	CoderHasTree bool `json:"exposed,omitempty"`
	// LastTree is the tree that was last verified or pinned, and IdleReworks is
	// the number of reworks in a row that left it as it was.
	LastTree    string `json:"seen,omitempty"`
	IdleReworks int    `json:"unchanged,omitempty"`
	// ReviewedTree is the tree of the latest finished review.
	ReviewedTree string    `json:"reviewed,omitempty"`
	Findings     []Finding `json:"findings,omitempty"`
	Verified     Verified  `json:"verified,omitzero"`
	// DescribingReview is the latest review, if it approves and holds a PR description.
	DescribingReview string   `json:"describing_review,omitempty"`
	Evidence         Evidence `json:"evidence,omitzero"`
	// PreCommitPassed is the commit, as its tree and parent, that git's hook has passed.
	PreCommitPassed Tree `json:"pre_commit_passed,omitzero"`
	// FailedRounds counts the rounds whose code came back to the coder.
	FailedRounds int `json:"failed_rounds,omitempty"`
	// Reopened says that the tree changed after its approval.
	Reopened bool `json:"reopened,omitempty"`
	// Secrets lists every file that was kept out of a review's diff, and
	// AllowedSecrets those that a person chose to commit.
	Secrets        Names `json:"secrets,omitempty"`
	AllowedSecrets Names `json:"allowed,omitempty"`
	// ReportedSecrets lists those that the coder has been told of.
	ReportedSecrets Names    `json:"reported,omitempty"`
	SendBack        SendBack `json:"send_back,omitzero"`
	// Subject is what the coder offered after a hook had refused the package's title.
	Subject      string `json:"subject,omitempty"`
	SubjectTries int    `json:"subject_tries,omitempty"`
	// PutBack lists the phase's files that the user has heard were put back.
	PutBack Names `json:"put_back,omitempty"`
	// LeftOut lists what the commit that is under way leaves out.
	LeftOut Names `json:"omit,omitempty"`
}

// PastPhase is a finished phase. A run that an older apnea began has only the
// Commit of the phases that it finished.
type PastPhase struct {
	Commit
	Title string `json:"title,omitempty"`
	// Package is the one that it was built to, and Tree what it ended with.
	Package Document `json:"package,omitzero"`
	Tree    string   `json:"tree,omitempty"`
	IsMerge bool     `json:"merge,omitempty"`
	// BaseCommit is the commit that the phase built on.
	BaseCommit string `json:"base_commit,omitempty"`
	// VerifyLog is the output of the checks on its commit.
	VerifyLog string    `json:"verify_log,omitempty"`
	Findings  []Finding `json:"findings,omitempty"`
	// DescribingReview is as in Progress.
	DescribingReview string `json:"describing_review,omitempty"`
}

// Commit is what a finished phase put on the branch. ID is "" if the phase
// changed nothing, or if a person has rewritten its commit away.
type Commit struct {
	Phase   int    `json:"phase"`
	ID      string `json:"id,omitempty"`
	Subject string `json:"subject"`
	// Kept says that it needed no commit because its work was committed already.
	Kept bool `json:"kept,omitempty"`
	// Dropped says that it had a commit, which a person has taken off the branch.
	Dropped bool `json:"dropped,omitempty"`
	// Transaction is the id in the commit's trailer.
	Transaction string `json:"transaction,omitempty"`
	// Base is the tree on which the phase began.
	Base string `json:"base_tree,omitempty"`
}

// Commits has one entry for each finished phase. It is never nil.
func (r *Run) Commits() []Commit {
	commits := make([]Commit, len(r.Phases))
	for i, phase := range r.Phases {
		commits[i] = phase.Commit
	}
	return commits
}

// CommitsMade is Commits without the phases that have none.
func (r *Run) CommitsMade() []Commit {
	return slices.DeleteFunc(r.Commits(), func(c Commit) bool { return c.ID == "" })
}

// finishPhase adds the phase in hand to the finished ones, and puts an empty one
// with the same number and the new base in its place.
func (r *Run) finishPhase(commit Commit, newBase Tree) {
	r.keepSwallowed()
	for _, command := range r.Phase.Verified.NewlyPassed {
		r.Checks.record(command, true)
	}
	r.Phases = append(r.Phases, PastPhase{
		Commit: commit, Title: cmp.Or(r.Planned(commit.Phase).Title, r.Phase.Package.Title, commit.Subject),
		Package: Document{Path: r.Phase.Package.Path, Hash: r.Phase.Package.Hash}, Tree: newBase.ID,
		BaseCommit: r.Phase.Base.Head, Findings: r.Phase.Findings, VerifyLog: r.Phase.Verified.Log, DescribingReview: r.Phase.DescribingReview,
	})
	r.Phase = Phase{Number: r.Phase.Number, Base: newBase}
}

// MayHaveCode reports whether a coder has been given the phase.
func (r *Run) MayHaveCode() bool { return r.Phase.CoderHasTree || r.codeHandedIn() }

// codeHandedIn reports whether the coder has finished a turn in this phase.
func (r *Run) codeHandedIn() bool {
	return r.Phase.Result != "" || r.Phase.Review != "" || r.Step == CodeReview || r.Step == Committing
}
