package engine

import (
	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Halt records that the run waits for a person, which the user's hook hears of.
func (tx *Tx) Halt(reason *fault.Error) error { return tx.save(tx.Run.Halt(reason)) }

// addEvidence gives one of the rules' refusals the text that a person needs in
// order to decide on it.
func (tx *Tx) addEvidence(refusal *fault.Error) {
	switch {
	case refusal.Evidence != "":
	case refusal.Code == state.GateRoundCap, refusal.Code == state.Stalled:
		refusal.Evidence = tx.openFindings()
	case refusal.Code == state.Paused && refusal.Artifact != "":
		content, _ := tx.store.ReadText(refusal.Artifact) // Without it there is only less evidence.
		refusal.Evidence = text.Head(artifact.Body(content))
	}
}

// openFindings is the review or failed log that the run has yet to answer.
func (tx *Tx) openFindings() string {
	r := tx.Run
	if log, err := tx.store.ReadText(r.Cause.Log); r.Cause.Log != "" && err == nil {
		return text.Tail(log)
	}
	file := r.Phase.Review
	if r.Step.InPlan() {
		file = r.Plan.Review
	}
	if review, err := tx.store.ReadText(file); file != "" && err == nil && !r.Phase.Reopened {
		return text.Head(artifact.Body(review))
	}
	return r.LastError
}
