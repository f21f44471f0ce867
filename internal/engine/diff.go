package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
)

// DiffRequest chooses the work to show. By default that is the phase in hand,
// and the whole run when there is none.
type DiffRequest struct {
	Phase *int64 `json:"phase,omitempty" flag:"phase" help:"only this phase"`
	All   bool   `json:"all,omitempty" flag:"all" help:"the whole run, committed or not"`
}

// DiffResult is a patch, as `git apply` takes it.
type DiffResult struct {
	reply.Summary `json:"-"`
	Diff          string `json:"diff"`
}

// Diff shows what was or would be committed: not the user's own dirty files,
// what the checks made, or a new secret.
func (e *Engine) Diff(ctx context.Context, req DiffRequest) (DiffResult, error) {
	var phase int64
	if err := positive("--phase", req.Phase, &phase); err != nil {
		return DiffResult{}, err
	}
	if phase > 0 && req.All {
		return DiffResult{}, fault.New(fault.Usage, "give --phase or --all, not both")
	}
	saved, err := e.existing()
	if err != nil {
		return DiffResult{}, err
	}
	r := saved.Run
	open := !r.Step.PastPhases() && e.stateFile == store.StateFile
	if phase == 0 && !req.All && open && r.Package != "" {
		phase = int64(r.Phase)
	}
	from, to, known := landedTrees(r, int(phase))
	var omit []string
	switch {
	case open && (phase == 0 || phase == int64(r.Phase)):
		s, left, err := e.uncommitted(ctx, r)
		if err != nil {
			return DiffResult{}, err
		}
		if to, omit = s.Tree, left; phase > 0 || from == "" {
			from = r.Facts.Base.ID
		}
	case !known:
		return DiffResult{}, fault.New(NotWritten, "apnea has no record of that work; the branch %s holds what was committed", Branch(r)).Try("apnea log")
	}
	return e.patch(ctx, from, to, omit)
}

// landedTrees returns the trees before and after a committed phase, or all of them.
func landedTrees(r *state.Run, phase int) (from, to string, known bool) {
	commits, to := r.Facts.Commits, r.Facts.Base.ID
	i := slices.IndexFunc(commits, func(c state.Commit) bool { return phase == 0 || c.Phase == phase })
	if i < 0 {
		return to, to, phase == 0 && to != ""
	}
	if phase > 0 && i+1 < len(commits) {
		to = commits[i+1].Base
	}
	return commits[i].Base, to, commits[i].Base != "" && to != ""
}

// uncommitted looks at the working copy as a review would, and saves nothing.
func (e *Engine) uncommitted(ctx context.Context, r *state.Run) (s vcs.Snapshot, omit []string, err error) {
	if s, err = e.vcs().Snapshot(ctx, ""); err != nil {
		return s, nil, err
	}
	if r.Facts.Base.ID == "" {
		r.Facts.Base = baseOf(s)
	}
	r.Observe(e.stamp)
	secrets, err := e.secrets(ctx, r.Facts.Base, s)
	return s, slices.Concat(r.HeldAs(state.Dirty), r.HeldAs(state.Byproduct), secrets, r.Facts.Phase.Secrets), err
}

func (e *Engine) patch(ctx context.Context, from, to string, omit []string) (DiffResult, error) {
	var patch strings.Builder
	if from != to {
		if err := e.vcs().Diff(ctx, &patch, from, to, omit); errors.Is(err, vcs.ErrUnknownTree) {
			return DiffResult{}, fault.New(NotWritten, "that work is no longer in the repository; its commits were rewritten or removed")
		} else if err != nil {
			return DiffResult{}, err
		}
	}
	result := DiffResult{Summary: reply.Summary{Message: "the changes, as a patch"}, Diff: patch.String()}
	if result.Diff == "" {
		result.Message = "no changes"
	}
	return result, nil
}
