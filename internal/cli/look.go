package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/view"
)

// engineCommand is command for a body that needs an engine and is no operation.
func engineCommand[Req any](a *app, doc ops.Doc, body func(context.Context, *engine.Engine, Req) (reply.Result, error)) *cobra.Command {
	return command(doc, func(ctx context.Context, req Req) {
		a.withEngine(ctx, nil, func(ctx context.Context, e *engine.Engine) (reply.Result, error) { return body(ctx, e, req) })
	})
}

type logRequest struct {
	Follow bool `flag:"follow,f" help:"keep printing events until the run is done or abandoned"`
}

func (a *app) logCommand() *cobra.Command {
	return engineCommand(a, ops.Doc{
		Use: "log", Short: "Print the run's history", Long: "With --json, each event is one line of JSON.",
		Example: "apnea log\napnea log --follow --json",
	}, func(ctx context.Context, e *engine.Engine, req logRequest) (reply.Result, error) {
		return nil, a.log(ctx, e, req.Follow)
	})
}

// log ends quietly when its reader has gone.
func (a *app) log(ctx context.Context, e *engine.Engine, follow bool) error {
	paint := a.paintFor(a.Stdout)
	for events, err := range e.Events(ctx, follow) {
		if err != nil {
			return err
		}
		var out bytes.Buffer
		for _, event := range events {
			if a.json {
				_ = json.NewEncoder(&out).Encode(event) // It was read from JSON.
			} else if !narrate.Routine(event) {
				fmt.Fprintln(&out, paint.Event(event, time.DateTime))
			}
		}
		if _, gone := out.WriteTo(a.Stdout); gone != nil {
			break
		}
	}
	return nil
}

func (a *app) watchCommand() *cobra.Command {
	return engineCommand(a, ops.Doc{
		Use: "watch", Short: "Follow the run live, from any terminal",
		Long:    "It only reads, and q leaves it. Piped, or with --json, it is `apnea log --follow`.",
		Example: "apnea watch\napnea watch --run split-the-parser",
	}, func(ctx context.Context, e *engine.Engine, _ struct{}) (reply.Result, error) {
		if a.json || !a.canDraw(a.Stdout) || !isTerminal(a.Stdin) {
			return nil, a.log(ctx, e, true)
		}
		// Where no run has begun yet, the view waits for one.
		if _, err := e.History(); err != nil && !fault.Is(err, state.NoRun) {
			return nil, err
		}
		return nil, view.Watch(ctx, a.Stdin, a.Stdout, a.paintFor(a.Stdout), func() (view.Story, error) {
			h, err := e.Live(ctx)
			return view.Story(h), err
		})
	})
}

type reportRequest struct {
	HTML string `flag:"html" help:"the file to write, or - for standard output"`
}

type reportResult struct {
	reply.Summary `json:"-"`
	HTML          string `json:"html"`
}

func (a *app) reportCommand() *cobra.Command {
	return engineCommand(a, ops.Doc{
		Use: "report", Short: "Write the run as one HTML page",
		Long:    "The page has the goal, a timeline, and each round's artifacts and verify log. It loads nothing and runs no script.",
		Example: "apnea report --html /tmp/run.html",
	}, func(_ context.Context, e *engine.Engine, req reportRequest) (reply.Result, error) {
		if req.HTML == "" || req.HTML == "-" && a.json {
			return nil, fault.New(fault.Usage, "name the page's file with --html FILE")
		}
		h, err := e.History()
		if err != nil {
			return nil, err
		}
		var page bytes.Buffer
		if err := view.Report(&page, view.Story(h)); err != nil {
			return nil, err
		}
		if req.HTML == "-" {
			return reportResult{Summary: reply.Summary{Body: page.String()}}, nil
		}
		file := a.path(req.HTML)
		if err := os.WriteFile(file, page.Bytes(), 0o666); err != nil {
			return nil, fmt.Errorf("write the report: %w", err)
		}
		return reportResult{Summary: reply.Summary{Message: "wrote " + file}, HTML: file}, nil
	})
}

func (a *app) diffCommand() *cobra.Command {
	op := ops.Diff()
	return engineCommand(a, op.Doc, func(ctx context.Context, e *engine.Engine, req engine.DiffRequest) (reply.Result, error) {
		result, err := op.Run(e, ctx, req)
		if err != nil || a.json || isTerminal(a.Stdout) && result.Diff == "" {
			return result, err
		}
		if isTerminal(a.Stdout) {
			result.Diff = a.paintFor(a.Stdout).Patch(result.Diff)
		}
		fmt.Fprint(a.Stdout, result.Diff)
		return nil, nil
	})
}
