package harness

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
)

// geminiPolicy denies writing to the paths that match its first pattern, except
// those that match the second and do not climb back out. Its priorities are low,
// so that the user's own rules win.
const geminiPolicy = `[[rule]]
toolName = ["write_file", "replace"]
argsPattern = %s
decision = "deny"
priority = 1

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = %s
decision = "allow"
priority = 2

[[rule]]
toolName = ["write_file", "replace"]
argsPattern = '\x00"file_path":"[^"]*/\.\./'
decision = "deny"
priority = 3
`

// geminiShell allows every command, unless a commandPrefix follows it.
const geminiShell = `[[rule]]
toolName = "run_shell_command"
decision = "allow"
priority = 1
`

func gemini() preset {
	return preset{
		name: "gemini", command: geminiCommand, home: geminiHome, read: readGemini, lacksEffort: true,
		keys:        []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		inputBox:    geminiBox,
		busyMarks:   []string{"(esc to cancel"},
		dialogMarks: []string{"action required", "allow once", "do you trust", "how would you like to authenticate"},
	}
}

func geminiCommand(r request) Command {
	c := Command{Argv: slices.Concat([]string{"gemini", "--skip-trust"}, option("-m", r.model))}
	c.Advice = "Your read_file tool refuses apnea's files: read those with cat. " + r.advice()
	switch {
	case r.full:
		c.Argv = append(c.Argv, "--approval-mode", "yolo")
	case r.confined:
		c.Set = []string{"GEMINI_SANDBOX=false"}
		fallthrough
	default:
		// Any --policy replaces the user's own folder, unless that is named too.
		c.Argv = append(c.Argv, "--approval-mode", "auto_edit", "--policy", "~/.gemini/policies")
		c.Rules = Rules{Flag: "--policy", Suffix: ".toml", Text: geminiRules(r)}
	}
	if r.Interactive {
		c.PromptArgs = []string{"-i"}
	} else {
		c.Argv = slices.Concat(c.Argv, []string{"-o", "stream-json"}, option("--resume", r.Continues))
	}
	return c
}

// geminiRules match a tool's arguments as JSON.
func geminiRules(r request) string {
	if r.confined {
		return geminiShell
	}
	commands := []string{quote("cat")}
	if r.isCoder() {
		for _, line := range r.verifyLines() {
			commands = append(commands, quote(line))
		}
	}
	literal := func(path string) string { return regexp.QuoteMeta(strings.Trim(quote(path), `"`)) }
	denied := `\x00"file_path":"`
	allowed := denied + "(" + literal(r.Outbox) + "|" + literal(r.relativeOutbox()) + ")/"
	if r.isCoder() {
		denied += "(" + literal(r.Root) + `/)?[./]*\.(apnea|git|jj)/`
	}
	return fmt.Sprintf(geminiPolicy, quote(denied), quote(allowed)) + "\n" + geminiShell + "commandPrefix = [" + strings.Join(commands, ", ") + "]\n"
}

func geminiHome(env proc.Env) clientHome {
	folder := filepath.Join(sandbox.Locate(env, "GEMINI_CLI_HOME", ""), ".gemini")
	return clientHome{
		folders:       []string{folder},
		settings:      filepath.Join(folder, "settings.json"),
		guarded:       "settings.json GEMINI.md extensions/ commands/ policies/ .env? trustedFolders.json? hooks? skills? agents?",
		conversations: "tmp",
		hosts:         []string{"*.googleapis.com", hostOf(env.Get("GOOGLE_GEMINI_BASE_URL"))},
	}
}

type geminiEvent struct {
	Type, Role, Content, Status string
	Session                     string `json:"session_id"`
	Tool                        string `json:"tool_name"`
	Parameters                  toolInput
	Error                       struct{ Type, Message string }
	Stats                       struct {
		Total  int64 `json:"total_tokens"`
		Cached int64
	}
}

func readGemini(r *Reader, line []byte) {
	e := decode[geminiEvent](line)
	r.name(e.Session)
	if e.Type == "message" {
		if e.Role == "assistant" {
			r.addToDraft(e.Content)
		}
		return
	}
	r.sayDraft()
	switch e.Type {
	case "tool_use":
		r.call(e.Tool, e.Parameters)
	case "tool_result":
		if e.Error.Type == "policy_violation" || e.Error.Type == "tool_not_registered" {
			r.deny(r.lastCall)
		}
	case "result":
		r.report.Usage.Tokens = e.Stats.Total
		r.report.Usage.Cached = e.Stats.Cached
		if e.Status == "error" {
			r.fail(e.Error.Message, 0)
		} else {
			r.succeed()
		}
	}
}
