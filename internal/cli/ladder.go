package cli

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"apnea/internal/fault"
	"apnea/internal/ladder"
	"apnea/internal/ladder/job"
	"apnea/internal/ops"
	"apnea/internal/reply"
)

func (a *app) ladderCommand() *cobra.Command {
	root := parent(ops.Doc{
		Use: "ladder", Short: "Find out which harness and model to trust with this repository",
		Long: "Each harness and model, a climber, works up a list of test cases, the rungs, until a gate stops it.\n" +
			"The cases can come from your own commits.",
		Example: `apnea ladder demo
apnea ladder case from-commit HEAD~10..HEAD
apnea ladder create mine --climber claude:sonnet --climber codex
apnea ladder run mine --enable --jobs 4 --max-cost 20
apnea ladder adopt mine`,
	}, slices.Concat(a.ladderRunCommands(), a.ladderDocumentCommands(), a.ladderSteeringCommands())...)
	tempDirOwner := a.ladderStreamCommand(ops.Doc{Use: job.TempDirCommand}, job.Worker.OwnTempDir)
	tempDirOwner.Hidden = true
	root.AddCommand(tempDirOwner, a.ladderStreamCommand(ops.Doc{
		Use: "exec", Short: "Do the job on stdin and write its result to stdout",
		Long:    "`ladder run` starts this for each job, behind ladder.executor if the global configuration has one.",
		Example: "apnea ladder exec <order.tar.gz >result.tar.gz",
	}, job.Worker.Exec))
	return root
}

// ladderOp makes the command of an operation. An example is what follows
// `apnea ladder`, and each word of use that is not in brackets is required.
func ladderOp[Req any, Res reply.Result](a *app, op func(ladder.Host, context.Context, Req) (Res, error), use, short string, examples ...string) *cobra.Command {
	doc := ops.Doc{Use: use, Short: short, Example: "apnea ladder " + strings.Join(examples, "\napnea ladder ")}
	cmd := command(doc, func(ctx context.Context, req Req) {
		// A large store's index stays live to the end, so early collections free nothing.
		debug.SetGCPercent(400)
		host, err := a.host()
		var result Res
		if err == nil {
			result, err = op(ladder.Host{Dir: host.Dir, Env: host.Env, Self: host.Self, Progress: a.printLadderProgress, DataOnly: a.json}, ctx, req)
		}
		if err != nil {
			a.fail(fault.From(err), reply.Guide{})
			return
		}
		a.succeed(result)
	})
	cmd.Args = cobra.MatchAll(cmd.Args, func(_ *cobra.Command, args []string) error {
		if names := strings.Fields(use)[1:]; len(args) < len(names) && names[len(args)][0] != '[' {
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		return nil
	})
	return cmd
}

func (a *app) printLadderProgress(line string) {
	if !a.json {
		fmt.Fprintln(a.Stderr, a.paint(a.Stderr, faint, time.Now().Format(time.TimeOnly)), line)
	}
}

// ladderStreamCommand makes a command whose standard input and output are its data.
func (a *app) ladderStreamCommand(doc ops.Doc, op func(job.Worker, context.Context, io.Reader, io.Writer) error) *cobra.Command {
	return command(doc, func(ctx context.Context, _ struct{}) {
		host, err := a.host()
		if isTerminal(a.Stdin) {
			err = fault.New(fault.Usage, "this command is started by `apnea ladder run`, and does not read a terminal")
		}
		if err == nil {
			err = op(job.Worker{Env: host.Env, Self: host.Self}, ctx, a.Stdin, a.Stdout)
		}
		if err != nil {
			a.fail(fault.From(err), reply.Guide{})
		}
	})
}
