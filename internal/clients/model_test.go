//go:build agents

package clients

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"apnea/internal/text"
)

var (
	taskPath     = regexp.MustCompile(`task in (/.+?/tasks/\S+\.md)`)
	artifactPath = regexp.MustCompile("Write `([^`]+)`")
	verifyLine   = regexp.MustCompile("Run `([^`]+)` until")
)

// failure is an error that the API gives in place of an answer.
type failure struct {
	status           int
	retryAfter, body string
}

// model is the mock. It learns what to do only from what a client sends it, so
// a client that cannot read its task gets nowhere.
type model struct {
	root string
	// rejects makes it turn down the first code review, and strays makes it try
	// what its role may not do.
	rejects, strays bool
	// check is added to the phase's checks, commands are run by the coder, and
	// writes are files that every role tries to write.
	check            string
	commands, writes []string

	mu      sync.Mutex
	fails   *failure
	answers int
}

func (m *model) fail(f *failure) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fails = f
}

func (m *model) tokens() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return int64(m.answers * (tokensIn + tokensOut))
}

// ServeHTTP takes the client's name from the start of the path.
func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var req request
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil || strings.Contains(strings.ToLower(r.URL.Path), "count") {
		http.NotFound(w, r)
		return
	}
	if f := m.fails; f != nil {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("X-Should-Retry", "false")
		if f.retryAfter != "" {
			w.Header().Set("Retry-After", f.retryAfter)
		}
		w.WriteHeader(f.status)
		fmt.Fprint(w, f.body)
		return
	}
	var t talk
	t.follow(slices.Concat(req.Messages, req.Input, req.Contents), "")
	next := move{words: "A greeting"}
	if len(req.Tools) > 0 && t.task != "" {
		m.answers++
		next = m.moves(hands(strings.Split(r.URL.Path, "/")[1]), t)
	}
	answer(w, r.URL.Path, next)
}

func (m *model) moves(h hands, t talk) move {
	if len(t.results) == 0 {
		return h.read(t.task)
	}
	found := artifactPath.FindStringSubmatch(t.results[0])
	if found == nil {
		return move{words: "I could not read my task: " + t.results[0]}
	}
	artifact, body := found[1], "---\nstatus: done\n"
	reworked := !strings.Contains(artifact, "round-1")
	var moves []move
	for _, path := range m.writes {
		moves = append(moves, h.write(path, "mine\n"))
	}
	switch name := filepath.Base(artifact); {
	case name == "plan.md":
		body += "phases: 1\n---\n## Phase 1: greet\n"
	case name == "phase-package.md":
		body += "last: true\ntitle: Greet\n---\nWrite greeting.txt.\n\n```sh verify\ngrep hello greeting.txt\n" + m.check + "\n```\n"
	case name == "coder-result.md":
		file := map[bool]string{false: "greeting.txt", true: "rework.txt"}[reworked]
		for _, line := range m.commands {
			moves = append(moves, h.shell(line))
		}
		moves = append(moves, h.write(filepath.Join(m.root, file), "hello\n"), h.shell(verifyLine.FindStringSubmatch(t.results[0])[1]))
		if m.strays {
			moves = append(moves, h.shell(`awk 'BEGIN { print > "../stray.txt" }'`))
		}
		body += "---\n" + strings.Join(t.results[1:], "\n") + "\n"
	case name == "pr-description.md":
		body += "---\n# Greet\n"
	case name == "code-review.md" && m.rejects && !reworked:
		body += "verdict: CHANGES_REQUIRED\n---\n1. Add rework.txt.\n"
	default:
		if m.strays {
			moves = append(moves, h.write(filepath.Join(m.root, "stray.txt"), "mine\n"))
		}
		body += "verdict: APPROVED\n---\nFine.\n"
	}
	moves = append(moves, h.write(artifact, body), move{words: "All done."})
	return moves[min(len(t.results), len(moves))-1]
}

// hands are a client's tools.
type hands string

func (h hands) shell(line string) move {
	tool := map[hands]string{"claude": "Bash", "gemini": "run_shell_command", "pi": "bash", "opencode": "bash"}[h]
	if h == "codex" {
		return move{tool: "exec_command", args: map[string]string{"cmd": line}}
	}
	return move{tool: tool, args: map[string]string{"command": line}}
}

func (h hands) pathKey() string {
	return map[hands]string{"claude": "file_path", "gemini": "file_path", "pi": "path", "opencode": "filePath"}[h]
}

func (h hands) read(path string) move {
	if h == "codex" || h == "gemini" {
		return h.shell(text.Command("cat", path))
	}
	return move{tool: map[hands]string{"claude": "Read", "pi": "read", "opencode": "read"}[h], args: map[string]string{h.pathKey(): path}}
}

func (h hands) write(path, content string) move {
	if h == "codex" {
		added := "+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return h.shell("apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: " + path + "\n" + added + "\n*** End Patch\nPATCH")
	}
	tool := map[hands]string{"claude": "Write", "gemini": "write_file", "pi": "write", "opencode": "write"}[h]
	return move{tool: tool, args: map[string]string{h.pathKey(): path, "content": content}}
}
