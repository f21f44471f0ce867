package engine

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// SetupFailed is the refusal when worktree_setup fails.
const SetupFailed fault.Code = "worktree_setup_failed"

// pool is the folder, outside every checkout, that holds a repository's
// worktrees and the history of those that were pruned.
type pool string

func (e *Engine) poolOf(root string) pool {
	main := vcs.MainRoot(root, e.backend)
	if resolved, err := filepath.EvalSymlinks(main); err == nil {
		main = resolved
	}
	data := e.host.Env.Get("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(e.host.Env.Get("HOME"), ".local", "share")
	}
	return pool(filepath.Join(data, "apnea", "worktrees", filepath.Base(main)+"-"+store.Hash([]byte(main))[:8]))
}

// The pool's own names start with a dot, which no slug does.
const (
	poolLock    = ".lock"
	poolHistory = ".history"
)

func (p pool) open(ctx context.Context) (*disk.Dir, func(), error) {
	if !filepath.IsAbs(string(p)) {
		return nil, nil, fault.New(fault.Failed, "worktrees are kept under your home folder, but HOME is not set")
	}
	dir, err := disk.Create(string(p))
	if err != nil {
		return nil, nil, err
	}
	lock, err := dir.Lock(ctx, poolLock)
	if err != nil {
		_ = dir.Close()
		return nil, nil, err
	}
	return dir, func() { lock.Release(); _ = dir.Close() }, nil
}

// enterWorktree makes the worktree of a new run and moves the engine there.
// The pool stays locked until release, so a worktree that has never held a run
// is one whose start was killed or failed, and the same start takes it up again.
func (e *Engine) enterWorktree(ctx context.Context, b *beginning) (release func(), err error) {
	dir, release, err := e.poolOf(e.root).open(ctx)
	if err != nil {
		return nil, err
	}
	defer func(unlock func()) {
		if err != nil {
			unlock()
		}
	}(release)
	b.named = dir.Exists(b.Slug) && !hasHeldRun(dir.Path(b.Slug))
	if err := e.name(ctx, b, dir.Exists); err != nil {
		return nil, err
	}
	worktree := dir.Path(b.Slug)
	if err := e.vcs().AddWorktree(ctx, worktree, branchOf(b.Slug)); err != nil {
		return nil, err
	}
	e.moveTo(worktree)
	// Whatever the set-up leaves in the tree is not the run's work.
	b.AllowDirty, e.host.Run = len(e.cfg.WorktreeSetup) > 0, b.Slug
	return release, e.setUpWorktree(ctx)
}

func hasHeldRun(root string) bool {
	s := store.Open(root)
	defer s.Close()
	past, err := s.Past()
	return err != nil || len(past) > 0 || s.Exists(store.StateFile)
}

func (e *Engine) setUpWorktree(ctx context.Context) error {
	const done = state.Folder + "/set-up"
	if len(e.cfg.WorktreeSetup) == 0 || e.store.Exists(done) {
		return nil
	}
	e.notice("running worktree_setup in %s", e.root)
	output := &proc.Clip{Tail: 4 << 10}
	err := proc.Run(ctx, proc.Cmd{
		Argv: e.cfg.WorktreeSetup, Dir: e.root, Env: e.host.Env.With("PWD=" + e.root),
		Stdout: output, Stderr: output, Group: proc.Tethered, Timeout: e.cfg.Timeout("verify"),
	})
	if err != nil && ctx.Err() == nil {
		return fault.New(SetupFailed, "worktree_setup failed in %s: %v; mend it, and run the same command again", e.root, err).
			With(fault.Details{Evidence: text.Tail(output.String())})
	}
	if err = cmp.Or(err, e.store.Init()); err != nil {
		return err
	}
	return e.store.Write(done, nil)
}

// elsewhere reports whether the run is not in the checkout that the command
// was given in.
func (e *Engine) elsewhere() bool {
	here, _, _ := vcs.Locate(e.host.Dir)
	return here != e.root
}

// aim makes a command line of apnea's, or of git's or jj's, work on this run
// from where the user is.
func (e *Engine) aim(command string) string {
	if e.host.Run == "" || e.store == nil || command == "" || strings.Contains(command, " --run ") {
		return command
	}
	if strings.HasPrefix(command, "apnea ") {
		return command + " " + text.Command("--run", e.host.Run)
	}
	if here := "(" + text.Command("cd", e.root) + " && "; !strings.HasPrefix(command, here) {
		return here + command + ")"
	}
	return command
}

// Target is the --run that leads to this engine's run, or "" if none is needed.
func (e *Engine) Target() string { return e.host.Run }
