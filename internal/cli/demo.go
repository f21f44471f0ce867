package cli

import (
	"context"

	"github.com/spf13/cobra"

	"apnea/internal/demo"
	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/text"
)

type demoRequest struct {
	Dir string `arg:"DIR"`
}

type demoResult struct {
	ops.RunResult
	Repository string `json:"repository"`
	Scripted   bool   `json:"scripted"`
}

func (a *app) demoCommand() *cobra.Command {
	doc := ops.Doc{
		Use: "demo [DIR]", Short: "Watch a whole run in a scratch repository; needs only git",
		Long:    "The agent is a built-in script, and no model is called. The engine, checks and commits are real.",
		Example: "apnea demo\napnea demo ./try-apnea",
	}
	return command(doc, func(ctx context.Context, req demoRequest) {
		host, err := a.host()
		if err == nil {
			host, err = demo.Prepare(host, req.Dir)
		}
		if err != nil {
			a.fail(fault.From(err), reply.Guide{})
			return
		}
		endProgress := a.showProgress(&host)
		if host.OnNotice != nil {
			host.OnNotice("The agent in this demo is a built-in script, not a model. The repository is " + host.Dir)
		}
		a.withSession(ctx, func(h *ops.Host) { *h = host }, func(ctx context.Context, s *ops.Session) (reply.Result, error) {
			result, err := ops.Run().Run(s, ctx, demo.Request())
			endProgress()
			result.Message += ", by a scripted agent"
			result.Guide.Command = text.Command("cd", host.Dir)
			return demoResult{RunResult: result, Repository: host.Dir, Scripted: true}, err
		})
	})
}
