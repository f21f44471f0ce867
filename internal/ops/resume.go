package ops

import (
	"context"

	"apnea/internal/engine"
	"apnea/internal/narrate"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Resume is `apnea resume`.
func Resume() Op[ResumeRequest, ResumeResult] {
	return define((*Session).resume, Doc{
		Use: "resume", Short: "Recover all that needs no decision; start no agent",
		Long:    "Saves a migration, completes a pending commit and accepts a finished artifact, then names the next command.",
		Example: "apnea resume",
	})
}

// ResumeRequest asks for recovery.
type ResumeRequest struct {
	Confirm bool `json:"-" flag:"i-am-human" help:"confirm a state.json that the repository tracks, or a branch that you have rewritten"`
}

// ResumeResult is the run after recovery.
type ResumeResult struct {
	reply.Summary `json:"-"`
	State         state.Wire `json:"state"`
	Hint          string     `json:"hint"`
	Recovered     []string   `json:"recovered"`
	// PendingStatus is the pending artifact as it was found.
	PendingStatus string `json:"pending_status"`
}

func (s *Session) resume(ctx context.Context, req ResumeRequest) (ResumeResult, error) {
	result := ResumeResult{Recovered: []string{}}
	r, err := s.change(ctx, engine.Terms{Command: "resume", Confirm: req.Confirm}, func(tx *engine.Tx) error {
		result.PendingStatus = s.pendingStatus(tx.Run)
		events, err := tx.Recover()
		for _, event := range events {
			result.Recovered = append(result.Recovered, narrate.Event(event))
		}
		return err
	})
	if err != nil {
		return result, err
	}
	cfg, err := s.project.Config()
	if err != nil {
		return result, err
	}
	result.Summary = s.summary(r, "%s is at %s", r.Slug, narrate.Position(r, cfg.Cap))
	result.Lines = append(result.Lines, result.Recovered...)
	result.State = r.Wire()
	result.Hint = result.Guide.Command
	return result, nil
}

func (s *Session) pendingStatus(r *state.Run) string {
	if !r.Working() {
		return "none"
	}
	if document, _ := s.project.ReadArrival(r); document.Exists {
		return "artifact_exists"
	}
	return "artifact_missing"
}
