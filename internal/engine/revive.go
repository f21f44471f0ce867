package engine

import (
	"context"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
)

// Revive gives a finished run a checkout to go on in, if it has none: one that is
// on its branch and free, or else a new worktree. With leaveCheckout, a checkout
// in which the user has switched to another branch counts as none.
func (e *Engine) Revive(ctx context.Context, command string, leaveCheckout bool) error {
	p := e.Project
	r, err := p.LoadRun()
	if err != nil {
		return err
	}
	if err := p.RefuseAgent(r, command); err != nil {
		return err
	}
	if !p.IsPast() && (r.Step != state.Done || !leaveCheckout || isOnBranch(ctx, p.Repo(), r)) {
		return nil
	}
	if r.Step != state.Done || r.ID == "" || store.IsAbandoned(p.StateFile) {
		return fault.New(RunEnded, "the run %s has ended, and can only be looked at; start a new one with --from %s", r.Slug, project.Branch(r))
	}
	if err := requireBranchExists(ctx, p.Repo(), r); err != nil {
		return err
	}
	pool, unlockPool, err := lockPool(ctx, p)
	if err != nil {
		return err
	}
	defer unlockPool()
	// Another command may have revived it while this one waited.
	if _, err := p.LoadRun(); err != nil {
		return p.Refind(r)
	}
	past := p.Store
	defer past.Close()
	stateFile := p.StateFile
	root := freeCheckoutOn(ctx, p, r)
	isNew := root == ""
	if isNew {
		root = pool.Path(withSuffix(vcs.Slug(r.Slug), func(slug string) bool { return pool.Exists(slug) && hasHeldRun(pool.Path(slug), p.Backend) }))
		if err := reopenWorktree(ctx, p, r, root); err != nil {
			return err
		}
		e.Notice("worktree: %s", root)
	}
	p.Adopt(root)
	p.Run = r.Slug
	return e.withLock(ctx, Terms{Command: command}, func(tx *Tx) error { return tx.takeOver(past, stateFile, r, isNew) })
}

func isOnBranch(ctx context.Context, repo vcs.Repo, r *state.Run) bool {
	on, err := repo.Resolve(ctx, "")
	if err != nil || on.Branch == project.Branch(r) || repo.Backend() == state.Git {
		return err == nil && on.Branch == project.Branch(r)
	}
	// In jj, several bookmarks may be on that commit.
	tip, err := repo.Tip(ctx, project.Branch(r))
	return err == nil && tip == on.Commit
}

func requireBranchExists(ctx context.Context, repo vcs.Repo, r *state.Run) error {
	tip, err := repo.Tip(ctx, project.Branch(r))
	if err == nil && tip == "" {
		return fault.New(vcs.WrongBranch, "the run's branch %s is gone; make it again at %.12s, or start a new run", project.Branch(r), r.Phase.Base.Head)
	}
	return err
}

// freeCheckoutOn returns the run's own checkout, or the user's, if it is on the
// run's branch and has no unfinished run. Otherwise it returns "".
func freeCheckoutOn(ctx context.Context, p *project.Project, r *state.Run) string {
	here, _, _ := vcs.Locate(p.Dir)
	for _, root := range []string{p.Root, here} {
		s := store.Open(root, p.Backend)
		present, err := s.Peek(store.StateFile)
		isFree := !s.Exists(store.StateFile) || err == nil && present.Step == state.Done
		s.Close()
		if isFree && isOnBranch(ctx, vcs.Open(root, p.Backend, p.Env), r) {
			return root
		}
	}
	return ""
}

func reopenWorktree(ctx context.Context, p *project.Project, r *state.Run, root string) error {
	branch := project.Branch(r)
	tip, err := p.Repo().Tip(ctx, branch)
	if err != nil {
		return err
	}
	if err := p.Repo().AddWorktree(ctx, root, branch); err != nil {
		return err
	}
	return vcs.Open(root, p.Backend, p.Env).EnterAt(ctx, branch, tip)
}

// takeOver archives the checkout's finished run, if any, and puts r in its place.
func (tx *Tx) takeOver(past *store.Store, stateFile string, r *state.Run, isNewWorktree bool) error {
	old, err := tx.runToReplace()
	if err != nil {
		return err
	}
	if old != nil {
		err = tx.store.Archive(old, uuid.NewString())
	}
	if err == nil && isNewWorktree {
		err = tx.setUpWorktree(r.ID, r.Options)
	}
	if err != nil {
		return err
	}
	return tx.store.Revive(past, stateFile, r)
}
