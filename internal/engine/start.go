package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// StartRequest describes a new run.
type StartRequest struct {
	Goal       string `json:"goal" arg:"GOAL..." help:"what the run is to achieve"`
	Slug       string `json:"slug,omitempty" flag:"slug" help:"the run's name, as in the branch apnea/SLUG"`
	AllowDirty bool   `json:"allow_dirty,omitempty" flag:"allow-dirty" help:"start with uncommitted changes, and keep them out of the commits"`
	AdoptDirty bool   `json:"adopt_dirty,omitempty" flag:"adopt-dirty" help:"start with uncommitted changes, as part of phase 1"`
	GoalFile   string `json:"-" flag:"goal-file" help:"read the goal from this file"`
	Plan       string `json:"-" flag:"plan" help:"begin at the review of the plan in this file"`
	Worktree   bool   `json:"-" flag:"worktree" help:"work in a new git worktree or jj workspace, and leave this checkout alone"`
	Choices

	solo bool
}

// StartResult is a new run.
type StartResult struct {
	reply.Summary `json:"-"`
	State         state.Wire                    `json:"state"`
	Profiles      []string                      `json:"profiles"`
	Roles         map[state.Role]config.Binding `json:"roles"`
	Next          string                        `json:"next"`
	NextArgs      NextArgs                      `json:"next_args"`
	Worktree      string                        `json:"worktree,omitempty"`
}

// NextArgs are the arguments of the first dispatch.
type NextArgs struct {
	Kind state.Kind `json:"kind"`
}

// beginning is a start request, read and checked.
type beginning struct {
	state.Seed
	plan       document
	adoptDirty bool
	// named says that the slug is settled, since a worktree has its branch.
	named bool
}

// Start checks everything that could fail later, and makes the run and its
// branch. It starts no agent.
func (e *Engine) Start(ctx context.Context, req StartRequest) (StartResult, error) {
	b, err := e.readStart(req)
	if err != nil {
		return StartResult{}, err
	}
	cast, err := e.checkStart(ctx, b)
	if err != nil {
		return StartResult{}, err
	}
	if req.Worktree {
		release, err := e.enterWorktree(ctx, b)
		if err != nil {
			return StartResult{}, err
		}
		defer release()
	}
	return locked(ctx, e, entry{name: "start"}, func(tx *txn) (StartResult, error) {
		if err := tx.create(b); err != nil {
			return StartResult{}, err
		}
		return tx.started(cast, req.Worktree), nil
	})
}

func (e *Engine) readStart(req StartRequest) (*beginning, error) {
	goal, err := e.readGoal(req)
	if err != nil {
		return nil, err
	}
	options, err := req.options()
	if err != nil {
		return nil, err
	}
	switch {
	case req.AllowDirty && req.AdoptDirty:
		return nil, fault.New(fault.Usage, "--allow-dirty keeps your changes out and --adopt-dirty takes them in; give only one")
	case req.Worktree && req.AdoptDirty:
		return nil, fault.New(fault.Usage, "a worktree starts from the last commit, so --adopt-dirty has nothing to take; commit your changes first")
	}
	b := &beginning{adoptDirty: req.AdoptDirty, Seed: state.Seed{
		ID: uuid.NewString(), Goal: goal, Slug: vcs.Slug(cmp.Or(req.Slug, goal)), Options: options,
		AllowDirty: req.AllowDirty || req.AdoptDirty, Solo: req.solo,
	}}
	if len(req.Slug) <= maxSlug && !strings.Contains(req.Slug, "/") && vcs.ValidBranch(branchOf(req.Slug)) == nil {
		b.Slug = req.Slug
	}
	if req.Plan != "" {
		if b.plan, err = e.personsDocument(state.KindPlan, req.Plan); err != nil {
			return nil, err
		}
		b.Plan = new(b.plan.result())
	}
	return b, nil
}

const maxSlug = 100

func (e *Engine) readGoal(req StartRequest) (goal string, err error) {
	goal = req.Goal
	if req.GoalFile != "" {
		if goal != "" {
			return "", fault.New(fault.Usage, "give the goal either as words or with --goal-file, not both")
		}
		if goal, err = e.readUsersFile(req.GoalFile); err != nil {
			return "", err
		}
	}
	return checkText("goal", goal)
}

func (e *Engine) checkStart(ctx context.Context, b *beginning) (cast []string, err error) {
	if err := e.locate(); err != nil {
		return nil, err
	}
	if _, err := e.config(); err != nil {
		return nil, err
	}
	if _, err := e.host.Env.Find(e.root, "bash"); err != nil {
		return nil, fault.New(state.GateStart, "the checks of each phase run in bash, but %v", err).With(fault.Details{Gate: state.GateStart})
	}
	b.VCS = e.backend
	if cast, err = e.checkCast(b.Options); err != nil {
		return nil, err
	}
	return cast, e.vcs().Ready(ctx)
}

func (tx *txn) started(cast []string, worktree bool) StartResult {
	r := tx.run
	result := StartResult{
		Summary: tx.summary("started %s on %s", r.Slug, Branch(r)),
		State:   r.Wire(), Profiles: slices.Sorted(maps.Keys(tx.cfg.Profiles)),
		Next: state.ToolDispatch, NextArgs: NextArgs{Kind: r.Step.Kind()},
	}
	if result.Profiles == nil {
		result.Profiles = []string{}
	}
	roles := map[state.Role]string{}
	profiles, _ := tx.cfg.Cast(tx.host.Env, r.Facts.Options.Agents) // checkCast has passed.
	for role, profile := range profiles {
		roles[role] = profile.Name
	}
	result.Roles = config.Bindings(roles)
	if worktree {
		result.Worktree = tx.root
		result.Lines = append(result.Lines, "worktree: "+tx.root)
	}
	result.Lines = append(result.Lines, cast...)
	return result
}
