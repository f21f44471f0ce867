package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

func claude() preset {
	return preset{
		name: "claude", command: claudeCommand, read: readClaude, tellsCost: true,
		keys: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
		busy: []string{"esc to interrupt"},
		asks: []string{"esc to cancel", "enter to confirm", "do you want to proceed?"},
	}
}

func claudeCommand(o order) Command {
	mode, tools := "dontAsk", []string{"Edit(.apnea/**)"}
	switch {
	case o.full:
		// Bypassing permissions is refused to root, and opens a dialog in a pane.
		mode, tools = "acceptEdits", []string{"Bash", "Edit", "Read", "WebFetch", "WebSearch"}
	case o.codes():
		mode, tools = "acceptEdits", nil
		for _, line := range o.verifyLines() {
			tools = append(tools, "Bash("+line+":*)")
		}
	}
	c := Command{Advice: o.advice(), Argv: slices.Concat(
		[]string{"claude", "--allowedTools", "Glob", "Grep"}, tools,
		[]string{"--permission-mode", mode}, option("--model", o.model),
	)}
	if o.Interactive {
		c.PromptArgs = []string{"--"}
	} else {
		c.Argv = append(c.Argv, "-p", "--output-format", "stream-json", "--verbose")
	}
	return c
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
