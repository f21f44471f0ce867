package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"apnea/internal/fault"
	"apnea/internal/ops"
	"apnea/internal/project"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/view"
)

type statusRequest struct {
	Short  bool    `flag:"short" help:"one line for a shell prompt; nothing where there is no run"`
	Format *string `flag:"format" help:"like --short, from a Go template such as '{{.Step}} {{.Phase}}/{{.Phases}}'"`
}

func (a *app) statusCommand() *cobra.Command {
	doc := ops.Status().Doc
	doc.Example += "\napnea status --short\napnea status --format '{{.Slug}} {{.Step}}'"
	return command(doc, func(ctx context.Context, req statusRequest) {
		switch {
		case !req.Short && req.Format == nil:
			call(ctx, a, ops.Status(), ops.NoArguments{})
		case a.json:
			a.fail(fault.New(fault.Usage, "--short and --format print text; leave them out with --json"), reply.Guide{})
		default:
			a.promptLine(req.Format)
		}
	})
}

// answerPrompt answers the exact command that a prompt runs, without the cost of
// building the command tree. It reports whether args were that command.
func answerPrompt(args []string, p Process) bool {
	if len(args) != 2 || args[0] != "status" || args[1] != "--short" {
		return false
	}
	(&app{Process: p}).promptLine(nil)
	return true
}

// promptLine fails only for a bad template: a prompt is no place for an error.
func (a *app) promptLine(format *string) {
	host, err := a.host()
	if err != nil {
		return
	}
	s := ops.NewSession(host)
	defer s.Close()
	var line string
	switch r, err := s.FirstSeen(); {
	case r != nil && format != nil:
		line, err = view.NewPrompt(r).Format(*format)
		if err != nil {
			a.fail(fault.From(err), reply.Guide{})
		}
	case r != nil:
		line = view.NewPrompt(r).String()
	case format == nil && !fault.Is(err, state.NoRun) && !fault.Is(err, vcs.NoRepository) && !fault.Is(err, project.UnknownRun):
		line = "unreadable"
	}
	if line != "" {
		fmt.Fprintln(a.Stdout, strings.TrimSuffix(line, "\n"))
	}
}
