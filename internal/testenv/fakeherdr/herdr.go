// Package fakeherdr stands in for Herdr 0.8.2's command line in tests. It keeps
// to the documented arguments, JSON and error codes, and rejects anything else.
// Its panes are real terminals, on a tmux server at HERDR_SOCKET_PATH.
package fakeherdr

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"apnea/internal/proc"
)

// A test sets these tmux options on a pane to play Herdr's agent detection.
const (
	AgentOption  = "@agent"
	StatusOption = "@status"
)

// refusal is one of the server's error codes, or usage.
type refusal string

const usage refusal = "usage"

func (r refusal) Error() string { return string(r) }

// Main runs one command, and returns its exit status. Calls are logged beside
// the socket, in Calls, where a rejected one is marked.
func Main(args []string, env proc.Env) int {
	s := server{env}
	out, err := s.run(args)
	mark, status := "", 0
	switch {
	case err == nil:
		fmt.Print(out)
	case errors.Is(err, usage):
		mark, status = "REJECTED ", 2
		fmt.Fprintln(os.Stderr, "error: unrecognised arguments:", args)
	default:
		status = 1
		fmt.Fprintf(os.Stderr, `{"id":"cli","error":{"code":%q,"message":"the server refused"}}`+"\n", err)
	}
	if log, err := os.OpenFile(Calls(env), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666); err == nil {
		fmt.Fprintln(log, mark+strings.Join(args, " "))
		_ = log.Close()
	}
	return status
}

// Calls is the path of the log of calls.
func Calls(env proc.Env) string { return env.Get("HERDR_SOCKET_PATH") + ".calls" }

// TmuxID is the tmux pane behind one of Herdr's.
func TmuxID(pane string) string { return "%" + strings.TrimPrefix(pane, "w1:p") }

type server struct{ env proc.Env }

func (s server) tmux(stdin string, args ...string) (string, error) {
	out, err := proc.Output(context.Background(), proc.Cmd{
		Argv: append([]string{"tmux", "-u", "-S", s.env.Get("HERDR_SOCKET_PATH")}, args...), Env: s.env, Stdin: strings.NewReader(stdin),
	})
	if err != nil {
		return "", refusal("pane_not_found")
	}
	return string(out), nil
}

// grammar gives each command's number of words, and its options with the values
// that they take: "*" for any, "" for none.
var grammar = map[string]struct {
	words   int
	options map[string]string
}{
	"pane get":       {1, nil},
	"pane close":     {1, nil},
	"pane rename":    {2, nil},
	"pane run":       {2, nil},
	"pane send-keys": {2, nil},
	"pane layout":    {0, map[string]string{"--pane": "*"}},
	"pane read":      {1, map[string]string{"--source": "visible recent recent-unwrapped detection", "--format": "text ansi"}},
	"pane split":     {0, map[string]string{"--pane": "*", "--direction": "right down", "--cwd": "*", "--no-focus": "", "--focus": ""}},
	"agent prompt":   {2, map[string]string{"--wait": "", "--until": "idle done working blocked", "--timeout": "*"}},
}

type call struct {
	verb    string
	words   []string
	options map[string]string
}

func parse(args []string) (call, error) {
	c := call{verb: strings.Join(args[:min(2, len(args))], " "), options: map[string]string{}}
	rule, known := grammar[c.verb]
	if !known {
		return c, usage
	}
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch values, known := rule.options[rest[0]]; {
		case !strings.HasPrefix(rest[0], "-"):
			c.words = append(c.words, rest[0])
		case known && values == "":
			c.options[rest[0]] = "set"
		case known && len(rest) > 1 && (values == "*" || slices.Contains(strings.Fields(values), rest[1])):
			c.options[rest[0]], rest = rest[1], rest[1:]
		default:
			return c, usage
		}
	}
	if len(c.words) != rule.words || c.verb == "pane split" && c.options["--direction"] == "" {
		return c, usage
	}
	return c, nil
}

type pane struct {
	ID        string `json:"pane_id"`
	Terminal  string `json:"terminal_id"`
	Workspace string `json:"workspace_id"`
	Status    string `json:"agent_status"`
	Label     string `json:"label,omitempty"`
	Agent     string `json:"agent,omitempty"`
}

