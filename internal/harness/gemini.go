package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// geminiPolicy allows writing only to paths that match, and do not climb back
// out. Its priorities are low, so that the user's own rules win.
const geminiPolicy = `[[rule]]
toolName = ["write_file", "replace"]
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

func gemini() preset {
	return preset{
		name: "gemini", command: geminiCommand, read: readGemini,
		keys: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		busy: []string{"(esc to cancel"},
		asks: []string{"action required", "allow once", "do you trust", "how would you like to authenticate"},
	}
}

func geminiCommand(o order) Command {
	c := Command{Argv: slices.Concat([]string{"gemini", "--skip-trust"}, option("-m", o.model))}
	c.Advice = "Your read_file tool refuses files under .apnea/, which git ignores: read those with cat. " + o.advice()
	if o.full {
		c.Argv = append(c.Argv, "--approval-mode", "yolo")
	} else {
		allowed := []string{"cat"}
		if o.codes() {
			allowed = append(allowed, o.verifyLines()...)
		}
		for _, line := range allowed {
			c.Argv = append(c.Argv, "--allowed-tools", "run_shell_command("+line+")")
		}
		c.Argv = append(c.Argv, "--approval-mode", "auto_edit")
	}
	if !o.full && !o.codes() {
		// Any --policy replaces the user's own folder, unless that is named too.
		c.Argv = append(c.Argv, "--policy", "~/.gemini/policies")
		inside := `\x00"file_path":"(` + regexp.QuoteMeta(strings.Trim(quote(o.notes()), `"`)) + `|\.apnea)/`
		c.Rules = Rules{Flag: "--policy", Suffix: ".toml", Text: fmt.Sprintf(geminiPolicy, quote(inside))}
	}
	if o.Interactive {
		c.PromptArgs = []string{"-i"}
	} else {
		c.Argv = append(c.Argv, "-o", "stream-json")
	}
	return c
}

type geminiEvent struct {
	Type, Role, Content, Status string
	Tool                        string `json:"tool_name"`
	Parameters                  toolInput
	Error                       struct{ Type, Message string }
	Stats                       struct {
		Total int64 `json:"total_tokens"`
	}
}

func readGemini(r *Reader, line []byte) {
	e := decode[geminiEvent](line)
	if e.Type == "message" {
		if e.Role == "assistant" && len(r.draft) < maxLine {
			r.draft = append(r.draft, e.Content...)
		}
		return
	}
	r.say(string(r.draft))
	r.draft = r.draft[:0]
	switch e.Type {
	case "tool_use":
		r.call(e.Tool, e.Parameters)
	case "tool_result":
		if e.Error.Type == "policy_violation" || e.Error.Type == "tool_not_registered" {
			r.deny(r.lastCall)
		}
	case "result":
		r.report.Usage.Tokens = e.Stats.Total
		if e.Status == "error" {
			r.fail(e.Error.Message, 0)
		} else {
			r.succeed()
		}
	}
}
