package ops

import (
	"context"
	"fmt"

	"apnea/internal/engine"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Abandon is `apnea abandon`.
func Abandon() Op[AbandonRequest, AbandonResult] {
	return define((*Session).abandon, Doc{
		Use: "abandon", Short: "End the run; its branch, commits and files stay",
		Long:    "With no flags it only previews. To change course and keep the run, see `apnea amend`.",
		Example: "apnea abandon\napnea abandon --yes --reason \"solved upstream\"",
	})
}

// AbandonRequest previews the end of a run, or with Confirm or Yes ends it.
type AbandonRequest struct {
	Confirm     string `json:"-" flag:"confirm" help:"the preview's token; acts only if the state has not changed since"`
	StoppedWork bool   `json:"-" flag:"stopped-work" help:"state that no agent is at work any more"`
	StopPanes   bool   `json:"-" flag:"stop-panes" help:"close the panes that the run opened"`
	Corrupt     bool   `json:"-" flag:"acknowledge-corrupt" help:"go ahead although the state cannot be read"`
	Yes         bool   `json:"-" flag:"yes" help:"stop apnea's own agents and abandon, in one call"`
	Reason      string `json:"-" flag:"reason" help:"why; kept in the audit file"`
}

// AbandonResult is the preview, and once done, where the state went.
type AbandonResult struct {
	reply.Summary `json:"-"`
	engine.Abandonment
}

func (s *Session) abandon(ctx context.Context, req AbandonRequest) (AbandonResult, error) {
	e, err := s.Engine()
	if err != nil {
		return AbandonResult{}, err
	}
	if req.Confirm == "" && !req.Yes {
		preview, err := e.PreviewAbandon()
		if err != nil {
			return AbandonResult{}, err
		}
		return AbandonResult{Summary: s.describePreview(preview), Abandonment: preview}, nil
	}
	done, err := e.Abandon(ctx, engine.AbandonRequest{
		Confirm: req.Confirm, StoppedWork: req.StoppedWork, Corrupt: req.Corrupt, Yes: req.Yes, StopPanes: req.StopPanes, Reason: req.Reason,
	})
	if err != nil {
		return AbandonResult{}, err
	}
	result := AbandonResult{Summary: s.summary(nil, "abandoned the run; its branch, commits and files stay"), Abandonment: done}
	result.Lines = append(result.Lines, "state kept as: "+done.Backup)
	return result, nil
}

func (s *Session) describePreview(preview engine.Abandonment) reply.Summary {
	r := preview.Run
	summary := reply.Summary{Guide: reply.Guide{Command: s.qualifyCommand(r, preview.ConfirmCommand())}}
	if r == nil {
		summary.Message = "nothing was changed; this would set aside a state that cannot be read"
		summary.Lines = []string{preview.Unreadable.Error()}
		return summary
	}
	summary.Message = fmt.Sprintf("nothing was changed; this would end the run %s at %s", text.Line(r.Slug, 100), r.Step)
	summary.Lines = []string{"Its branch, commits and files would stay. To change course instead, see `apnea amend --help`."}
	if r.Working() {
		summary.Lines = append(summary.Lines, fmt.Sprintf("The %s may still be at work.", r.Turn.Role))
	}
	if r.Commit != nil {
		summary.Lines = append(summary.Lines, "A commit is under way, and may have been made; `apnea resume` settles it.")
	}
	return summary
}
