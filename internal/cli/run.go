package cli

import (
	"context"

	"github.com/spf13/cobra"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/state"
)

func (a *app) runCommand() *cobra.Command {
	return command(ops.Run().Doc, func(ctx context.Context, req engine.RunRequest) {
		for a.drive(ctx, req) {
			req = engine.RunRequest{PauseAt: req.PauseAt}
		}
	})
}

// drive runs the driver once. It reports whether that stopped at a pause from
// which the user, asked on the terminal, chose to go on.
func (a *app) drive(ctx context.Context, req engine.RunRequest) (again bool) {
	var endProgress func()
	a.withEngine(ctx, func(host *engine.Host) { endProgress = a.showProgress(host) },
		func(ctx context.Context, e *engine.Engine) (reply.Result, error) {
			result, err := e.Run(ctx, req)
			endProgress()
			if !fault.Is(err, state.Paused) || fault.From(err).Artifact == "" || !a.canAsk() {
				return result, err
			}
			a.run = e.Target()
			if again = a.askAtPause(ctx, e, fault.From(err)); again {
				return nil, nil
			}
			fault.From(err).Evidence = ""
			return nil, err
		})
	return again
}
