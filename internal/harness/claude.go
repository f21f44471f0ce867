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
	"apnea/internal/state"
	"apnea/internal/text"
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
		[]string{"--permission-mode", mode}, option("--model", r.model), option("--effort", r.effort), option("--tools", claudeTools(r)),
		option("--settings", claudeSettings(r)),
	)}
	// No role commits, and git's status would come before the prompt and spoil its caching.
	c.Set = []string{"CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS=1"}
	if r.Interactive {
		c.PromptArgs = []string{"--"}
	} else {
		c.Argv = append(c.Argv, "-p", "--output-format", "stream-json", "--verbose")
		c.Argv = slices.Concat(c.Argv, option("--resume", r.Continues), option("--max-budget-usd", r.costCap()))
	}
	return c
}

// claudeTools leaves out the many tools that no role needs, whose descriptions would be
// most of each request. Full access keeps them.
func claudeTools(r request) string {
	if r.full {
		return ""
	}
	return "Bash,Edit,Write,Read,Glob,Grep"
}

// claudeSettings turns off a sandbox that would not start inside apnea's. It also ends
// the turn when the artifact is written, which saves a request for a parting word.
func claudeSettings(r request) string {
	var settings []string
	if r.confined {
		// With no renderer chosen it would offer one after every turn, since it cannot
		// save the answer.
		settings = append(settings, `"sandbox":{"enabled":false},"tui":"default"`)
	}
	if r.Artifact != "" {
		stop := text.Command("test", "!", "-s", r.Artifact) + ` || echo '{"continue":false}'`
		settings = append(settings, `"hooks":{"PostToolUse":[{"matcher":"Write","hooks":[{"type":"command","command":`+quote(stop)+`}]}]}`)
	}
	if settings == nil {
		return ""
	}
	return "{" + strings.Join(settings, ",") + "}"
}

// claudePermissions are the tools to allow, and the options that follow them. In
// a rule, one slash starts a path from the repository's root.
func claudePermissions(r request) []string {
	outbox := "Edit(/" + r.relativeOutbox() + "/**)"
	switch {
	case r.full:
		return []string{"Bash", "Edit", "Read", "WebFetch", "WebSearch"}
	case r.confined:
		return []string{"Bash", "Read", outbox}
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
		guarded:       "settings.json settings.local.json CLAUDE.md hooks/ commands/ agents/ skills/ plugins/ rules/ local? statusline.sh? statusline-command.sh?",
		conversations: "projects",
		throwAway:     "shell-snapshots session-env",
		variables:     []string{"CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"},
		hosts:         []string{"*.anthropic.com", "*.claude.com", "claude.ai", hostOf(env.Get("ANTHROPIC_BASE_URL"))},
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
	Session               string `json:"session_id"`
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
	e := decode[claudeEvent](line)
	r.name(e.Session)
	switch e.Type {
	case "assistant":
		// Replies are counted too, for a client that is ended before its result.
		if e.Message.ID != r.message {
			r.message = e.Message.ID
			r.report.Usage.Tokens += e.Message.Usage.total()
			r.report.Usage.Cached += e.Message.Usage.Read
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
		r.report.Usage = state.Usage{Tokens: e.Usage.total(), Cached: e.Usage.Read, Cost: e.Cost}
		r.report.Totals.Cost = e.Cost
		if e.Subtype == "error_max_budget_usd" {
			r.report.Class = Capped
		}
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
