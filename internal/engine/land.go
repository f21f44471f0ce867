package engine

import (
	"errors"
	"fmt"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// complete makes or recognises the pending commit, and ends the phase. Once
// the intent is saved, an interrupt gives it a moment to finish.
func (tx *txn) complete() (CommitResult, error) {
	r, intent := tx.run, *tx.run.Commit
	if r.VCS == state.JJ {
		if err := tx.adoptBranch(); err != nil {
			return CommitResult{}, err
		}
	}
	ctx, cancel := proc.Linger(tx.ctx, 3*time.Second)
	defer cancel()
	landed, err := tx.vcs().Complete(ctx, intent, Branch(r), r.Facts.Phase.Omit)
	if errors.Is(err, vcs.ErrAbsent) {
		const reason = "the repository moved on before the recorded commit was made"
		if err := tx.save(r.Reopen(reason, nil)); err != nil {
			return CommitResult{}, err
		}
		return CommitResult{}, fault.New(TreeChanged, "%s; the record is dropped, and the phase needs a new review", reason)
	}
	if err != nil {
		return CommitResult{}, err
	}
	result := CommitResult{
		Commit: landed.Commit, Transaction: &intent.ID, VerifyLog: intent.VerifyLog,
		Detail: fmt.Sprintf("%s commit %.12s on %s", r.VCS, landed.Commit, Branch(r)),
	}
	return tx.land(result, intent.Message, intent.Last, state.Tree{ID: landed.Tree, Head: landed.Commit})
}

func (tx *txn) landEmpty(p vcs.Proposal, last bool) (CommitResult, error) {
	if err := tx.vcs().Advance(tx.ctx, p.Branch, p.Snapshot); err != nil {
		return CommitResult{}, err
	}
	result := CommitResult{Empty: true, Detail: "nothing to commit", VerifyLog: tx.run.Facts.Phase.Verified.Log}
	return tx.land(result, p.Message, last, baseOf(p.Snapshot))
}

func (tx *txn) land(result CommitResult, message string, last bool, base state.Tree) (CommitResult, error) {
	r, phase := tx.run, tx.run.Phase
	if err := tx.save(r.Land(result.Commit, message, last, base)); err != nil {
		return CommitResult{}, err
	}
	result.LeftOut = tx.leftOut()
	result.Summary = tx.summary("phase %d is done: %s", phase, result.Detail)
	result.Step, result.Phase, result.Next = r.Step, r.Phase, result.Guide.Legal
	return result, nil
}
