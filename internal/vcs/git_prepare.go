package vcs

import (
	"cmp"
	"context"
	"strings"

	"apnea/internal/state"
)

func (g *gitRepo) Prepare(ctx context.Context, p Proposal) (Prepared, error) {
	snap := p.Snapshot
	entries, err := g.compare(ctx, snap.HeadTree, snap.Tree)
	if err != nil {
		return Prepared{}, err
	}
	taken, left := divide(entries, p.Omit)
	if len(taken) == 0 {
		return Prepared{Message: p.Message, Empty: true}, nil
	}
	out := Prepared{Message: p.Message, Anchor: state.Anchor{
		Backend: state.Git, Branch: heads + p.Branch, Parent: cmp.Or(snap.Head, strings.Repeat("0", len(snap.Tree))),
	}}
	if out.Anchor.Tree, err = g.treeWithout(ctx, snap.Tree, left); err != nil {
		return out, err
	}
	g.diffs.put([2]string{snap.HeadTree, out.Anchor.Tree}, taken)
	var due []string
	if p.PreCommitPassed != (state.Tree{ID: out.Anchor.Tree, Head: out.Anchor.Parent}) {
		due = append(due, PreCommit)
	}
	if !p.OnlyPreCommit {
		due = append(due, PrepareCommitMsg, CommitMsg)
	}
	out.HooksRan, err = g.withHooks(ctx, p, due, func(h *hookRunner) error {
		return h.runBeforeCommit(ctx, &out)
	})
	return out, err
}
