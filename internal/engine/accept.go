package engine

import (
	"apnea/internal/state"
	"apnea/internal/text"
)

// acceptArtifact accepts an artifact that parses. If there is an objection to it,
// the attempt ends instead, and the result is nil.
func (tx *Tx) acceptArtifact(seen observation) (*state.Result, error) {
	r := tx.Run
	if err := tx.collectArtifact(); err != nil {
		return nil, err
	}
	result := seen.document.Result()
	objection, err := tx.findTaint()
	if err != nil {
		return nil, err
	}
	if objection == nil {
		objection = r.Objection(result, tx.policy())
	}
	// To write a lost package again as it was is no stall.
	if objection != nil && objection.Why == state.Unchanged && r.Step == state.PhasePackaging && !tx.store.Exists(r.Phase.Package.Path) {
		objection = nil
	}
	if objection != nil {
		return nil, tx.endAttempt(*objection, seen.status)
	}
	if err := tx.prepareAcceptance(&result, seen.document.Text); err != nil {
		return nil, err
	}
	result.Usage = tx.usageOf(seen.status)
	tx.keepConversation(seen.status, seen.document.Text)
	tx.store.SyncBeforeSave(r.Turn.Artifact)
	tx.record(r.Accept(result))
	if len(result.Include) > 0 {
		tx.project.KeepOutIgnored(r, tx.copies)
		tx.forgetSnapshot()
	}
	if r.Step != state.Done {
		return &result, nil
	}
	if err := tx.save(); err != nil {
		return nil, err
	}
	return &result, tx.closeDown()
}

// collectArtifact brings what the agent wrote into the store, and .apnea/ and
// whatever vanished back into place, before anything looks at the working copy.
func (tx *Tx) collectArtifact() error {
	if err := tx.store.Collect(tx.Run, tx.Run.Turn.Role, tx.Run.Turn.Artifact); err != nil {
		return err
	}
	if err := tx.tidy(Terms{}); err != nil {
		return err
	}
	return tx.endTurn()
}

// prepareAcceptance does what only some kinds need before they are accepted.
func (tx *Tx) prepareAcceptance(result *state.Result, document string) error {
	r := tx.Run
	switch kind := r.Step.Kind(); {
	case kind == state.KindPlan:
		return tx.store.WriteWithBackup(r.PlanCopy(r.Round(kind)), document)
	case kind == state.KindPR:
		if err := tx.workcopy().RequireHistory(tx.ctx); err != nil {
			return err
		}
		return tx.completeDescription(r.Turn.Artifact, document)
	case kind == state.KindCode && r.Phase.LastTree != "":
		// A tree that cannot be recorded is refused at the next step.
		s, _ := tx.snapshot()
		result.Tree = s.Tree
	}
	return nil
}

// findTaint returns an ending if the tree is no longer the one that a reviewer was
// given.
func (tx *Tx) findTaint() (*state.Ending, error) {
	if !tx.Run.Step.Kind().IsReview() {
		return nil, nil
	}
	s, err := tx.snapshot()
	if err != nil {
		return nil, err
	}
	given, _ := tx.Run.Reviewed()
	changed, err := tx.workcopy().ChangedWork(tx.ctx, given.ID, s.Tree)
	if err != nil || len(changed) == 0 && given.Head == s.Head {
		return nil, err
	}
	what := "the tree changed during the review: "
	if len(changed) == 0 {
		what = "commits changed during the review: "
		changed, _ = tx.workcopy().ChangedPaths(tx.ctx, tx.Run.Phase.Base.ID, s.HeadTree) // The paths only add detail.
	}
	return &state.Ending{Why: state.Tainted, Message: what + text.List(changed), Paths: changed}, nil
}
