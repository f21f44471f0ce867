package state

import (
	"path"
	"slices"
	"strings"
)

// Folder is where a checkout shows apnea's files. Every path in a run begins with
// it, and the store knows where the file really is.
const Folder = ".apnea"

// Dir is the run's own folder.
func (r *Run) Dir() string {
	if r.ID == "" {
		return Folder
	}
	return path.Join(Folder, "runs", r.ID)
}

// Artifact is the path of a kind's artifact in a given phase and round.
func (r *Run) Artifact(k Kind, phase, round int) string {
	return path.Join(r.Dir(), "artifacts", k.File(phase, round))
}

// Slot is the path of a kind's artifact in the current phase and round.
func (r *Run) Slot(k Kind) string { return r.Artifact(k, r.Phase.Number, r.Round(k)) }

// PlanCopy is where the plan of a round is kept, since plan.md is rewritten.
func (r *Run) PlanCopy(round int) string {
	return strings.TrimSuffix(r.Artifact(KindPlanReview, 0, round), ".md") + ".plan.md"
}

// RoundFile is the path of another file of the phase, such as verify.log.
func (r *Run) RoundFile(name string) string { return path.Join(path.Dir(r.Slot(KindCode)), name) }

// VerifyLog is the path of this round's latest verify log.
func (r *Run) VerifyLog() string { return r.VerifyLogOf(r.Phase.Number, r.Round(KindCode)) }

// VerifyLogOf is VerifyLog for a given phase and round.
func (r *Run) VerifyLogOf(phase, round int) string {
	return path.Join(path.Dir(r.Artifact(KindCode, phase, round)), "verify.log")
}

// Overruling is the path of a person's decision that came after a review.
func Overruling(review string) string { return strings.TrimSuffix(review, ".md") + ".person.md" }

// IsRunEntry reports whether a name at the top of Folder is one that apnea or the
// TypeScript tool makes for a run.
func IsRunEntry(name string) bool {
	return strings.HasPrefix(name, "state.json") || slices.Contains([]string{
		"runs", "artifacts", "tasks", "briefs", "agents", "facts.json", "notes.json", "journal.jsonl", "checking", "set-up", "pr-body.md",
	}, name)
}

// IsFinishedFile reports whether a name among a run's artifacts is one that apnea
// gives, as opposed to an agent's temporary file.
func IsFinishedFile(name string) bool {
	isArtifact := func(k Kind) bool { return name == path.Base(k.File(1, 1)) }
	return slices.ContainsFunc(Kinds(), isArtifact) || strings.Contains(name, ".bak.") ||
		slices.Contains([]string{".diff", ".log"}, path.Ext(name)) || strings.HasPrefix(name, "round-") && path.Ext(name) == ".md"
}