func (s server) find(id string) (pane, error) {
	out, err := s.tmux("", "list-panes", "-a", "-F",
		"w1:p#{s/%//:pane_id}|term_#{pid}_#{pane_pid}|#{?@status,#{@status},unknown}|#{@label}|#{@agent}")
	if err != nil {
		return pane{}, refusal("server_not_running")
	}
	for line := range strings.Lines(out) {
		if f := strings.Split(strings.TrimSpace(line), "|"); f[0] == id {
			return pane{ID: id, Terminal: f[1], Workspace: "w1", Status: f[2], Label: f[3], Agent: f[4]}, nil
		}
	}
	return pane{}, refusal("pane_not_found")
}

func (s server) info(id string) (string, error) {
	p, err := s.find(id)
	data, _ := json.Marshal(p)
	return fmt.Sprintf(`{"id":"cli","result":{"type":"pane_info","pane":%s}}`+"\n", data), err
}

func (s server) run(args []string) (string, error) {
	if slices.Equal(args, []string{"--version"}) {
		return "herdr 0.8.2\n", nil
	}
	c, err := parse(args)
	if err != nil {
		return "", err
	}
	p, err := s.find(append(c.words, c.options["--pane"])[0])
	if err != nil {
		return "", err
	}
	id := TmuxID(p.ID)
	switch c.verb {
	case "pane layout":
		return fmt.Sprintf(`{"id":"cli","result":{"type":"pane_layout","layout":{"panes":[{"pane_id":%q,"focused":true,`+
			`"rect":{"x":0,"y":0,"width":200,"height":50}}]}}}`+"\n", p.ID), nil
	case "pane split":
		// Like Herdr's, the new pane has the server's environment and a shell.
		dir := strings.ReplaceAll(c.options["--cwd"], "#", "##") + "/"
		made, err := s.tmux("", "new-window", "-d", "-c", dir, "-e", "HERDR_ENV=1", "-e", "HERDR_BIN_PATH="+s.env.Get("HERDR_BIN_PATH"),
			"-e", "HERDR_SOCKET_PATH="+s.env.Get("HERDR_SOCKET_PATH"), "-P", "-F", "w1:p#{s/%//:pane_id}", "--", "sh", "-i")
		if err != nil {
			return "", refusal("pane_split_failed")
		}
		return s.info(strings.TrimSpace(made))
	case "pane rename":
		_, _ = s.tmux("", "set", "-p", "-t", id, "@label", c.words[1])
	case "pane read":
		return s.tmux("", "capture-pane", "-p", "-t", id)
	case "pane close":
		_, err := s.tmux("", "kill-pane", "-t", id)
		return `{"id":"cli","result":{"type":"ok"}}` + "\n", err
	case "pane send-keys":
		if !strings.EqualFold(c.words[1], "enter") {
			return "", refusal("invalid_key")
		}
		return s.tmux("", "send-keys", "-t", id, "Enter")
	case "pane run":
		return s.paste(id, c.words[1])
	case "agent prompt":
		return s.prompt(p, c.words[1])
	}
	return s.info(p.ID)
}

func (s server) paste(id, text string) (string, error) {
	return s.tmux(text, "load-buffer", "-b", id, "-", ";", "paste-buffer", "-p", "-d", "-b", id, "-t", id, ";", "send-keys", "-t", id, "Enter")
}

// prompt stalls on a pane whose status is "done", after the text is in it.
func (s server) prompt(p pane, text string) (string, error) {
	switch {
	case p.Agent == "":
		return "", refusal("agent_not_found")
	case p.Status == "blocked":
		return "", refusal("agent_blocked")
	case p.Status == "done":
		_, _ = s.tmux("", "send-keys", "-t", TmuxID(p.ID), "-l", "--", text)
		return "", refusal("agent_prompt_stalled")
	}
	_, err := s.paste(TmuxID(p.ID), text)
	return `{"id":"cli","result":{"type":"agent_prompted","agent":{}}}` + "\n", err
}
