package cli

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"apnea/internal/ops"
	"apnea/internal/queue"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/view"
)

// withProgress is bind for an operation that drives a run.
func withProgress[Req any, Res reply.Result](a *app, op ops.Op[Req, Res], drives func(Req) bool) *cobra.Command {
	return command(op.Doc, func(ctx context.Context, req Req) {
		endProgress := func() {}
		show := func(host *ops.Host) {
			if drives(req) {
				endProgress = a.showProgress(host)
			}
		}
		a.withSession(ctx, show, func(ctx context.Context, s *ops.Session) (reply.Result, error) {
			defer endProgress()
			return op.Run(s, ctx, req)
		})
	})
}

func (a *app) reviseCommand() *cobra.Command {
	return withProgress(a, ops.Revise(), func(ops.ReviseRequest) bool { return true })
}

func (a *app) prCommand() *cobra.Command {
	return withProgress(a, ops.PR(), func(req ops.PRRequest) bool { return req.Follow })
}

func (a *app) queueCommand() *cobra.Command {
	op := ops.QueueRun()
	run := command(op.Doc, func(ctx context.Context, req ops.QueueRunRequest) {
		a.withSession(ctx, a.showLines, func(ctx context.Context, s *ops.Session) (reply.Result, error) { return op.Run(s, ctx, req) })
	})
	return parent(ops.Queue(), bind(a, ops.QueueAdd()), bind(a, ops.QueueList()), bind(a, ops.QueueDrop()), run)
}

// showLines has several runs report at once, with no live frame.
func (a *app) showLines(host *ops.Host) {
	if a.json {
		return
	}
	var speaking sync.Mutex
	host.OnNotice = func(line string) {
		speaking.Lock()
		defer speaking.Unlock()
		fmt.Fprintln(a.Stderr, a.paint(a.Stderr, faint, time.Now().Format(time.TimeOnly)), text.Plain(line))
	}
}

// watchesQueue reports whether the queue is all that there is to watch here.
func watchesQueue(ctx context.Context, s *ops.Session) bool {
	p, err := s.Project()
	if err != nil || p.Run != "" {
		return false
	}
	r, _ := p.LoadRun() // With no run here, the queue it is.
	if r != nil && (r.Step != state.Done || !queue.Of(p).IsRunning()) {
		return false
	}
	table, err := ops.QueueList().Run(s, ctx, ops.NoArguments{})
	return err == nil && len(table.Goals) > 0
}

// watchQueue shows the table live. Piped, it prints it at each change, until the
// queue is no longer being run.
func (a *app) watchQueue(ctx context.Context, s *ops.Session, canDraw bool) error {
	read := func() (ops.QueueResult, error) { return ops.QueueList().Run(s, ctx, ops.NoArguments{}) }
	if canDraw {
		return view.WatchLines(ctx, a.Stdin, a.Stdout, a.paintFor(a.Stdout), func() ([]string, error) {
			table, err := read()
			return append([]string{table.Message, ""}, table.Lines...), err
		})
	}
	p, err := s.Project()
	if err != nil {
		return err
	}
	for shown := []string(nil); ; {
		isRunning := queue.Of(p).IsRunning()
		table, err := read()
		if err != nil {
			return err
		}
		if !slices.Equal(shown, table.Lines) {
			shown = table.Lines
			a.succeed(table)
		}
		if !isRunning {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Second):
		}
	}
}
