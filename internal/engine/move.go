package engine

import (
	"errors"

	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// finishMoves brings the branch to where the run says it is, and makes a resolved
// merge one commit. After a kill, the next command does that.
func (tx *Tx) finishMoves() error {
	if err := tx.finishMove(); err != nil || !tx.Run.MergeIsResolved() {
		return err
	}
	if err := tx.save(); err != nil {
		return err
	}
	builder, err := tx.project.Repo().Builder(tx.ctx)
	if err != nil {
		return err
	}
	merged, err := builder.Reparent(tx.ctx, tx.Run.Phase.Base.Head, tx.Run.Lineage.Merge.Parents...)
	if err != nil {
		return err
	}
	tx.record(tx.Run.FinishMerge(treeOfBuilt(merged)))
	if err := tx.finishMove(); err != nil || tx.Run.Step != state.Done {
		return err
	}
	return tx.closeDown()
}

func (tx *Tx) finishMove() error {
	move := tx.Run.Lineage.Move
	if move == nil {
		return nil
	}
	if err := tx.save(); err != nil {
		return err
	}
	tx.forgetSnapshot()
	// If the branch has gone elsewhere, the check of its history has the last word.
	if err := tx.project.Repo().Move(tx.ctx, project.Branch(tx.Run), *move); err != nil && !errors.Is(err, vcs.ErrMovedOn) {
		return err
	}
	return tx.save(tx.Run.Moved())
}

func treeOfBuilt(built vcs.Built) state.Tree { return state.Tree{ID: built.Tree, Head: built.Commit} }

// canMoveTo refuses a commit that would overwrite an uncommitted file.
func (tx *Tx) canMoveTo(commit string) (state.Tree, error) {
	tree, err := tx.project.Repo().CanMove(tx.ctx, project.Branch(tx.Run), commit)
	return state.Tree{ID: tree, Head: commit}, err
}
