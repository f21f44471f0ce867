package ops

import (
	"context"

	"apnea/internal/forge"
)

// PR is `apnea pr`.
func PR() Op[forge.PRRequest, forge.PRResult] {
	return define((*Session).pr, Doc{
		Use: "pr", Short: "Push a finished run's branch, and open a pull request",
		Long:    "It opens the request through gh or glab, or prints the command for that. No other command pushes.",
		Example: "apnea pr\napnea pr --draft --base develop\napnea pr --dry-run",
	})
}

func (s *Session) pr(ctx context.Context, req forge.PRRequest) (forge.PRResult, error) {
	p, err := s.Project()
	if err != nil {
		return forge.PRResult{}, err
	}
	return forge.Publish(ctx, p, req)
}
