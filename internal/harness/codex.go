package harness

import (
	"slices"
)

func codex() preset {
	return preset{
		name: "codex", command: codexCommand, read: readCodex, denial: "patch rejected",
		keys: []string{"CODEX_API_KEY", "OPENAI_API_KEY"},
		busy: []string{"esc to interrupt"},
		asks: []string{"enter continue", "press enter to con", "would you like to run"},
	}
}

func codexCommand(o order) Command {
	c := Command{Argv: []string{"codex", "exec", "--json", "--skip-git-repo-check", "-c", `approval_policy="never"`}}
	if o.Interactive {
		// The daemon would carry on with a turn after its pane is closed.
		c = Command{Argv: []string{"codex", "--no-daemon", "-a", "never"}, PromptArgs: []string{"--"}}
	}
	sandbox := []string{"-s", "workspace-write"}
	switch {
	case o.full:
		sandbox[1] = "danger-full-access"
	case o.codes():
		c.Advice = "If the checks fail only for your sandbox (no network, a read-only cache), work around it or say so: apnea runs them again outside it."
	default:
		// The sandbox lets it write to its working directory, and read the rest.
		sandbox = append(sandbox, "-C", o.notes())
		c.Advice = "You start in .apnea/, and may write only there. Relative paths in the task are from the repository's root, " + o.Root + "."
	}
	// A login shell would reset PATH, and lose apnea and the user's tools.
	c.Argv = slices.Concat(c.Argv, sandbox, []string{"-c", "allow_login_shell=false"}, option("-m", o.model))
	if o.provider != "" {
		c.Argv = append(c.Argv, "-c", "model_provider="+quote(o.provider))
	}
	if !o.Interactive {
		c.Argv = append(c.Argv, "-")
	}
	return c
}

type codexEvent struct {
	Type, Message string
	Error         struct{ Message string }
	Item          struct {
		Type, Text, Command string
		Changes             []toolInput
	}
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

func readCodex(r *Reader, line []byte) {
	switch e := decode[codexEvent](line); e.Type {
	case "item.started":
		if e.Item.Command != "" {
			r.call("shell", toolInput{Command: e.Item.Command})
		}
	case "item.completed":
		if e.Item.Type == "agent_message" {
			r.say(e.Item.Text)
		}
		for _, change := range e.Item.Changes {
			r.call("edit", change)
		}
	case "error":
		r.note(e.Message)
	case "turn.completed":
		r.report.Usage.Tokens += e.Usage.Input + e.Usage.Output
		r.succeed()
	case "turn.failed":
		r.fail(e.Error.Message, 0)
	}
}
