package engine

import (
	"errors"

	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// PrepareReview does all that could change or fail the phase's code before a review is
// paid for: git's pre-commit hook, which may be a formatter, and then the checks.
func (tx *Tx) PrepareReview() error {
	if err := tx.runPreCommitEarly(); err != nil {
		return err
	}
	_, err := tx.VerifyIfNeeded()
	return err
}

func (tx *Tx) runPreCommitEarly() error {
	r := tx.Run
	if r.VCS != state.Git {
		return nil
	}
	tx.workcopy().ObserveHolds()
	s, err := tx.snapshot()
	if err != nil {
		return err
	}
	secrets, err := tx.workcopy().Secrets(tx.ctx, s)
	// A hook sees no file that the user has yet to decide on.
	if err != nil || r.RequireDecided(secrets) != nil {
		return err
	}
	message := r.CommitMessage("")
	prepared, _, err := tx.runHooksUntilSteady(message, func(p *vcs.Proposal) { p.OnlyPreCommit = true })
	if refused, ok := errors.AsType[*vcs.HookError](err); ok {
		return tx.recordHookRefusal(refused, message)
	}
	if err == nil && prepared.HooksRan && len(prepared.Unstaged) == 0 && len(prepared.Restaged) == 0 {
		r.NotePreCommitPassed(prepared.Anchor)
	}
	return err
}

// treeForCredit returns the working copy, if checks that passed on it now, in the
// coder's turn, would not have to run again. It is "" otherwise.
func (tx *Tx) treeForCredit() string {
	// In the agent's own shell they might pass thanks to its variables.
	if !tx.Run.MayCreditCoder() || !tx.project.CalledByAgent(tx.Run) || !panes.RunByDesk(tx.project.Env) {
		return ""
	}
	// A tree that cannot be recorded yet is the coder's to mend, and only costs a second run.
	s, err := tx.project.Repo().Snapshot(tx.ctx, tx.workcopy().Branch)
	if err != nil {
		return ""
	}
	if commitTree, err := tx.workcopy().CommitTree(tx.ctx, s); err != nil || commitTree != s.Tree {
		return ""
	}
	return s.Tree
}

// creditCoder saves how the coder's own verify came out on the tree from treeForCredit.
func (tx *Tx) creditCoder(check state.Check, tree string) error {
	if tree != "" && check.Passed {
		after, err := tx.project.Repo().Snapshot(tx.ctx, tx.workcopy().Branch)
		if err == nil {
			changed, err := tx.workcopy().ChangedWork(tx.ctx, tree, after.Tree)
			check.Steady = err == nil && len(changed) == 0
		}
	}
	check.CommitTree = tree
	tx.store.SyncBeforeSave(check.Log)
	return tx.save(tx.Run.CreditCoder(check))
}
