package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// create saves the run before it makes the branch, so that a start that was
// killed is finished by any later command, or replaced by another start.
func (tx *txn) create(b *beginning) error {
	old, err := tx.replaceable()
	if err != nil {
		return err
	}
	if tx.backend != b.VCS {
		tx.backend, tx.repo = b.VCS, nil
	}
	s, err := tx.vcs().Snapshot(tx.ctx, "")
	if err != nil {
		return err
	}
	if b.Dirty, err = tx.dirtyFiles(b, s); err != nil {
		return err
	}
	if old != nil && old.Facts.Starting && old.Goal == b.Goal && strings.HasPrefix(old.Slug, b.Slug) {
		b.Slug, b.named = old.Slug, true
	}
	if err := tx.name(tx.ctx, b, func(string) bool { return false }); err != nil {
		return err
	}
	if old != nil && old.Step == state.Done {
		if err := tx.store.Archive(old, uuid.NewString()); err != nil {
			return err
		}
	}
	run, created := state.Start(b.Seed)
	tx.run, tx.saved, tx.trusted = run, &store.Saved{Run: run}, true
	if err := tx.furnish(b); err != nil {
		return err
	}
	if err := tx.save(created); err != nil {
		return err
	}
	return tx.begin(s)
}

// replaceable returns the run that a new one takes the place of, if any.
func (tx *txn) replaceable() (*state.Run, error) {
	saved, err := tx.load()
	if saved == nil || err != nil {
		return nil, err
	}
	old := saved.Run
	if err := tx.refuseAgent(old, "start"); err != nil {
		return nil, err
	}
	if old.Step != state.Done && !old.Facts.Starting {
		return nil, fault.Gate(state.GateStart, "the run %s is at %s already; resume it, abandon it, or start the new one with --worktree", old.Slug, old.Step).
			With(fault.Details{Step: string(old.Step)})
	}
	return old, nil
}

func (tx *txn) dirtyFiles(b *beginning, s vcs.Snapshot) (map[string]string, error) {
	changes, err := tx.changes(s.HeadTree, s.Tree)
	if err != nil || b.adoptDirty {
		return nil, err
	}
	paths := pathsOf(changes, false)
	if len(paths) > 0 && !b.AllowDirty {
		return nil, fault.Gate(state.GateCleanTree, "there are uncommitted changes: %s; commit them, keep them out with --allow-dirty, take them in with --adopt-dirty, or use --worktree", text.List(paths)).
			With(fault.Details{Paths: paths})
	}
	stamps := map[string]string{}
	for _, file := range paths {
		stamps[file] = tx.stamp(file)
	}
	return stamps, nil
}

// name gives the slug a suffix while its branch exists or it is taken otherwise.
func (e *Engine) name(ctx context.Context, b *beginning, taken func(slug string) bool) error {
	if b.named {
		return nil
	}
	branches, err := e.vcs().Branches(ctx)
	if err != nil {
		return err
	}
	// A branch is in the way as a folder too, and on macOS in any letter case.
	used := map[string]bool{}
	for _, branch := range branches {
		slug, _, _ := strings.Cut(strings.TrimPrefix(branch, branchOf("")), "/")
		used[strings.ToLower(slug)] = true
	}
	for stem, n := b.Slug, 2; used[strings.ToLower(b.Slug)] || taken(b.Slug); n++ {
		b.Slug = fmt.Sprintf("%s-%d", stem, n)
	}
	b.named = true
	return nil
}

func (tx *txn) furnish(b *beginning) error {
	if _, err := tx.repairBriefs(); err != nil || b.Plan == nil {
		return err
	}
	return tx.writePlan(b.plan.text)
}

// writePlan makes a text the plan that the run's facts name.
func (tx *txn) writePlan(plan string) error {
	if err := tx.store.Keep(tx.run.Facts.Plan.Path, plan); err != nil {
		return err
	}
	return tx.store.Keep(tx.run.Slot(state.KindPlan), plan)
}

func (tx *txn) finishStart() error {
	s, err := tx.vcs().Snapshot(tx.ctx, "")
	if err != nil {
		return err
	}
	return tx.begin(s)
}

func (tx *txn) begin(s vcs.Snapshot) error {
	if err := tx.vcs().Enter(tx.ctx, Branch(tx.run)); err != nil {
		return err
	}
	return tx.save(tx.run.Begin(baseOf(s)))
}
