package ops

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/query"
	"apnea/internal/reply"
	"apnea/internal/sandbox"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Status is `apnea status`.
func Status() Op[NoArguments, StatusResult] {
	return define((*Session).status, Doc{
		Use: "status", Tool: "workflow_status", Short: "Show where the run stands and what comes next",
		Example: "apnea status\napnea status --json",
	})
}

// StatusResult is where the run stands, if there is one.
type StatusResult struct {
	reply.Summary `json:"-"`
	HasState      bool `json:"has_state"`
	*RunStatus
	Elsewhere
}

// RunStatus is a run that exists.
type RunStatus struct {
	State       state.Wire           `json:"state"`
	LegalTools  []string             `json:"legal_tools"`
	Config      *config.Config       `json:"config"`
	Dirty       bool                 `json:"dirty"`
	Usage       state.Usage          `json:"usage"`
	Sandbox     sandbox.Backend      `json:"sandbox"`
	Driver      int                  `json:"driver_pid,omitempty"`
	Checks      []state.ProjectCheck `json:"checks,omitempty"`
	NotAccepted string               `json:"not_accepted,omitempty"`
}

func (s *Session) status(ctx context.Context, _ NoArguments) (StatusResult, error) {
	result, err := s.ownStatus(ctx)
	if err == nil {
		s.addElsewhere(&result, s.firstSeen == nil || s.firstSeen.Step == state.Done)
	}
	return result, err
}

func (s *Session) ownStatus(ctx context.Context) (StatusResult, error) {
	r, err := s.FirstSeen()
	if fault.Is(err, state.NoRun) || fault.Is(err, vcs.NoRepository) {
		return StatusResult{Summary: reply.Summary{Message: "there is no run here", Guide: s.Guide()}}, nil
	}
	if err != nil {
		return StatusResult{}, err
	}
	status, err := query.ReadStatus(ctx, s.project, r)
	if err != nil {
		return StatusResult{}, err
	}
	summary := reply.Summary{Message: r.Slug + " is at " + narrate.Position(r, status.Config.Cap), Guide: s.guideFor(r), Lines: statusLines(status)}
	if s.project.IsPast() {
		summary.Lines = append(summary.Lines, s.project.WhyPast()+"; its files are in "+s.project.Store.RealPath(r.Dir()))
	}
	return StatusResult{Summary: summary, HasState: true, RunStatus: &RunStatus{
		State: r.Wire(), LegalTools: append([]string{}, summary.Guide.Legal...), Config: status.Config, Dirty: status.Dirty,
		Checks: r.Checks.List, Usage: r.Spent, Sandbox: s.project.Confinement(status.Config, r), Driver: status.Driver, NotAccepted: status.NotAccepted,
	}}, nil
}

func statusLines(status query.Status) []string {
	r := status.Run
	lines := []string{"goal: " + text.Line(r.Goal, 100), "branch: " + project.Branch(r)}
	addIf := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	if turn := r.Turn; r.Working() && turn.Ended == nil {
		now := time.Now().UnixMilli()
		elapsed := time.Duration(now-*cmp.Or(turn.StartedAt, &now)) / 1000 * time.Second
		lines = append(lines,
			fmt.Sprintf("working: the %s (%s), for %s", turn.Role, cmp.Or(turn.Agent, turn.Pane.ID, "started by hand"), elapsed),
			"artifact: "+turn.Artifact)
	}
	lines = append(lines, checkLines(r)...)
	addIf(status.NotAccepted != "", "not accepted: %s", status.NotAccepted)
	addIf(r.Rework != "", "rework due: %s", r.Rework)
	addIf(r.Commit != nil, "a commit is under way")
	addIf(r.LastError != "", "last error: %s", text.Head(r.LastError))
	addIf(status.Driver != 0, "driven by `apnea run`, process %d", status.Driver)
	addIf(r.Step == state.Done, "pull request: %s", r.Slot(state.KindPR))
	return lines
}
