package engine

import (
	"slices"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// HistoryChanged is the refusal of a branch whose commits have changed in a way
// that no review would cover.
const HistoryChanged fault.Code = "history_changed"

// Branch is the name of a run's branch or bookmark.
func Branch(r *state.Run) string {
	if name := branchOf(r.Slug); vcs.ValidBranch(name) == nil {
		return name
	}
	return branchOf(vcs.Slug(r.Slug))
}

func branchOf(slug string) string { return "apnea/" + slug }

// requireBranch makes a snapshot's checks of the branch without the snapshot,
// and returns the commit that is checked out.
func (tx *txn) requireBranch() (head string, err error) {
	if head, err = tx.vcs().Head(tx.ctx, Branch(tx.run)); err != nil {
		return "", err
	}
	return head, tx.requireHistory(head)
}

// requireHistory keeps an agent's amend, reset or squash from undoing earlier
// commits, and the last turn from adding any. Only a person can tell those from
// work of their own.
func (tx *txn) requireHistory(head string) error {
	base, given := tx.run.Facts.Base.Head, tx.run.Facts.Attempt.Head
	kept, err := tx.vcs().Descends(tx.ctx, base, head)
	switch {
	case err != nil:
		return err
	case !kept:
		return tx.refuseHistory(base, "was rewritten, and no longer has the commit that the run was building on")
	case given != "" && given != head:
		return tx.refuseHistory(given, "got commits while the PR description was written, which nobody reviews")
	}
	return nil
}

func (tx *txn) refuseHistory(base, problem string) error {
	branch := Branch(tx.run)
	refusal := fault.New(HistoryChanged, "%s %s; put it back on %.12s, which keeps every file as it is, or take its commits as they are", branch, problem, base)
	if way := tx.vcs().WayBack(tx.ctx, branch, base); way != "" {
		refusal = refusal.Try(way)
	}
	return refusal.Try("apnea resume --i-am-human")
}

// changedHistory returns only that refusal. It is for where the user may well
// have checked out another branch.
func (tx *txn) changedHistory() error {
	if tx.run.Facts.Base.Head == "" {
		return nil
	}
	if _, err := tx.requireBranch(); fault.Is(err, HistoryChanged) {
		return err
	}
	return nil
}

// acceptHistory goes on from the branch as it is, if that would be refused.
func (tx *txn) acceptHistory() error {
	r := tx.run
	if r.Step == state.Done || r.Commit != nil || tx.changedHistory() == nil {
		return nil
	}
	s, err := tx.vcs().Snapshot(tx.ctx, Branch(r))
	if err != nil {
		return err
	}
	commits := slices.Clone(r.Facts.Commits)
	for i, c := range commits {
		if commits[i], err = tx.vcs().Successor(tx.ctx, r.Facts.Base.Head, s.Head, c); err != nil {
			return err
		}
	}
	return tx.save(r.Rebase(baseOf(s), commits))
}
