package ops

import (
	"context"
	"maps"
	"slices"

	"apnea/internal/config"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Start is `apnea start`.
func Start() Op[StartRequest, StartResult] {
	return define((*Session).start, Doc{
		Use: "start GOAL...", Tool: toolStart, Short: "Begin a run and make its branch; start no agent",
		Example: `apnea start "add rate limiting to the API"
apnea start --allow-dirty --slug limits --plan my-plan.md "add rate limiting"`,
	})
}

// StartRequest describes a new run.
type StartRequest struct {
	Goal       string   `json:"goal" arg:"GOAL..." help:"what the run is to achieve"`
	Slug       string   `json:"slug,omitempty" flag:"slug" help:"the run's name, as in the branch apnea/SLUG"`
	AllowDirty bool     `json:"allow_dirty,omitempty" flag:"allow-dirty" help:"start with uncommitted changes, and keep them out of the commits"`
	AdoptDirty bool     `json:"adopt_dirty,omitempty" flag:"adopt-dirty" help:"start with uncommitted changes, as part of phase 1"`
	GoalFile   string   `json:"-" flag:"goal-file" help:"read the goal from this file"`
	Plan       string   `json:"-" flag:"plan" help:"begin at the review of the plan in this file; its title is the goal, if you give none"`
	Worktree   bool     `json:"-" flag:"worktree" help:"work in a new git worktree or jj workspace, and leave this checkout alone"`
	Checks     []string `json:"checks,omitempty" flag:"check" help:"a bash command that gates every phase once it passes, and must pass by the last"`
	Lineage
	Choices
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

func (s *Session) start(ctx context.Context, req StartRequest) (StartResult, error) {
	checked, err := s.readStart(ctx, req)
	if err != nil {
		return StartResult{}, err
	}
	e, err := s.Engine()
	if err != nil {
		return StartResult{}, err
	}
	started, err := e.Start(ctx, checked)
	if err != nil {
		return StartResult{}, err
	}
	r := started.Run
	cfg, err := e.Project.Config()
	if err != nil {
		return StartResult{}, err
	}
	cast, err := cfg.Cast(s.host.Env, r.Options.Agents)
	roles := map[state.Role]string{}
	for role, profile := range cast {
		roles[role] = profile.Name
	}
	result := StartResult{
		Summary: s.summary(r, "started %s on %s", r.Slug, project.Branch(r)),
		State:   r.Wire(), Profiles: append([]string{}, slices.Sorted(maps.Keys(cfg.Profiles))...), Roles: config.Bindings(roles),
		Next: toolDispatch, NextArgs: NextArgs{Kind: r.Step.Kind()},
	}
	if req.Worktree {
		result.Worktree = e.Project.Root
		result.Lines = append(result.Lines, "worktree: "+result.Worktree)
	}
	result.Lines = slices.Concat(result.Lines, []string{narrate.Source(r.Lineage.From)}, s.remarks, started.Roster)
	result.Lines = append(result.Lines, narrate.PhaseList(r)...)
	return result, err
}

// readStart checks a request, and reads the files that it names.
func (s *Session) readStart(ctx context.Context, req StartRequest) (checked engine.StartRequest, err error) {
	checked = engine.StartRequest{Slug: req.Slug, AllowDirty: req.AllowDirty, AdoptDirty: req.AdoptDirty, Worktree: req.Worktree}
	if req.Plan != "" {
		checked.Plan, err = s.readUsersDocument(state.KindPlan, req.Plan)
	}
	if err != nil {
		return checked, err
	}
	if checked.Plan.Exists && req.Goal == "" && req.GoalFile == "" {
		req.Goal = checked.Plan.Parsed.Plan.Title
		if req.Goal == "" {
			return checked, fault.New(fault.Usage, "%s has no title to take as the goal; begin it with a `# heading`, or give the goal", req.Plan)
		}
	}
	if req.Issue == "" || req.Goal != "" || req.GoalFile != "" {
		checked.Goal, err = s.readGoal(req.Goal, req.GoalFile)
	}
	if err == nil {
		err = s.readLineage(ctx, req.Lineage, &checked)
	}
	if err != nil {
		return checked, err
	}
	checked.Checks, err = readCheckFlags(req.Checks)
	if err != nil {
		return checked, err
	}
	checked.Options, err = req.options()
	switch {
	case err != nil:
	case req.AllowDirty && req.AdoptDirty:
		err = fault.New(fault.Usage, "--allow-dirty keeps your changes out and --adopt-dirty takes them in; give only one")
	case req.Worktree && req.AdoptDirty:
		err = fault.New(fault.Usage, "a worktree starts from the last commit, so --adopt-dirty has nothing to take; commit your changes first")
	}
	return checked, err
}
