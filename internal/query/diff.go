package query

import (
	"context"
	"errors"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// Diff returns what was or would be committed, as a patch: not the user's own dirty
// files, what the checks made, or a new secret. A phase of 0 is the phase in hand,
// or with all, or when there is none, the whole run.
func Diff(ctx context.Context, p *project.Project, phase int, all bool) (string, error) {
	r, err := p.LoadRun()
	if err != nil {
		return "", err
	}
	open := !r.Step.PastPhases() && !p.IsPast()
	if phase == 0 && !all && open && r.Phase.Package.Path != "" {
		phase = r.Phase.Number
	}
	from, to, known := committedTrees(r, phase)
	var omit []string
	switch {
	case open && (phase == 0 || phase == r.Phase.Number):
		to, omit, err = uncommittedTree(ctx, p, r)
		if phase > 0 || from == "" {
			from = r.Phase.Base.ID
		}
	case !known:
		err = fault.New(NotWritten, "apnea has no record of that work; the branch %s holds what was committed", project.Branch(r)).Try("apnea log")
	}
	if err != nil || from == to {
		return "", err
	}
	var patch strings.Builder
	err = p.Repo().Diff(ctx, &patch, from, to, omit)
	if errors.Is(err, vcs.ErrUnknownTree) {
		return "", fault.New(NotWritten, "that work is no longer in the repository; its commits were rewritten or removed")
	}
	return patch.String(), err
}

// committedTrees returns the trees before and after a finished phase, or for 0, all
// of them.
func committedTrees(r *state.Run, phase int) (from, to string, known bool) {
	to = r.Phase.Base.ID
	i := slices.IndexFunc(r.Phases, func(past state.PastPhase) bool { return phase == 0 || past.Phase == phase })
	if i < 0 {
		return to, to, phase == 0 && to != ""
	}
	from = r.FirstTree()
	if phase > 0 {
		from = r.Phases[i].Base
		to = r.TreeAfter(i)
	}
	return from, to, from != "" && to != ""
}

// uncommittedTree looks at the working copy as a review would. What that does to the
// run's holds stays in this copy of it.
func uncommittedTree(ctx context.Context, p *project.Project, r *state.Run) (tree string, omit []string, err error) {
	copies, err := p.Copies(r)
	if err != nil {
		return "", nil, err
	}
	s, err := p.Repo().Snapshot(ctx, "")
	if err != nil {
		return "", nil, err
	}
	if r.Phase.Base.ID == "" {
		r.Phase.Base = workcopy.BaseOf(s)
	}
	tracker := workcopy.Tracker{Root: p.Root, Repo: p.Repo(), Run: r, Copies: copies}
	tracker.ObserveHolds()
	secrets, err := tracker.Secrets(ctx, s)
	return s.Tree, slices.Concat(r.HeldAs(state.Dirty, state.Byproduct), secrets), err
}
