package cli

import (
	"context"
	"fmt"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/ops"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

func (a *app) canAsk() bool { return !a.json && isTerminal(a.Stdin) && isTerminal(a.Stderr) }

// ask reads one line from the terminal. ok is false at Ctrl-C or Ctrl-D.
func (a *app) ask(ctx context.Context, question string) (answer string, ok bool) {
	fmt.Fprint(a.Stderr, a.paint(a.Stderr, bold, question), " ")
	lines := make(chan string, 1)
	go func() {
		defer close(lines)
		// A terminal hands over one line to a read.
		line := make([]byte, 4096)
		if n, err := a.Stdin.Read(line); err == nil {
			lines <- strings.TrimSpace(string(line[:n]))
		}
	}()
	select {
	case answer, ok = <-lines:
	case <-ctx.Done():
	}
	if !ok {
		fmt.Fprintln(a.Stderr)
	}
	return answer, ok
}

// askAtPause shows the plan or the diff, and reports whether to drive on.
func (a *app) askAtPause(ctx context.Context, s *ops.Session, pause *fault.Error) bool {
	kind := state.KindPackage
	if pause.Step == string(state.PhasePackaging) {
		kind = state.KindPlan
	}
	shown, err := pausedOn(ctx, s, kind)
	if err != nil {
		return false
	}
	fmt.Fprintf(a.Stderr, "\n%s\n%s\n", text.Plain(shown), a.paint(a.Stderr, yellow, pause.Message))
	for {
		answer, ok := a.ask(ctx, fmt.Sprintf("[g]o on, [e]dit the %s, [r]eject or [s]top?", narrate.Noun(kind)))
		var result ops.SteerResult
		answer = strings.ToLower(answer)
		switch {
		case !ok, answer == "s", answer == "stop":
			return false
		case answer == "g", answer == "go", answer == "go on":
			return true
		case answer == "e", answer == "edit":
			result, err = a.amendInEditor(ctx, s, kind, ops.AmendRequest{})
		case answer == "r", answer == "reject":
			reason, _ := a.ask(ctx, "What has to change?")
			result, err = ops.Reject().Run(s, ctx, ops.RejectRequest{Reason: reason})
		default:
			continue
		}
		if err == nil {
			fmt.Fprintln(a.Stderr, text.Plain(result.Message))
			return true
		}
		a.fail(fault.From(err), reply.Guide{})
	}
}

// pausedOn returns what a person looks at during a pause: the plan, or the diff that
// is about to be committed.
func pausedOn(ctx context.Context, s *ops.Session, kind state.Kind) (string, error) {
	draft, err := s.Draft(kind)
	if err != nil || kind == state.KindPlan {
		return artifact.Body(draft), err
	}
	result, err := ops.Diff().Run(s, ctx, ops.DiffRequest{})
	return result.Diff, err
}
