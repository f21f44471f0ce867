package ops

import (
	"context"
	"fmt"
	"strings"

	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Runs is `apnea runs`.
func Runs() Op[NoArguments, RunsResult] {
	return define((*Session).runs, Doc{
		Use: "runs", Short: "List present and past runs, across worktrees", Example: "apnea runs\napnea status --run split-the-parser",
	})
}

// RunsResult lists runs, the latest first.
type RunsResult struct {
	reply.Summary `json:"-"`
	Runs          []project.ListedRun `json:"runs"`
}

func (s *Session) runs(context.Context, NoArguments) (RunsResult, error) {
	p, err := s.Project()
	if err != nil {
		return RunsResult{}, err
	}
	result := RunsResult{Runs: p.Runs()}
	result.Message = text.Count(len(result.Runs), "run")
	width := 0
	for _, run := range result.Runs {
		width = max(width, len([]rune(run.Slug)))
	}
	for _, run := range result.Runs {
		where := string(run.Status)
		if !run.HasEnded() && run.Step != "" {
			where += fmt.Sprintf(": %s, phase %d", run.Step, run.Phase)
		}
		line := fmt.Sprintf("%-*s  %s  %-34s %s", width, run.Slug, run.Updated.Format("2006-01-02 15:04"), where, run.Worktree)
		result.Lines = append(result.Lines, strings.TrimSpace(line))
	}
	return result, nil
}

// Prune is `apnea runs prune`.
func Prune() Op[NoArguments, PruneResult] {
	return define((*Session).prune, Doc{
		Use: "prune", Short: "Remove worktrees whose run has ended and whose work is all on a branch", Example: "apnea runs prune",
	})
}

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

func (s *Session) prune(ctx context.Context, _ NoArguments) (PruneResult, error) {
	result := PruneResult{Removed: []string{}, Kept: []Kept{}}
	e, err := s.Engine()
	if err != nil {
		return result, err
	}
	all, err := e.Prune(ctx)
	for _, pruned := range all {
		if pruned.KeptBecause == "" {
			result.Removed = append(result.Removed, pruned.Worktree)
			result.Lines = append(result.Lines, "removed "+pruned.Worktree)
		} else {
			result.Kept = append(result.Kept, Kept{Worktree: pruned.Worktree, Reason: pruned.KeptBecause})
			result.Lines = append(result.Lines, "kept "+pruned.Worktree+": "+pruned.KeptBecause)
		}
	}
	result.Message = fmt.Sprintf("removed %s, kept %d", text.Count(len(result.Removed), "worktree"), len(result.Kept))
	return result, err
}
