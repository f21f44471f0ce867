package workcopy

import (
	"context"

	"apnea/internal/fault"
)

// HistoryChanged is the refusal of a branch whose commits have changed in a way
// that no review would cover.
const HistoryChanged fault.Code = "history_changed"

// RequireBranch makes a snapshot's checks of the branch without the snapshot, and
// returns the commit that is checked out.
func (t Tracker) RequireBranch(ctx context.Context) (head string, err error) {
	head, err = t.Repo.Head(ctx, t.Branch)
	if err != nil {
		return "", err
	}
	return head, t.requireHistory(ctx, head)
}

// RequireHistory is RequireBranch for where the user may well have checked out
// another branch: it gives no refusal but HistoryChanged.
func (t Tracker) RequireHistory(ctx context.Context) error {
	if t.Run.Phase.Base.Head == "" {
		return nil
	}
	if _, err := t.RequireBranch(ctx); fault.Is(err, HistoryChanged) {
		return err
	}
	return nil
}

// requireHistory keeps an agent's amend, reset or squash from undoing earlier
// commits, and the last turn from adding any. Only a person can tell those from
// work of their own.
func (t Tracker) requireHistory(ctx context.Context, head string) error {
	base, lastTurnBase := t.Run.Phase.Base.Head, t.Run.Attempt().Head
	kept, err := t.Repo.Descends(ctx, base, head)
	switch {
	case err != nil:
		return err
	case !kept:
		return t.refuseHistory(ctx, base, "was rewritten, and no longer has the commit that the run was building on")
	case lastTurnBase != "" && lastTurnBase != head:
		return t.refuseHistory(ctx, lastTurnBase, "got commits while the PR description was written, which nobody reviews")
	}
	return nil
}

func (t Tracker) refuseHistory(ctx context.Context, base, problem string) error {
	refusal := fault.New(HistoryChanged, "%s %s; put it back on %.12s, which keeps every file as it is, or take its commits as they are", t.Branch, problem, base)
	if way := t.Repo.WayBack(ctx, t.Branch, base); way != "" {
		refusal = refusal.Try(way)
	}
	return refusal.Try("apnea resume --i-am-human")
}
