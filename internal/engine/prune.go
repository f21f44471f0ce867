package engine

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// PruneRequest takes nothing.
type PruneRequest struct{}

// PruneResult says which worktrees went and which stay.
type PruneResult struct {
	reply.Summary `json:"-"`
	Removed       []string `json:"removed"`
	Kept          []Kept   `json:"kept"`
}

// Kept is a worktree that was not removed.
type Kept struct {
	Worktree string `json:"worktree"`
	Reason   string `json:"reason"`
}

// Prune removes the worktrees whose run has ended and whose every change is on
// a branch, and keeps their history.
func (e *Engine) Prune(ctx context.Context, _ PruneRequest) (PruneResult, error) {
	result := PruneResult{Removed: []string{}, Kept: []Kept{}}
	if err := e.locate(); err != nil {
		return result, err
	}
	if e.host.Env.Get("APNEA_ROLE") != "" && e.host.Env.Get("APNEA_RUN_ID") != "" {
		return result, fault.New(AgentForbidden, "an agent may not remove worktrees")
	}
	dir, release, err := e.poolOf(e.root).open(ctx)
	if err != nil {
		return result, err
	}
	defer release()
	for _, worktree := range subfolders(dir.Name()) {
		reason, err := e.prune(ctx, dir, worktree)
		if err != nil {
			reason = fault.From(err).Message
		}
		if reason == "" {
			result.Removed, result.Lines = append(result.Removed, worktree), append(result.Lines, "removed "+worktree)
		} else {
			result.Kept, result.Lines = append(result.Kept, Kept{worktree, reason}), append(result.Lines, "kept "+worktree+": "+reason)
		}
	}
	result.Message = fmt.Sprintf("removed %s, kept %d", text.Count(len(result.Removed), "worktree"), len(result.Kept))
	return result, ctx.Err()
}

// prune returns the reason to keep a worktree, or removes it.
func (e *Engine) prune(ctx context.Context, pool *disk.Dir, worktree string) (reason string, err error) {
	if here, err := filepath.Rel(worktree, e.host.Dir); err == nil && filepath.IsLocal(here) {
		return "you are in it", nil
	}
	s := store.Open(worktree)
	defer s.Close()
	if err := s.Init(); err != nil {
		return "", err
	}
	lock, err := s.Lock(ctx, store.RunLock, "runs prune", time.Millisecond)
	if err != nil {
		return "", err
	}
	defer lock.Release()
	runs := runsIn(worktree, true)
	if slices.ContainsFunc(runs, func(l Listed) bool { return !l.ended() }) {
		return "its run has not ended", nil
	}
	unsaved, err := vcs.Open(worktree, e.backend, e.host.Env).Unsaved(ctx)
	if err != nil || len(unsaved) > 0 {
		return "not on any branch: " + text.List(unsaved), err
	}
	if name := filepath.Base(worktree); len(runs) > 0 {
		if err := pool.Move(path.Join(name, state.Folder), path.Join(poolHistory, name+"."+uuid.NewString()[:8], state.Folder)); err != nil {
			return "", err
		}
	}
	if err := vcs.Open(vcs.MainRoot(e.root, e.backend), e.backend, e.host.Env).RemoveWorktree(ctx, worktree); err != nil {
		return "", err
	}
	return "", os.RemoveAll(worktree)
}
