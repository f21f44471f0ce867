package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"apnea/internal/ops"
	"apnea/internal/reply"
)

// abandonCommand follows a preview on a terminal with the offer to go ahead.
func (a *app) abandonCommand() *cobra.Command {
	return command(ops.Abandon().Doc, func(ctx context.Context, req ops.AbandonRequest) {
		a.withSession(ctx, nil, func(ctx context.Context, s *ops.Session) (reply.Result, error) {
			result, err := ops.Abandon().Run(s, ctx, req)
			if err != nil || result.Backup != "" || !a.canAsk() {
				return result, err
			}
			a.succeed(result)
			answer, _ := a.ask(ctx, "Stop its agents and abandon the run? [y/N]")
			if !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
				return nil, nil
			}
			req.Yes = true
			req.Confirm = result.Confirmation
			return ops.Abandon().Run(s, ctx, req)
		})
	})
}
