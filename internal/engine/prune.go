package engine

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"apnea/internal/backup"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Pruned is what became of one worktree. KeptBecause is "" if it was removed.
type Pruned struct{ Worktree, KeptBecause string }

// Prune removes the worktrees whose run has ended and whose every change is on a
// branch. Their runs' files are not in them, and stay.
func (e *Engine) Prune(ctx context.Context) ([]Pruned, error) {
	p := e.Project
	if p.Env.Get("APNEA_ROLE") != "" && p.Env.Get("APNEA_RUN_ID") != "" {
		return nil, fault.New(project.AgentForbidden, "an agent may not remove worktrees")
	}
	_, unlockPool, err := lockPool(ctx, p)
	if err != nil {
		return nil, err
	}
	defer unlockPool()
	var all []Pruned
	for _, worktree := range vcs.HalfRemoved(p.Pool()) {
		pruned := Pruned{Worktree: worktree}
		if err := e.removeWorktree(ctx, worktree); err != nil {
			pruned.KeptBecause = fault.From(err).Message
		}
		all = append(all, pruned)
	}
	for _, worktree := range p.PoolWorktrees() {
		reason, err := e.pruneWorktree(ctx, worktree)
		if err != nil {
			reason = fault.From(err).Message
		}
		all = append(all, Pruned{Worktree: worktree, KeptBecause: reason})
	}
	return all, ctx.Err()
}

// pruneWorktree returns the reason to keep a worktree, or removes it.
func (e *Engine) pruneWorktree(ctx context.Context, worktree string) (reason string, err error) {
	here := e.Project
	if inside, err := filepath.Rel(worktree, here.Dir); err == nil && filepath.IsLocal(inside) {
		return "you are in it", nil
	}
	if !vcs.Has(worktree, here.Backend) {
		return "it is not a worktree of this repository", nil
	}
	p, err := project.Open(project.Host{Dir: worktree, Env: here.Env, Self: here.Self})
	if err != nil {
		return "", err
	}
	defer p.Close()
	// This does not go through withLock, which would link .apnea/ again afterwards.
	locked, err := p.Store.Lock(ctx, "runs prune", time.Millisecond)
	if err != nil {
		return "", err
	}
	defer locked.Unlock()
	if slices.ContainsFunc(p.OwnRuns(), func(l project.ListedRun) bool { return !l.HasEnded() }) {
		return "its run has not ended", nil
	}
	tx := &Tx{ctx: ctx, engine: e, project: p, store: locked}
	if err := tx.tidy(Terms{Patience: time.Millisecond}); err != nil {
		return "", err
	}
	unsaved, err := p.Repo().Unsaved(ctx)
	if err != nil || len(unsaved) > 0 {
		return "not on any branch: " + text.List(unsaved), err
	}
	if err := e.rescueIgnored(ctx, p); err != nil {
		return "", err
	}
	return "", e.removeWorktree(ctx, worktree)
}

// rescueIgnored keeps files such as .env, which no branch holds.
func (e *Engine) rescueIgnored(ctx context.Context, p *project.Project) error {
	s, err := p.Repo().Snapshot(ctx, "")
	if err != nil {
		return err
	}
	rescued, folder, err := backup.Rescue(ctx, p.Root, p.CopiesFolder("pruned"), p.Repo(), s.Tree)
	if len(rescued) > 0 {
		e.alert("the ignored files of " + p.Root + " are kept in " + folder + ": " + text.List(rescued))
	}
	return err
}

func (e *Engine) removeWorktree(ctx context.Context, worktree string) error {
	p := e.Project
	return vcs.Open(vcs.MainRoot(p.Root, p.Backend), p.Backend, p.Env).RemoveWorktree(ctx, worktree)
}
