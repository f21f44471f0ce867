package panes

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

// callTimeout bounds one call to a multiplexer.
const callTimeout = 30 * time.Second

// tmux marks its panes with an option, since a program can change the title and
// a new server uses the ids again.
type tmux struct{ Host }

func (t tmux) call(ctx context.Context, socket, stdin string, args ...string) (string, error) {
	argv := []string{"tmux", "-u"}
	if socket != "" {
		argv = append(argv, "-S", socket)
	}
	out, err := proc.Output(ctx, proc.Cmd{
		Argv: append(argv, args...), Dir: "/", Env: t.Env, Stdin: strings.NewReader(stdin), Timeout: callTimeout,
	})
	if failed, ok := errors.AsType[*proc.ExitError](err); ok {
		err = fault.New(PaneFailed, "%v; see that tmux 3.2 or later works here, or use --mode headless", failed)
	}
	return string(out), err
}

func (t tmux) open(ctx context.Context, _, label string) (place, error) {
	// The placeholder keeps the pane until the launcher replaces it, and takes
	// the pane away if apnea is killed first.
	placeholder := []string{"-d", "-P", "-F", "#{pane_id} #{socket_path}", "--", "sleep", "600"}
	var out string
	var err error
	for _, way := range t.openingCommands(ctx, label) {
		if out, err = t.call(ctx, "", "", slices.Concat(way, placeholder)...); err == nil {
			break
		}
	}
	if err != nil {
		return place{}, err
	}
	id, socket, _ := strings.Cut(strings.TrimSuffix(out, "\n"), " ")
	if !strings.HasPrefix(id, "%") {
		return place{}, fault.New(PaneFailed, "tmux named no new pane (%q); use --mode headless", out)
	}
	_, err = t.call(ctx, socket, "", "set", "-p", "-t", id, "@apnea_id", nonce(label), ";",
		"set", "-p", "-t", id, "remain-on-exit", "off", ";", "select-pane", "-t", id, "-T", label)
	return place{Pane: state.Pane{ID: tmuxPrefix + id, Label: label}, Socket: socket}, err
}

// openingCommands lists the commands that could make a pane, the best first.
func (t tmux) openingCommands(ctx context.Context, label string) [][]string {
	session := fmt.Sprintf("apnea-%08x", crc32.ChecksumIEEE([]byte(t.Dir.Path(t.Folder))))
	name := strings.Split(label, ":")[1]
	apart := [][]string{
		{"new-window", "-t", "=" + session + ":", "-n", name},
		{"new-session", "-s", session, "-n", name, "-x", "160", "-y", "50"},
	}
	here := t.Env.Get("TMUX_PANE")
	if here == "" || t.Env.Get("TMUX") == "" {
		return apart
	}
	var width, height int
	out, _ := t.call(ctx, "", "", "display", "-p", "-t", here, "#{pane_width} #{pane_height} #{session_id}")
	if _, err := fmt.Sscan(out, &width, &height, &session); err != nil {
		return apart
	}
	// A client needs about 80 by 24 cells to show its state.
	window := []string{"new-window", "-t", session + ":", "-n", name}
	switch {
	case width > 160:
		return [][]string{{"split-window", "-h", "-t", here}, window}
	case height > 48:
		return [][]string{{"split-window", "-v", "-t", here}, window}
	}
	return [][]string{window}
}

func tmuxTarget(at place) string { return strings.TrimPrefix(at.ID, tmuxPrefix) }

// ownershipFormat is a format that gives 1 for a live pane of ours.
func ownershipFormat(at place) string {
	return "#{&&:#{==:#{@apnea_id}," + nonce(at.Label) + "},#{==:#{pane_dead},0}}"
}

// runIfOurs checks and acts in one step of the server. Pasting into a dead pane
// would crash it, with all of the user's sessions.
func (t tmux) runIfOurs(ctx context.Context, at place, stdin string, before []string, then, otherwise string) error {
	out, err := t.call(ctx, at.Socket, stdin, append(before, "if", "-F", "-t", tmuxTarget(at), ownershipFormat(at), "display -p ours ; "+then, otherwise)...)
	if err == nil && out != "ours\n" {
		return errNotOurs
	}
	return err
}

func (t tmux) start(ctx context.Context, at place, argv []string) error {
	if _, err := t.readScreen(ctx, at); err != nil {
		return err
	}
	args := []string{"respawn-pane", "-k", "-t", tmuxTarget(at), "--"}
	for _, word := range argv {
		if rest, ok := strings.CutSuffix(word, ";"); ok {
			word = rest + `\;`
		}
		args = append(args, word)
	}
	_, err := t.call(ctx, at.Socket, "", args...)
	return err
}

func (t tmux) readScreen(ctx context.Context, at place) (paneScreen, error) {
	out, err := t.call(ctx, at.Socket, "", "display", "-p", "-t", tmuxTarget(at), ownershipFormat(at)+" #{cursor_x},#{cursor_y},#{history_size}", ";",
		"capture-pane", "-p", "-J", "-t", tmuxTarget(at))
	head, screen, _ := strings.Cut(out, "\n")
	cursor, ours := strings.CutPrefix(head, "1 ")
	if head != "" && !ours {
		return paneScreen{}, errNotOurs
	}
	return paneScreen{text: screen, cursor: cursor}, err
}

func (t tmux) submit(ctx context.Context, at place, line string, look screenReader) error {
	id, buffer := tmuxTarget(at), "apnea-"+newNonce()
	// In copy mode, where a user scrolls, the paste's brackets and Enter are lost.
	leaveCopyMode := "copy-mode -q -t " + id + " ; "
	err := t.runIfOurs(ctx, at, line, []string{"load-buffer", "-b", buffer, "-", ";"},
		leaveCopyMode+"paste-buffer -p -d -b "+buffer+" -t "+id, "delete-buffer -b "+buffer)
	if err != nil {
		return err
	}
	return pressEnter(ctx, line, look, func() error { return t.runIfOurs(ctx, at, "", nil, leaveCopyMode+"send-keys -t "+id+" Enter", "") })
}

func (t tmux) remove(ctx context.Context, at place) error {
	// The server goes with its last pane, so an error here proves nothing.
	_ = t.runIfOurs(ctx, at, "", nil, "kill-pane -t "+tmuxTarget(at), "")
	if _, err := t.readScreen(ctx, at); err == nil {
		return fault.New(PaneFailed, "tmux did not close pane %s; close it yourself", tmuxTarget(at))
	}
	return ctx.Err()
}

func (t tmux) attach(at place) string {
	if strings.HasPrefix(t.Env.Get("TMUX"), at.Socket+",") {
		return "tmux switch-client -t " + tmuxTarget(at)
	}
	if filepath.Base(at.Socket) == "default" && t.Env.Get("TMUX_TMPDIR") == "" {
		return "tmux attach -t " + tmuxTarget(at)
	}
	return text.Command("tmux", "-S", at.Socket) + " attach -t " + tmuxTarget(at)
}
