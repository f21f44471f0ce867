package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
)

func opencode() preset {
	return preset{
		name: "opencode", command: opencodeCommand, home: opencodeHome, read: readOpencode, readLog: readOpencodeLog, reportsCost: true,
		inputBox:    opencodeBox,
		busyMarks:   []string{"esc interrupt"},
		dialogMarks: []string{"permission required"},
	}
}

func opencodeCommand(r request) Command {
	model := r.model
	if r.provider != "" && model != "" {
		model = r.provider + "/" + model
	}
	c := Command{Argv: []string{"opencode", "run", "--format", "json", "--print-logs", "--log-level", "INFO"}, Advice: r.advice()}
	// With no title, it would ask a model for one.
	c.Argv = slices.Concat(c.Argv, []string{"--title", "apnea " + string(r.Role)}, option("--variant", r.effort), option("-s", r.Continues))
	if r.Interactive {
		c.Argv = []string{"opencode"}
		c.PromptArgs = []string{"--prompt"}
	}
	c.Argv = slices.Concat(c.Argv, option("-m", model))
	c.Set = []string{"OPENCODE_PERMISSION=" + opencodePermissions(r)}
	if r.Conversations != "" {
		c.Folder = r.Conversations
		c.Set = append(c.Set, "OPENCODE_DB="+filepath.Join(c.Folder, "opencode.db"))
	}
	return c
}

// opencodePermissions writes rules in order, since the last one that matches decides.
func opencodePermissions(r request) string {
	// A tool that is denied outright is not described to the model either.
	const unneeded = `"task":"deny","todowrite":"deny","question":"deny"`
	const anything = `"edit":"allow","bash":"allow","external_directory":"allow"`
	switch {
	case r.full:
		return "{" + anything + "}"
	case r.confined:
		return "{" + anything + "," + unneeded + "}"
	}
	rules := func(decision string, patterns ...string) string {
		var pairs []string
		for _, pattern := range patterns {
			pairs = append(pairs, quote(pattern)+":"+quote(decision))
		}
		return strings.Join(pairs, ",")
	}
	// Paths are matched from the repository's root, but outside git from that of
	// the file system.
	below := func(folder string) []string {
		relative, _ := filepath.Rel(r.Root, folder) // Both are absolute.
		return []string{relative + "/*", strings.TrimPrefix(folder, "/") + "/*"}
	}
	edit := rules("deny", "*")
	bash := `"deny"`
	if r.isCoder() {
		lines := r.verifyLines()
		edit = rules("allow", "*") + "," + rules("deny", slices.Concat(below(r.notes()), below(r.Store))...)
		bash = "{" + rules("deny", "*") + "," + rules("allow", lines[0]+" *", lines[1]+" *") + "}"
	}
	return fmt.Sprintf(`{"edit":{%s,%s},"bash":%s,"external_directory":{%s},%s}`,
		edit, rules("allow", below(r.Outbox)...), bash, rules("allow", r.Store+"/*"), unneeded)
}

func opencodeHome(env proc.Env) clientHome {
	in := func(variable, usual string) string {
		return filepath.Join(sandbox.Locate(env, variable, usual), "opencode")
	}
	config := in("XDG_CONFIG_HOME", ".config")
	return clientHome{
		folders:  []string{in("XDG_DATA_HOME", ".local/share"), in("XDG_STATE_HOME", ".local/state")},
		settings: filepath.Join(config, "opencode.json"),
		// It installs its plugins' packages beside its settings.
		copied:    []string{config},
		throwAway: "bin",
		anyVendor: true,
	}
}

type opencodeEvent struct {
	Type, SessionID string
	Part            struct {
		Text, Tool string
		Cost       float64
		State      struct {
			Input toolInput
			Error string
		}
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct {
			Message         string
			StatusCode      int
			ResponseHeaders struct {
				RetryAfter string `json:"retry-after"`
			}
		}
	}
}

func readOpencode(r *Reader, line []byte) {
	e := decode[opencodeEvent](line)
	r.name(e.SessionID)
	switch e.Type {
	case "step_start":
		// A call is reported only once it has ended, which a kill may prevent.
		r.answered()
	case "text":
		r.say(e.Part.Text)
	case "tool_use":
		r.call(e.Part.Tool, e.Part.State.Input)
		if mentions(e.Part.State.Error, "rule which prevents", "rejected permission") {
			r.deny(e.Part.State.Input.describe(e.Part.Tool))
		}
	case "step_finish":
		t := e.Part.Tokens
		r.report.Usage.Tokens += t.Input + t.Output + t.Reasoning + t.Cache.Read + t.Cache.Write
		r.report.Usage.Cached += t.Cache.Read
		r.report.Usage.Cost += e.Part.Cost
		r.succeed()
	case "error":
		message := cmp.Or(e.Error.Data.Message, e.Error.Name)
		if after := e.Error.Data.ResponseHeaders.RetryAfter; after != "" {
			message += " (retry-after: " + after + ")"
		}
		r.fail(message, e.Error.Data.StatusCode)
	}
}
