package ops

import (
	"context"

	"apnea/internal/fault"
	"apnea/internal/query"
	"apnea/internal/reply"
)

// Diff is `apnea diff`.
func Diff() Op[DiffRequest, DiffResult] {
	return define((*Session).diff, Doc{
		Use: "diff", Short: "Print the work as a patch: the phase in hand, or else the whole run",
		Long:    "Your own dirty files, what the checks made, and new secrets are left out.",
		Example: "apnea diff\napnea diff --phase 1\napnea diff --all --stat",
	})
}

// DiffRequest chooses the work to show.
type DiffRequest struct {
	Phase *int64 `json:"phase,omitempty" flag:"phase" help:"only this phase"`
	All   bool   `json:"all,omitempty" flag:"all" help:"the whole run, committed or not"`
	Stat  bool   `json:"stat,omitempty" flag:"stat" help:"only the files, and how many lines change in each"`
}

// DiffResult is a patch, as `git apply` takes it.
type DiffResult struct {
	reply.Summary `json:"-"`
	Diff          string `json:"diff"`
}

func (s *Session) diff(ctx context.Context, req DiffRequest) (DiffResult, error) {
	var phase int64
	if err := copyPositive("--phase", req.Phase, &phase); err != nil {
		return DiffResult{}, err
	}
	if phase > 0 && req.All {
		return DiffResult{}, fault.New(fault.Usage, "give --phase or --all, not both")
	}
	p, err := s.Project()
	if err != nil {
		return DiffResult{}, err
	}
	patch, err := query.Diff(ctx, p, int(phase), req.All)
	if err == nil && req.Stat && patch != "" {
		patch, err = p.Repo().Stat(ctx, patch)
	}
	result := DiffResult{Summary: reply.Summary{Message: "the changes, as a patch"}, Diff: patch}
	if patch == "" {
		result.Message = "no changes"
	}
	return result, err
}
