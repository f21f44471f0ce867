package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/ops"
	"apnea/internal/query"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/view"
)

// sessionCommand is command for a body that needs a session and is no operation.
func sessionCommand[Req any](a *app, doc ops.Doc, body func(context.Context, *ops.Session, Req) (reply.Result, error)) *cobra.Command {
	return command(doc, func(ctx context.Context, req Req) {
		a.withSession(ctx, nil, func(ctx context.Context, s *ops.Session) (reply.Result, error) { return body(ctx, s, req) })
	})
}

type logRequest struct {
	Follow bool `flag:"follow,f" help:"keep printing events until the run is done or abandoned"`
}

func (a *app) logCommand() *cobra.Command {
	return sessionCommand(a, ops.Doc{
		Use: "log", Short: "Print the run's history", Long: "With --json, each event is one line of JSON.",
		Example: "apnea log\napnea log --follow --json",
	}, func(ctx context.Context, s *ops.Session, req logRequest) (reply.Result, error) {
		return nil, a.printLog(ctx, s, req.Follow)
	})
}

// printLog ends quietly when its reader has gone.
func (a *app) printLog(ctx context.Context, s *ops.Session, follow bool) error {
	p, err := s.Project()
	if err != nil {
		return err
	}
	paint := a.paintFor(a.Stdout)
	for events, err := range query.Events(ctx, p, follow) {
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
	return sessionCommand(a, ops.Doc{
		Use: "watch", Short: "Follow the run live, from any terminal",
		Long:    "It only reads, and q leaves it. Piped, or with --json, it is `apnea log --follow`.",
		Example: "apnea watch\napnea watch --run split-the-parser",
	}, func(ctx context.Context, s *ops.Session, _ struct{}) (reply.Result, error) {
		canDraw := !a.json && a.canDraw(a.Stdout) && isTerminal(a.Stdin)
		if watchesQueue(ctx, s) {
			return nil, a.watchQueue(ctx, s, canDraw)
		}
		if !canDraw {
			return nil, a.printLog(ctx, s, true)
		}
		// Where no run has begun yet, the view waits for one.
		if _, err := readHistory(s); err != nil && !fault.Is(err, state.NoRun) {
			return nil, err
		}
		return nil, view.Watch(ctx, a.Stdin, a.Stdout, a.paintFor(a.Stdout), func() (view.Story, error) {
			return readLive(ctx, s)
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
	return sessionCommand(a, ops.Doc{
		Use: "report", Short: "Write the run as one HTML page",
		Long:    "The page has the goal, a timeline, and each round's artifacts and verify log. It loads nothing and runs no script.",
		Example: "apnea report --html /tmp/run.html",
	}, func(_ context.Context, s *ops.Session, req reportRequest) (reply.Result, error) {
		if req.HTML == "" || req.HTML == "-" && a.json {
			return nil, fault.New(fault.Usage, "name the page's file with --html FILE")
		}
		h, err := readHistory(s)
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
	return sessionCommand(a, op.Doc, func(ctx context.Context, s *ops.Session, req ops.DiffRequest) (reply.Result, error) {
		result, err := op.Run(s, ctx, req)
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

func readHistory(s *ops.Session) (query.History, error) {
	p, err := s.Project()
	if err != nil {
		return query.History{}, err
	}
	return query.ReadHistory(p)
}

func readLive(ctx context.Context, s *ops.Session) (view.Story, error) {
	p, err := s.Project()
	if err != nil {
		return view.Story{}, err
	}
	h, err := query.ReadLive(ctx, p)
	return view.Story(h), err
}
