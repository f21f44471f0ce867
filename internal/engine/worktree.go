package engine

import (
	"context"
	"path/filepath"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/project"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
)

// SetupFailed is the refusal when worktree_setup fails.
const SetupFailed fault.Code = "worktree_setup_failed"

// lockPool keeps other commands from making or removing worktrees.
func lockPool(ctx context.Context, p *project.Project) (pool *disk.Dir, unlock func(), err error) {
	if !filepath.IsAbs(p.Pool()) {
		return nil, nil, fault.New(fault.Failed, "worktrees are kept under your home folder, but HOME is not set")
	}
	pool, err = disk.Create(p.Pool())
	if err != nil {
		return nil, nil, err
	}
	lock, err := pool.Lock(ctx, ".lock")
	if err != nil {
		_ = pool.Close()
		return nil, nil, err
	}
	return pool, func() { lock.Release(); _ = pool.Close() }, nil
}

// enterWorktree makes the worktree of a new run, and moves the project there. The
// pool stays locked until the run is saved, so a worktree that has never held a
// run is one whose start was killed or failed, and the same start takes it up again.
func (e *Engine) enterWorktree(ctx context.Context, req *StartRequest) (unlockPool func(), err error) {
	pool, unlockPool, err := lockPool(ctx, e.Project)
	if err != nil {
		return nil, err
	}
	if err := e.makeWorktree(ctx, pool, req); err != nil {
		unlockPool()
		return nil, err
	}
	return unlockPool, nil
}

func (e *Engine) makeWorktree(ctx context.Context, pool *disk.Dir, req *StartRequest) (err error) {
	p := e.Project
	if err := requireConfirmedSetup(p, req.Options); err != nil {
		return err
	}
	if err := req.nameWorktree(ctx, p, pool.Exists); err != nil {
		return err
	}
	req.namesAreFinal = true
	if err := p.Repo().AddWorktree(ctx, pool.Path(req.Slug), req.Branch); err != nil {
		return err
	}
	p.MoveTo(pool.Path(req.Slug))
	// Until the run is saved, no name leads to it.
	p.Run = ""
	if req.From.Chosen {
		if err := p.Repo().EnterAt(ctx, req.Branch, req.From.Commit); err != nil {
			return err
		}
	}
	cfg, err := p.Config()
	if err != nil {
		return err
	}
	// Whatever the set-up leaves in the tree is not the run's work.
	req.AllowDirty = cfg.SetsUpWorktrees()
	if !req.AllowDirty {
		return nil
	}
	return e.withLock(ctx, Terms{Command: "start"}, func(tx *Tx) error {
		tx.config = cfg
		return tx.setUpWorktree(req.ID, req.Options)
	})
}

func hasHeldRun(root string, backend state.Backend) bool {
	s := store.Open(root, backend)
	defer s.Close()
	return s.Exists(store.StateFile) || len(s.Past()) > 0
}

// runWorktreeSetup runs the user's own command, which no sandbox confines.
func (tx *Tx) runWorktreeSetup() error {
	if len(tx.config.WorktreeSetup) == 0 {
		return nil
	}
	root := tx.project.Root
	tx.engine.Notice("running worktree_setup in %s", root)
	output := &proc.Clip{Tail: 4 << 10}
	err := proc.Run(tx.ctx, proc.Cmd{
		Argv: tx.config.WorktreeSetup, Dir: root, Env: tx.project.Env.With("PWD=" + root),
		Stdout: output, Stderr: output, Group: proc.Tethered, Timeout: tx.config.Timeout("verify"),
	})
	if err == nil || tx.ctx.Err() != nil {
		return err
	}
	return fault.New(SetupFailed, "worktree_setup failed in %s: %v; mend it, and run the same command again", root, err).
		With(fault.Details{Evidence: text.Tail(secret.Mask(output.String(), tx.project.Env))})
}
