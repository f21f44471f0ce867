package harness

import (
	"fmt"
	"path/filepath"
	"slices"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

func codex() preset {
	return preset{
		name: "codex", command: codexCommand, home: codexHome, read: readCodex, denialMark: "patch rejected",
		keys:        []string{"CODEX_API_KEY", "OPENAI_API_KEY"},
		inputBox:    codexBox,
		busyMarks:   []string{"esc to interrupt"},
		dialogMarks: []string{"enter continue", "press enter to con", "would you like to run"},
	}
}

func codexCommand(r request) Command {
	c := Command{Argv: []string{"codex", "exec", "--json", "--skip-git-repo-check", "-c", `approval_policy="never"`}}
	if r.Interactive {
		// The daemon would carry on with a turn after its pane is closed.
		c = Command{Argv: []string{"codex", "--no-daemon", "-a", "never"}, PromptArgs: []string{"--"}}
	}
	var limits []string
	switch {
	case r.full, r.confined:
		// Codex's own sandbox does not start inside every other.
		limits = []string{"-s", "danger-full-access"}
		c.Advice = r.advice()
	case r.isCoder():
		files := fmt.Sprintf(`{%s="read",%s="read",%s="read",%s="write"}`,
			quote(r.notes()), quote(filepath.Join(r.Root, ".jj")), quote(r.Store), quote(r.Outbox))
		limits = []string{"-c", `default_permissions="apnea"`, "-c", `permissions.apnea={extends=":workspace",filesystem=` + files + "}"}
		c.Advice = "Your sandbox has no network and a read-only home folder, but apnea's verify command runs outside it."
	default:
		// Its sandbox lets it write to its working directory, and read the rest.
		limits = []string{"-s", "workspace-write", "-C", r.Outbox}
		c.Advice = "You start in your outbox, and may write only there. Relative paths in the task are from the repository's root, " + r.Root + "."
	}
	// A login shell would reset PATH, and lose apnea and the user's tools.
	c.Argv = slices.Concat(c.Argv, limits, []string{"-c", "allow_login_shell=false"}, option("-m", r.model), codexSavings(r))
	if r.effort != "" {
		c.Argv = append(c.Argv, "-c", "model_reasoning_effort="+quote(r.effort))
	}
	if r.provider != "" {
		c.Argv = append(c.Argv, "-c", "model_provider="+quote(r.provider))
	}
	if !r.Interactive {
		c.Argv = slices.Concat(c.Argv, option("resume", r.Continues), []string{"-"})
	}
	return c
}

// codexSavings turns off the calls and tools that no role needs. Full access keeps the tools.
func codexSavings(r request) (flags []string) {
	settings := []string{"analytics.enabled=false"}
	if !r.full {
		settings = append(settings, "features.multi_agent=false", "features.goals=false", "features.image_generation=false", "features.tool_suggest=false",
			"skills.bundled.enabled=false", "tools.experimental_request_user_input.enabled=false", "features.send_async_message=false")
	}
	for _, setting := range settings {
		flags = append(flags, "-c", setting)
	}
	return flags
}

func codexHome(env proc.Env) clientHome {
	folder := sandbox.Locate(env, "CODEX_HOME", ".codex")
	home := clientHome{
		folders:  []string{folder},
		settings: filepath.Join(folder, "config.toml"),
		guarded:  "config.toml hooks.json .env AGENTS.md rules/ prompts? skills? plugins? packages? hooks?",
		// A daemon that the user has started takes commands there.
		hidden:    []string{filepath.Join(folder, "app-server-control")},
		throwAway: "shell_snapshots",
		hosts:     []string{"*.openai.com", "chatgpt.com", hostOf(env.Get("OPENAI_BASE_URL"))},
	}
	// Each provider in the settings names the variable that holds its key.
	home.variables = sandbox.SettingsIn(home.settings, "env_key")
	for _, address := range sandbox.SettingsIn(home.settings, "base_url") {
		home.hosts = append(home.hosts, hostOf(address))
	}
	return home
}

type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Error         struct{ Message string }
	Item          struct {
		Type, Text, Command string
		Changes             []toolInput
	}
	Usage struct {
		Input  int64 `json:"input_tokens"`
		Cached int64 `json:"cached_input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

func readCodex(r *Reader, line []byte) {
	switch e := decode[codexEvent](line); e.Type {
	case "thread.started":
		r.name(e.Thread)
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
		r.report.Usage = state.Usage{Tokens: e.Usage.Input + e.Usage.Output, Cached: e.Usage.Cached}
		r.report.Totals = r.report.Usage
		r.succeed()
	case "turn.failed":
		r.fail(e.Error.Message, 0)
	}
}
