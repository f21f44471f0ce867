package cli

import (
	"context"

	"github.com/spf13/cobra"

	"apnea/internal/fault"
	"apnea/internal/mcpserver"
	"apnea/internal/ops"
	"apnea/internal/reply"
)

func (a *app) mcpCommand() *cobra.Command {
	return command(ops.Doc{
		Use: "mcp", Short: "Serve the step-by-step commands as MCP tools, on standard input and output",
		Long:    "An agent can then orchestrate a run. A person's decisions and abandon are not offered.",
		Example: "claude mcp add apnea -- apnea mcp\napnea mcp -C ~/src/project",
	}, func(ctx context.Context, _ struct{}) {
		host, err := a.host()
		if err == nil {
			err = mcpserver.Serve(ctx, host, versionName(), a.Stdin, a.Stdout)
		}
		if err != nil {
			a.fail(fault.From(err), reply.Guide{})
		}
	})
}
