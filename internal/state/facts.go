package state

import "encoding/json"

// facts is the part of a run that state.json's schema has no key for, as it is
// saved. A run of the TypeScript tool's has none, so every zero value must be
// safe. Keys are only ever added.
type facts struct {
	Starting bool    `json:"starting,omitempty"`
	Folder   string  `json:"folder,omitempty"`
	Options  Options `json:"options,omitzero"`
	Lineage  Lineage `json:"lineage,omitzero"`
	Driving
	Spent     Usage          `json:"spent,omitzero"`
	Granted   map[string]int `json:"granted,omitempty"`
	NotesUsed []int          `json:"notes_used,omitempty"`

	Plan          Document       `json:"plan,omitzero"`
	Checks        ProjectChecks  `json:"checks,omitzero"`
	PlanPhases    []PlannedPhase `json:"plan_phases,omitempty"`
	PlanReview    string         `json:"plan_review,omitempty"`
	PlanUnwritten bool           `json:"plan_owed,omitempty"`
	JustApproved  bool           `json:"just_planned,omitempty"`

	Phases        []PastPhase           `json:"commits,omitempty"`
	Base          Tree                  `json:"base,omitzero"`
	Skipped       bool                  `json:"skipped,omitempty"`
	Phase         phaseFacts            `json:"phase,omitzero"`
	Held          Holds                 `json:"held,omitempty"`
	Cause         Cause                 `json:"cause,omitzero"`
	Conversations map[Role]Conversation `json:"conversations,omitempty"`
	Attempt       Attempt               `json:"attempt,omitzero"`
}

type phaseFacts struct {
	Package Document `json:"package,omitzero"`
	Progress
}

// EncodeFacts returns what Encode leaves out, as JSON.
func (r *Run) EncodeFacts() ([]byte, error) {
	return json.Marshal(facts{
		Starting: r.Starting, Options: r.Options, Driving: r.Driving, Spent: r.Spent, Granted: r.Granted, NotesUsed: r.NotesUsed,
		Plan: r.Plan.Document, PlanReview: r.Plan.Review, PlanUnwritten: r.Plan.Unwritten, JustApproved: r.Plan.JustApproved,
		Phases: r.Phases, Base: r.Phase.Base, Skipped: r.Phase.Skipped, Phase: phaseFacts{r.Phase.Package, r.Phase.Progress},
		Folder: r.Folder, Checks: r.Checks, PlanPhases: r.Plan.Phases,
		Lineage: r.Lineage, Held: r.Held, Cause: r.Cause, Attempt: r.Attempt(), Conversations: r.Conversations,
	})
}

// DecodeFacts completes a run that Decode has read.
func (r *Run) DecodeFacts(data []byte) error {
	var f facts
	if err := json.Unmarshal(data, &f); err != nil {
		return err
	}
	r.Starting = f.Starting
	r.Options = f.Options
	r.Driving = f.Driving
	r.Spent = f.Spent
	r.Granted = f.Granted
	r.NotesUsed = f.NotesUsed
	r.Plan.Document = f.Plan
	r.Folder = f.Folder
	r.Checks = f.Checks
	r.Plan.Phases = f.PlanPhases
	r.Plan.Review = f.PlanReview
	r.Plan.Unwritten = f.PlanUnwritten
	r.Plan.JustApproved = f.JustApproved
	r.Phases = f.Phases
	r.Phase.Base = f.Base
	r.Phase.Skipped = f.Skipped
	r.Phase.Progress = f.Phase.Progress
	r.Lineage = f.Lineage
	r.Held = f.Held
	r.Cause = f.Cause
	r.Conversations = f.Conversations
	// Another program may have moved state.json on to a package that is not pinned.
	if f.Phase.Package.Path == r.Phase.Package.Path {
		r.Phase.Package = f.Phase.Package
	}
	if r.Turn != nil {
		r.Turn.Attempt = f.Attempt
	}
	return nil
}
