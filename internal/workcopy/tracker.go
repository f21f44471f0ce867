// Package workcopy looks at a run's working copy: it takes snapshots on the run's
// branch, works out whose each changed file is, and finds secrets.
//
// It updates the holds of the run that it is given, and saves nothing.
package workcopy

import (
	"context"
	"errors"

	"apnea/internal/backup"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// Tracker is a working copy together with the run that works in it.
type Tracker struct {
	Root   string
	Repo   vcs.Repo
	Run    *state.Run
	Branch string
	// Copies, if set, lets the search for secrets find copies of the user's files.
	Copies *backup.Keeper
	// Warn, if set, hears of what the tracker does to the branch.
	Warn func(string)
}

// TreeOf is the working copy in a snapshot.
func TreeOf(s vcs.Snapshot) state.Tree { return state.Tree{ID: s.Tree, Head: s.Head} }

// BaseOf is the commit under a snapshot.
func BaseOf(s vcs.Snapshot) state.Tree { return state.Tree{ID: s.HeadTree, Head: s.Head} }

// Snapshot records the working copy, which must be on the run's branch, and that
// on the phase's base.
func (t Tracker) Snapshot(ctx context.Context) (vcs.Snapshot, error) {
	s, err := t.Repo.Snapshot(ctx, t.Branch)
	if err != nil {
		return s, err
	}
	if err := t.requireHistory(ctx, s.Head); err != nil || t.Run.Phase.Base.ID == "" {
		return s, err
	}
	rewritten, err := t.dropOwnFiles(ctx, s.Head)
	if rewritten && t.Warn != nil {
		t.Warn("commits made during the phase held files from .apnea/, and were rewritten without them")
	}
	if rewritten {
		s, err = t.Repo.Snapshot(ctx, t.Branch)
	}
	if err != nil {
		return s, err
	}
	return s, t.reconcileHolds(ctx, s)
}

// dropOwnFiles takes what `git add -f` swept up in .apnea/ out of the commits made
// during the phase. A review's tree is left alone, so that it can be compared.
func (t Tracker) dropOwnFiles(ctx context.Context, head string) (rewritten bool, err error) {
	r := t.Run
	underReview := r.Working() && r.Step.Kind().IsReview() && r.Turn.Ended == nil
	if head == r.Phase.Base.Head || underReview || r.Commit != nil {
		return false, nil
	}
	return t.Repo.DropOwnFiles(ctx, t.Branch, r.Phase.Base.Head, head)
}

// ChangedPaths lists the paths that differ between two trees.
func (t Tracker) ChangedPaths(ctx context.Context, from, to string) ([]string, error) {
	return t.paths(ctx, from, to, func(vcs.Change) bool { return true })
}

// AddedPaths lists the paths that only the second tree has.
func (t Tracker) AddedPaths(ctx context.Context, from, to string) ([]string, error) {
	return t.paths(ctx, from, to, func(c vcs.Change) bool { return c.Added })
}

func (t Tracker) paths(ctx context.Context, from, to string, wanted func(vcs.Change) bool) ([]string, error) {
	changes, err := t.Repo.Changes(ctx, from, to)
	var paths []string
	for _, change := range changes {
		if wanted(change) {
			paths = append(paths, change.Path)
		}
	}
	return paths, err
}

// ChangedWork lists the paths in which two trees are different work, which leaves
// out the files that are held.
func (t Tracker) ChangedWork(ctx context.Context, from, to string) ([]string, error) {
	changed, err := t.ChangedPaths(ctx, from, to)
	if errors.Is(err, vcs.ErrUnknownTree) {
		return []string{"(unknown: the earlier tree is no longer in the repository)"}, nil
	}
	return t.Run.WithoutHeld(changed), err
}

// CommittedPaths lists the paths that commits since the phase's base have touched.
func (t Tracker) CommittedPaths(ctx context.Context, s vcs.Snapshot) ([]string, error) {
	base := t.Run.Phase.Base
	changed, err := t.ChangedPaths(ctx, base.ID, s.HeadTree)
	if err != nil {
		return nil, err
	}
	added, err := t.Repo.AddedBetween(ctx, base.Head, s.Head)
	return append(added, changed...), err
}
