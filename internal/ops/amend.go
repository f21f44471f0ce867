package ops

import (
	"context"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/query"
	"apnea/internal/state"
)

// AmendGoal is `apnea amend goal`.
func AmendGoal() Op[AmendGoalRequest, SteerResult] {
	return define((*Session).amendGoal, Doc{
		Use: "goal TEXT...", Short: "Replace the goal", Example: `apnea amend goal "limit requests per key, not per address"`,
	})
}

// AmendGoalRequest replaces the goal.
type AmendGoalRequest struct {
	Goal string `json:"-" arg:"TEXT..."`
	File string `json:"-" flag:"file" help:"read the goal from this file"`
	Human
}

func (s *Session) amendGoal(ctx context.Context, req AmendGoalRequest) (SteerResult, error) {
	goal, err := s.readGoal(req.Goal, req.File)
	if err != nil {
		return SteerResult{}, err
	}
	return s.steer(ctx, "amend", req.Human, engine.AmendGoal(goal))
}

// Amend is `apnea amend plan` or `apnea amend package`, by its kind.
func Amend(kind state.Kind) Op[AmendRequest, SteerResult] {
	run := func(s *Session, ctx context.Context, req AmendRequest) (SteerResult, error) {
		return s.amend(ctx, kind, req)
	}
	if kind == state.KindPlan {
		return define(run, Doc{
			Use: "plan", Short: "Change what is not yet committed: split, add or drop phases",
			Long:    "With no flag, plan.md is taken as it now is on disk. The new plan is reviewed before the run goes on.",
			Example: "apnea amend plan --note \"Split phase 2: storage first, then the API.\"\napnea amend plan --edit",
		})
	}
	return define(run, Doc{
		Use: "package", Short: "Change the current phase's package; its code stays",
		Long:    "With no flag, the package is taken as it now is on disk, and pinned anew.",
		Example: "apnea amend package --note \"The fixtures may change too.\"\napnea amend package --file package.md",
	})
}

// AmendRequest changes the plan or the package. With neither a note nor a file, the
// document is taken as it now is on disk.
type AmendRequest struct {
	Note string `json:"-" flag:"note" help:"have the planner make this change"`
	File string `json:"-" flag:"file" help:"use this file, and call no planner"`
	Human
}

func (s *Session) amend(ctx context.Context, kind state.Kind, req AmendRequest) (SteerResult, error) {
	if req.Note != "" && req.File != "" {
		return SteerResult{}, fault.New(fault.Usage, "--note has the planner write the text, and --file or --edit supplies it; give only one")
	}
	if req.Note != "" {
		note, err := checkText("--note", req.Note)
		if err != nil {
			return SteerResult{}, err
		}
		return s.steer(ctx, "amend", req.Human, engine.Amend(kind, note))
	}
	if err := s.requireHuman(req.Human, "amend"); err != nil {
		return SteerResult{}, err
	}
	document, err := s.readAmended(kind, req.File)
	if err != nil {
		return SteerResult{}, err
	}
	return s.steer(ctx, "amend", req.Human, engine.Supply(kind, document))
}

func (s *Session) readAmended(kind state.Kind, file string) (project.Document, error) {
	draft, err := s.Draft(kind)
	switch {
	case err != nil:
		return project.Document{}, err
	case file != "":
		return s.readUsersDocument(kind, file)
	case draft == "":
		return project.Document{}, fault.New(fault.Usage, "there is no %s on disk to take; give --note, --file or --edit", kind)
	}
	return parseUsersDocument(kind, "the "+string(kind), draft)
}

// Draft returns the plan or package that an amendment would replace, or "" if there
// is none yet.
func (s *Session) Draft(kind state.Kind) (string, error) {
	r, err := s.FirstSeen()
	if err != nil {
		return "", err
	}
	return query.Draft(s.project, r, kind), nil
}
