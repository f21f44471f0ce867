package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// StatusRequest takes nothing.
type StatusRequest struct{}

// StatusResult is where the run stands, if there is one.
type StatusResult struct {
	reply.Summary `json:"-"`
	HasState      bool `json:"has_state"`
	*RunStatus
}

// RunStatus is a run that exists.
type RunStatus struct {
	State       state.Wire     `json:"state"`
	LegalTools  []string       `json:"legal_tools"`
	Config      *config.Config `json:"config"`
	Dirty       bool           `json:"dirty"`
	Usage       state.Usage    `json:"usage"`
	Driver      int            `json:"driver_pid,omitempty"`
	NotAccepted string         `json:"not_accepted,omitempty"`
}

// Status takes no lock and writes nothing.
func (e *Engine) Status(ctx context.Context, _ StatusRequest) (StatusResult, error) {
	saved, err := e.load()
	if saved == nil && (err == nil || fault.Is(err, vcs.NoRepository)) {
		return StatusResult{Summary: reply.Summary{Message: "there is no run here", Guide: e.Guide()}}, nil
	}
	if err != nil {
		return StatusResult{}, err
	}
	r, repo := saved.Run, e.vcs()
	dirty := make(chan bool, 1)
	go func() {
		// A repository that cannot be read must not hide the run.
		changed, err := repo.Dirty(ctx)
		dirty <- changed && err == nil
	}()
	cfg, err := e.config()
	if err != nil {
		return StatusResult{}, err
	}
	status := &RunStatus{State: r.Wire(), Config: cfg, Usage: r.Facts.Spent}
	status.Driver, _ = e.store.Driver() // Unknown reads as none.
	if r.Working() {
		status.NotAccepted = e.inspect(r.Step.Kind(), r.Pending.Artifact).problem
	}
	summary := reply.Summary{Message: r.Slug + " is at " + narrate.Position(r, cfg.Cap), Guide: e.guide(r), Lines: statusLines(r, status)}
	status.LegalTools, status.Dirty = append([]string{}, summary.Guide.Legal...), <-dirty
	return StatusResult{Summary: summary, HasState: true, RunStatus: status}, nil
}

func statusLines(r *state.Run, s *RunStatus) []string {
	lines := []string{"goal: " + text.Line(r.Goal, 100), "branch: " + Branch(r)}
	add := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	if d := r.Pending; r.Working() && r.Facts.Attempt.Ended == nil {
		now := time.Now().UnixMilli()
		add(true, "working: the %s (%s), for %s", d.Role, cmp.Or(r.Facts.Attempt.Agent, d.Pane.ID, "started by hand"),
			time.Duration(now-*cmp.Or(d.StartedAt, &now))/1000*time.Second)
		add(true, "artifact: %s", d.Artifact)
	}
	add(s.NotAccepted != "", "not accepted: %s", s.NotAccepted)
	add(r.Rework != "", "rework due: %s", r.Rework)
	add(r.Commit != nil, "a commit is under way")
	add(r.LastError != "", "last error: %s", text.Head(r.LastError))
	add(s.Driver != 0, "driven by `apnea run`, process %d", s.Driver)
	add(r.Step == state.Done, "pull request: %s", r.Slot(state.KindPR))
	return lines
}
