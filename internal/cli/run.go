package cli

import (
	"context"

	"github.com/spf13/cobra"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/state"
)

func (a *app) runCommand() *cobra.Command {
	return command(ops.Run().Doc, func(ctx context.Context, req ops.RunRequest) {
		for a.drive(ctx, &req) {
		}
	})
}

// drive runs the driver once. It reports whether that stopped at a question to
// which the user, asked on the terminal, said to go on, and leaves in req what goes on.
func (a *app) drive(ctx context.Context, req *ops.RunRequest) (again bool) {
	var endProgress func()
	a.withSession(ctx, func(host *ops.Host) { endProgress = a.showProgress(host) },
		func(ctx context.Context, s *ops.Session) (reply.Result, error) {
			result, err := ops.Run().Run(s, ctx, *req)
			endProgress()
			// A question about `setup` comes before there is a run to go on with.
			if err != nil && fault.From(err).Key != config.SetupKey {
				*req = ops.RunRequest{PauseAt: req.PauseAt}
			}
			if fault.Is(err, state.Unconfirmed) && a.canAsk() && a.askToConfirm(ctx, s, fault.From(err)) {
				a.run = s.Target()
				again = true
				return nil, nil
			}
			if !fault.Is(err, state.Paused) || fault.From(err).Artifact == "" || !a.canAsk() {
				return result, err
			}
			a.run = s.Target()
			again = a.askAtPause(ctx, s, fault.From(err))
			if again {
				return nil, nil
			}
			fault.From(err).Evidence = ""
			return nil, err
		})
	return again
}
