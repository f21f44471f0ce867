package cli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/ops"
	"apnea/internal/proc"
	"apnea/internal/reply"
	"apnea/internal/state"
)

type amendRequest struct {
	ops.AmendRequest
	Edit bool `flag:"edit" help:"change the text in your editor, and call no planner"`
}

func (a *app) amendCommand() *cobra.Command {
	document := func(kind state.Kind) *cobra.Command {
		op := ops.Amend(kind)
		return sessionCommand(a, op.Doc, func(ctx context.Context, s *ops.Session, req amendRequest) (reply.Result, error) {
			if req.Edit {
				return a.amendInEditor(ctx, s, kind, req.AmendRequest)
			}
			return op.Run(s, ctx, req.AmendRequest)
		})
	}
	return parent(ops.Doc{
		Use: "amend", Short: "Change the goal, the plan, the phase's package or the checks, and keep the run",
		Example: "apnea amend plan --note \"Drop phase 4.\"\napnea amend package --edit\napnea amend goal \"limit requests per key\"",
	}, bind(a, ops.AmendGoal()), document(state.KindPlan), document(state.KindPackage), bind(a, ops.AmendChecks()))
}

// amendInEditor amends with a copy of the document that the user has edited. If that is
// refused, the copy stays, so that no typing is lost.
func (a *app) amendInEditor(ctx context.Context, s *ops.Session, kind state.Kind, req ops.AmendRequest) (ops.SteerResult, error) {
	var none ops.SteerResult
	if req.Note != "" || req.File != "" {
		return none, fault.New(fault.Usage, "give only one of --note, --file and --edit")
	}
	if !req.IAmHuman && !a.canAsk() {
		return none, fault.New(ops.HumanRequired, "--edit is a person's decision; run it on a terminal, or add --i-am-human")
	}
	draft, err := s.Draft(kind)
	if err != nil {
		return none, err
	}
	req.File, err = a.editCopy(ctx, narrate.Noun(kind), draft)
	if err != nil {
		return none, err
	}
	if edited, err := disk.ReadFile(req.File); err == nil && string(edited) == draft {
		return none, errors.Join(fault.New(fault.BadFile, "the %s was not edited, so nothing was changed", narrate.Noun(kind)), os.Remove(req.File))
	}
	result, err := ops.Amend(kind).Run(s, ctx, req)
	if err != nil {
		refusal := fault.From(err)
		refusal.Message += "; your text is kept in " + req.File
		return none, refusal
	}
	return result, os.Remove(req.File)
}

func (a *app) editCopy(ctx context.Context, name, content string) (string, error) {
	f, err := os.CreateTemp("", "apnea-"+name+"-*.md")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(content)
	if err := cmp.Or(err, f.Close()); err != nil {
		return "", err
	}
	// The editor is a command line, as it is for git, and Ctrl-C is its own.
	editor := cmp.Or(a.Env.Get("VISUAL"), a.Env.Get("EDITOR"), "vi")
	err = proc.Run(context.WithoutCancel(ctx), proc.Cmd{
		Argv: []string{"/bin/sh", "-c", editor + ` "$1"`, "sh", f.Name()}, Env: a.Env,
		Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr, Group: proc.Shared,
	})
	if err != nil {
		return "", fault.New(fault.Failed, "the editor %q failed (%v), so nothing was changed; the text is in %s", editor, err, f.Name())
	}
	return f.Name(), nil
}
