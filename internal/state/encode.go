package state

import (
	"bytes"
	"cmp"
	"encoding/json"
)

// Wire is state.json, version 2.
type Wire struct {
	Version     int               `json:"version"`
	RunID       string            `json:"run_id,omitempty"`
	Slug        string            `json:"slug"`
	Step        Step              `json:"step"`
	Phase       int               `json:"phase_index"`
	PhaseCount  *int              `json:"phase_count_hint"`
	Rounds      map[string]int    `json:"rounds"`
	VCS         Backend           `json:"vcs"`
	AllowDirty  bool              `json:"allow_dirty"`
	Goal        string            `json:"goal"`
	LastError   *string           `json:"last_error"`
	Artifact    *string           `json:"pending_artifact"`
	Role        *Role             `json:"pending_role"`
	Delivery    *Delivery         `json:"pending_delivery"`
	PaneID      *string           `json:"pending_pane_id"`
	PaneLabel   *string           `json:"pending_pane_label"`
	StartedAt   *int64            `json:"pending_started_at"`
	Deadline    *int64            `json:"pending_deadline_ms"`
	NudgedAt    *int64            `json:"pending_nudged_at"`
	FinalGrace  bool              `json:"pending_final_grace"`
	Extended    bool              `json:"pending_extended"`
	RolePanes   map[Role]RolePane `json:"role_panes"`
	Acquired    []Pane            `json:"acquired_panes,omitzero"`
	PackageRoot string            `json:"package_root"`
	Pinned      *string           `json:"reviewer_tree_fingerprint"`
	Package     *string           `json:"current_phase_package"`
	Review      *string           `json:"current_code_review"`
	Rework      *Kind             `json:"required_rework"`
	Commit      *Intent           `json:"pending_commit"`
}

// Wire returns the run as it is saved.
func (r *Run) Wire() Wire {
	turn := cmp.Or(r.Turn, &Turn{})
	return Wire{
		Version: 2, RunID: r.ID, Slug: r.Slug, Step: r.Step, Phase: r.Phase.Number, PhaseCount: r.Plan.Count,
		Rounds: r.Rounds, VCS: r.VCS, AllowDirty: r.AllowDirty, Goal: r.Goal, LastError: OrNull(r.LastError),
		Artifact: OrNull(turn.Artifact), Role: OrNull(turn.Role), Delivery: OrNull(turn.Delivery),
		PaneID: OrNull(turn.Pane.ID), PaneLabel: OrNull(turn.Pane.Label),
		StartedAt: turn.StartedAt, Deadline: turn.Deadline, NudgedAt: turn.NudgedAt,
		FinalGrace: turn.FinalGrace, Extended: turn.Extended,
		RolePanes: r.RolePanes, Acquired: r.OpenedPanes, PackageRoot: r.BriefsRoot,
		Pinned: OrNull(r.Pinned), Package: OrNull(r.Phase.Package.Path), Review: OrNull(r.Phase.Review),
		Rework: OrNull(r.Rework), Commit: r.Commit,
	}
}

// Encode returns the bytes of state.json.
func (r *Run) Encode() ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	err := enc.Encode(r.Wire())
	return buf.Bytes(), err
}

// OrNull makes an empty string a JSON null.
func OrNull[S ~string](s S) *S {
	if s == "" {
		return nil
	}
	return &s
}
