package harness

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
)

func claude() preset {
	return preset{
		name: "claude", command: claudeCommand, home: claudeHome, read: readClaude, reportsCost: true,
		keys:        []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
		inputBox:    claudeBox,
		busyMarks:   []string{"esc to interrupt"},
		dialogMarks: []string{"esc to cancel", "enter to confirm", "do you want to proceed?"},
	}
}

func claudeCommand(r request) Command {
	mode := "dontAsk"
	if r.full || r.isCoder() {
		// Bypassing permissions is refused to root, and opens a dialog in a pane.
		mode = "acceptEdits"
	}
	c := Command{Advice: r.advice(), Argv: slices.Concat(
		[]string{"claude", "--allowedTools", "Glob", "Grep"}, claudePermissions(r),
		[]string{"--permission-mode", mode}, option("--model", r.model),
	)}
	if r.Interactive {
		c.PromptArgs = []string{"--"}
	} else {
		c.Argv = append(c.Argv, "-p", "--output-format", "stream-json", "--verbose")
	}
	return c
}

// claudePermissions are the tools to allow, and the options that follow them. In
// a rule, one slash starts a path from the repository's root.
func claudePermissions(r request) []string {
	outbox := "Edit(/" + r.relativeOutbox() + "/**)"
	switch {
	case r.full:
		return []string{"Bash", "Edit", "Read", "WebFetch", "WebSearch"}
	case r.confined:
		// With no renderer chosen it would offer one after every turn, since it cannot
		// save the answer.
		return []string{"Bash", "Read", outbox, "--settings", `{"sandbox":{"enabled":false},"tui":"default"}`}
	}
	allowed := []string{"Read(/" + claudeLiteral(r.Store) + "/**)", outbox}
	if !r.isCoder() {
		return allowed
	}
	for _, line := range r.verifyLines() {
		allowed = append(allowed, "Bash("+line+":*)")
	}
	// A denial beats every permission, so these must spell out all but the outbox.
	return append(allowed, "--disallowedTools", "Edit(/.apnea/[a-np-z0-9._]*)",
		"Edit(/.apnea/outbox/planner/**)", "Edit(/.apnea/outbox/reviewer/**)", "Edit(/"+claudeLiteral(r.Store)+"/**)")
}

// claudeLiteral makes a path safe to put in a rule. Rules have no way to quote, so
// a character with a meaning there becomes a wildcard for one character.
func claudeLiteral(path string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(`()[]\`, r) {
			return '?'
		}
		return r
	}, path)
}

func claudeHome(env proc.Env) clientHome {
	folder := sandbox.Locate(env, "CLAUDE_CONFIG_DIR", ".claude")
	return clientHome{
		folders:  []string{folder},
		readOnly: []string{filepath.Join(sandbox.Locate(env, "CLAUDE_CONFIG_DIR", ""), ".claude.json")},
		settings: filepath.Join(folder, "settings.json"),
		// The user's own sessions source the shell's snapshots.
		guarded:   "settings.json settings.local.json CLAUDE.md hooks/ commands/ agents/ skills/ plugins/ rules/ local? statusline.sh? statusline-command.sh?",
		throwAway: "shell-snapshots session-env",
		variables: []string{"CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"},
		hosts:     []string{"*.anthropic.com", "*.claude.com", "claude.ai", hostOf(env.Get("ANTHROPIC_BASE_URL"))},
	}
}

type claudeUsage struct {
	Input   int64 `json:"input_tokens"`
	Output  int64 `json:"output_tokens"`
	Read    int64 `json:"cache_read_input_tokens"`
	Created int64 `json:"cache_creation_input_tokens"`
}

func (u claudeUsage) total() int64 { return u.Input + u.Output + u.Read + u.Created }

type claudeEvent struct {
	Type, Subtype, Result string
	Errors                []string
	Message               struct {
		ID      string
		Usage   claudeUsage
		Content []struct {
			Type, Text, Name string
			Input            toolInput
		}
	}
	Usage       claudeUsage
	Cost        float64 `json:"total_cost_usd"`
	IsError     bool    `json:"is_error"`
	Status      int     `json:"api_error_status"`
	RetryStatus int     `json:"error_status"`
	Denials     []struct {
		Tool  string    `json:"tool_name"`
		Input toolInput `json:"tool_input"`
	} `json:"permission_denials"`
	Limit struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`
}

func readClaude(r *Reader, line []byte) {
	switch e := decode[claudeEvent](line); e.Type {
	case "assistant":
		// Replies are counted too, for a client that is ended before its result.
		if e.Message.ID != r.message {
			r.message = e.Message.ID
			r.report.Usage.Tokens += e.Message.Usage.total()
		}
		for _, block := range e.Message.Content {
			r.say(block.Text)
			if block.Type == "tool_use" {
				r.call(block.Name, block.Input)
			}
		}
	case "system":
		if e.Subtype == "api_retry" {
			r.note(fmt.Sprintf("retrying after API status %d", e.RetryStatus))
		}
	case "rate_limit_event":
		if e.Limit.Status == "rejected" && e.Limit.ResetsAt > 0 {
			r.retryAt = time.Unix(e.Limit.ResetsAt, 0)
		}
	case "result":
		r.report.Usage.Tokens, r.report.Usage.Cost = e.Usage.total(), e.Cost
		for _, denial := range e.Denials {
			r.deny(denial.Input.describe(denial.Tool))
		}
		if e.IsError {
			r.fail(cmp.Or(e.Result, strings.Join(e.Errors, "\n"), e.Subtype), e.Status)
		} else {
			r.words = cmp.Or(e.Result, r.words)
			r.succeed()
		}
	}
}
