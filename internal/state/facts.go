package state

import "cmp"

// Facts is what a run needs beyond state.json. A run that the TypeScript tool
// started has none, so every zero value must be safe.
type Facts struct {
	// Starting is set until the run's branch exists.
	Starting bool `json:"starting,omitempty"`
	// Confirmed names the checkout in which a person vouched for a tracked state.
	Confirmed string  `json:"confirmed,omitempty"`
	Options   Options `json:"options,omitzero"`
	Spent     Usage   `json:"spent,omitzero"`
	// Granted is, for each gate, the round from which the cap counts.
	Granted   map[string]int `json:"granted,omitempty"`
	NotesUsed []int          `json:"notes_used,omitempty"`
	// Paused is the pause that the driver last stopped at.
	Paused string `json:"paused,omitempty"`

	// Plan is the copy of the plan last accepted, and PlanReview its review.
	Plan       Pin    `json:"plan,omitzero"`
	PlanReview string `json:"plan_review,omitempty"`
	// PlanOwed says that plan.md does not hold a person's new plan yet.
	PlanOwed bool `json:"plan_owed,omitempty"`
	// JustPlanned holds from the plan's approval until a package is accepted.
	JustPlanned bool `json:"just_planned,omitempty"`
	// Skipped says that the run is finishing without having committed its phase.
	Skipped bool `json:"skipped,omitempty"`

	// Base is the commit, and its tree, on which the phase began.
	Base    Tree       `json:"base,omitzero"`
	Held    Holds      `json:"held,omitempty"`
	Commits []Commit   `json:"commits,omitempty"`
	Phase   PhaseFacts `json:"phase,omitzero"`
	Cause   Cause      `json:"cause,omitzero"`
	Attempt Attempt    `json:"attempt,omitzero"`
}

// PhaseFacts are the facts that end with their phase.
type PhaseFacts struct {
	Package Pin `json:"package,omitzero"`
	// Result is the coder's latest result, and Include the by-products that its
	// results asked for.
	Result  string   `json:"result,omitempty"`
	Include []string `json:"include,omitempty"`
	// Exposed holds from a code dispatch until the tree is pinned: a held file
	// that changes in that time was changed by the coder.
	Exposed bool `json:"exposed,omitempty"`
	// Seen is the tree last verified or pinned, and Unchanged the number of
	// reworks running that left it so.
	Seen      string `json:"seen,omitempty"`
	Unchanged int    `json:"unchanged,omitempty"`
	// Reviewed is the tree of the latest finished review.
	Reviewed string   `json:"reviewed,omitempty"`
	Verified Verified `json:"verified,omitzero"`
	// Reopened says that the tree changed after its approval.
	Reopened bool `json:"reopened,omitempty"`
	// Secrets lists every file that was kept out of a review's diff, and Allowed
	// those that a person chose to commit.
	Secrets Names `json:"secrets,omitempty"`
	Allowed Names `json:"allowed,omitempty"`
	// Omit lists what the pending commit leaves out.
	Omit Names `json:"omit,omitempty"`
}

// Pin is an accepted plan or package.
type Pin struct {
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Last  *bool  `json:"last,omitempty"`
	Title string `json:"title,omitempty"`
	// Problem is set for a package of the TypeScript tool's that cannot be used.
	Problem string `json:"problem,omitempty"`
}

// Verified is the latest verify. Tree is "" unless it passed and left the
// phase's files as they were.
type Verified struct {
	Log     string `json:"log"`
	Round   int    `json:"round"`
	Package string `json:"package"`
	Tree    string `json:"tree,omitempty"`
}

// Commit is a finished phase. ID is "" if it changed nothing, or if a person has
// rewritten its commit away.
type Commit struct {
	Phase   int    `json:"phase"`
	ID      string `json:"id,omitempty"`
	Subject string `json:"subject"`
	// Kept says that it needed no commit because its work was committed already.
	Kept bool `json:"kept,omitempty"`
	// Transaction is the id in the commit's trailer.
	Transaction string `json:"transaction,omitempty"`
	// Base is the tree on which the phase began.
	Base string `json:"base_tree,omitempty"`
}

// Cause is what a rework has to answer, beyond the latest review.
type Cause struct {
	// Log is a failed verify or hook.
	Log string `json:"log,omitempty"`
	// Note is the text of an amendment.
	Note string `json:"note,omitempty"`
	// Replanned says that the package is redone because the plan changed.
	Replanned bool `json:"replanned,omitempty"`
}

// Options are the choices that hold for the rest of a run.
type Options struct {
	Agents    map[Role]string `json:"agents,omitempty"`
	Mode      Mode            `json:"mode,omitempty"`
	Access    string          `json:"access,omitempty"`
	MaxCost   float64         `json:"max_cost_usd,omitempty"`
	MaxTokens int64           `json:"max_tokens,omitempty"`
	MaxMillis int64           `json:"max_ms,omitempty"`
}

// Over returns these options, with older ones where they are silent.
func (o Options) Over(older Options) Options {
	merged := Options{
		Mode: cmp.Or(o.Mode, older.Mode), Access: cmp.Or(o.Access, older.Access),
		MaxCost: cmp.Or(o.MaxCost, older.MaxCost), MaxTokens: cmp.Or(o.MaxTokens, older.MaxTokens),
		MaxMillis: cmp.Or(o.MaxMillis, older.MaxMillis),
	}
	for _, role := range Workers() {
		if agent := cmp.Or(o.Agents[role], older.Agents[role]); agent != "" {
			setKey(&merged.Agents, role, agent)
		}
	}
	return merged
}

// Choose changes the run's options.
func (r *Run) Choose(o Options) Event {
	r.Facts.Options = o.Over(r.Facts.Options)
	return r.event(EventOptions)
}
