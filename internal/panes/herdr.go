package panes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

// herdr drives Herdr 0.8.2 or later through its command line.
type herdr struct{ env proc.Env }

// herdrProgram is the Herdr to call: inside a pane, the server's own.
func herdrProgram(env proc.Env) string {
	if own, err := env.Find("/", env.Get("HERDR_BIN_PATH")); err == nil {
		return own
	}
	return "herdr"
}

// herdrError is a refusal by the server.
type herdrError struct{ Code, Message string }

func (e *herdrError) Error() string {
	return fmt.Sprintf("herdr: %s (%s)", text.Line(e.Message, 200), e.Code)
}

func herdrCode(err error) string {
	if refusal, ok := errors.AsType[*herdrError](err); ok {
		return refusal.Code
	}
	return ""
}

type herdrPane struct {
	ID       string `json:"pane_id"`
	Terminal string `json:"terminal_id"`
	Label    string `json:"label"`
	Agent    string `json:"agent"`
	Status   string `json:"agent_status"`
	Rect     struct{ Width, Height int }
}

type herdrResult struct {
	Pane   herdrPane
	Layout struct{ Panes []herdrPane }
}

func (h herdr) call(ctx context.Context, socket string, args ...string) ([]byte, error) {
	env := h.env
	if socket != "" {
		env = env.With("HERDR_SOCKET_PATH=" + socket)
	}
	out, err := proc.Output(ctx, proc.Cmd{Argv: append([]string{herdrProgram(env)}, args...), Dir: "/", Env: env, Timeout: callTimeout})
	if failed, ok := errors.AsType[*proc.ExitError](err); ok {
		var answer struct{ Error *herdrError }
		if json.Unmarshal([]byte(failed.Stderr), &answer) == nil && answer.Error != nil {
			return nil, answer.Error
		}
		return nil, fault.New(PaneFailed, "%v; apnea needs Herdr 0.8.2 or later, or use --mode headless", failed)
	}
	return out, err
}

func (h herdr) callForJSON(ctx context.Context, socket string, args ...string) (herdrResult, error) {
	var answer struct{ Result herdrResult }
	out, err := h.call(ctx, socket, args...)
	if err == nil && json.Unmarshal(bytes.TrimSpace(out), &answer) != nil {
		err = fault.New(PaneFailed, "herdr %s %s gave no JSON; apnea needs Herdr 0.8.2 or later", args[0], args[1])
	}
	return answer.Result, err
}

func (h herdr) open(ctx context.Context, dir, label string) (place, error) {
	socket, here := h.env.Get("HERDR_SOCKET_PATH"), h.env.Get("HERDR_PANE_ID")
	split := []string{"pane", "split"}
	direction := "right"
	if here != "" {
		split = append(split, "--pane", here)
		// Without the layout, either direction will do.
		around, _ := h.callForJSON(ctx, socket, "pane", "layout", "--pane", here)
		for _, p := range around.Layout.Panes {
			// A cell is about twice as tall as it is wide.
			if p.ID == here && (p.Rect.Width < 2*p.Rect.Height || p.Rect.Width < 120) {
				direction = "down"
			}
		}
	}
	made, err := h.callForJSON(ctx, socket, append(split, "--direction", direction, "--cwd", dir, "--no-focus")...)
	if err == nil && (made.Pane.ID == "" || made.Pane.Terminal == "") {
		err = errors.New("it named none")
	}
	if _, missing := errors.AsType[*proc.MissingError](err); missing || ctx.Err() != nil {
		return place{}, cmp.Or(ctx.Err(), err)
	} else if err != nil {
		return place{}, fault.New(PaneFailed, "Herdr opened no pane: %v; run apnea inside Herdr, or use --mode headless", err)
	}
	at := place{Pane: state.Pane{ID: made.Pane.ID, Label: label}, Socket: socket, Terminal: made.Pane.Terminal}
	if _, err := h.call(ctx, socket, "pane", "rename", at.ID, label); err != nil {
		return place{}, errors.Join(fmt.Errorf("label the new pane: %w", err), h.remove(ctx, at))
	}
	return at, nil
}

// errRelabelled is a pane that may or may not still hold an agent of ours.
var errRelabelled = fmt.Errorf("its label has changed, so perhaps %w", errNotOurs)

// getOwnPane proves a pane ours: by its terminal, or by its label where that is all
// that was saved.
func (h herdr) getOwnPane(ctx context.Context, at place) (herdrPane, error) {
	if at.ID == "" || at.ID[0] == '-' {
		return herdrPane{}, errNotOurs
	}
	found, err := h.callForJSON(ctx, at.Socket, "pane", "get", at.ID)
	switch {
	case err == nil && found.Pane.Label == at.Label && found.Pane.Terminal != at.Terminal && at.launcherLives != nil && at.launcherLives():
		// A handoff to a new server renews the terminal's id. A restart does too, but ends the launcher.
	case herdrCode(err) == "pane_not_found", err == nil && at.Terminal != "" && found.Pane.Terminal != at.Terminal:
		err = errNotOurs
	case err == nil && at.Terminal == "" && (at.Label == "" || found.Pane.Label != at.Label):
		err = errRelabelled
	}
	return found.Pane, err
}

// runPaneVerb runs a pane verb on a pane that is ours.
func (h herdr) runPaneVerb(ctx context.Context, at place, verb string, args ...string) error {
	_, err := h.getOwnPane(ctx, at)
	if err == nil {
		_, err = h.call(ctx, at.Socket, append([]string{"pane", verb, at.ID}, args...)...)
	}
	if herdrCode(err) == "pane_not_found" {
		return errNotOurs
	}
	return err
}

// start replaces the pane's shell, which could otherwise be left to run a
// prompt as a command. The space keeps the line out of its history.
func (h herdr) start(ctx context.Context, at place, argv []string) error {
	return h.runPaneVerb(ctx, at, "run", " exec "+text.Command(argv...))
}

func (h herdr) readScreen(ctx context.Context, at place) (paneScreen, error) {
	pane, err := h.getOwnPane(ctx, at)
	if err != nil {
		return paneScreen{}, err
	}
	// Any other source may scroll the agent's view.
	screen, err := h.call(ctx, at.Socket, "pane", "read", at.ID, "--source", "visible", "--format", "text")
	if herdrCode(err) == "pane_not_found" {
		err = errNotOurs
	}
	return paneScreen{text: string(screen), busy: pane.Status == "working", asks: pane.Status == "blocked"}, err
}

func (h herdr) submit(ctx context.Context, at place, line string, look screenReader) error {
	pane, err := h.getOwnPane(ctx, at)
	if err != nil {
		return err
	}
	if strings.HasPrefix(line, "-") {
		line = " " + line
	}
	if pane.Agent == "" {
		return h.runPaneVerb(ctx, at, "run", line)
	}
	_, err = h.call(ctx, at.Socket, "agent", "prompt", cmp.Or(pane.ID, at.ID), line,
		"--wait", "--until", "working", "--until", "blocked", "--timeout", "15000")
	switch herdrCode(err) {
	case "agent_blocked":
		return errAsking
	case "agent_prompt_stalled", "timeout":
		// The text is there, and sending it again would double the task.
		return pressEnter(ctx, line, look, func() error { return h.runPaneVerb(ctx, at, "send-keys", "enter") })
	case "agent_not_running":
		return nil
	case "agent_not_found", "agent_not_ready":
		if at.Terminal != "" {
			return h.runPaneVerb(ctx, at, "run", line)
		}
	}
	return err
}

func (h herdr) remove(ctx context.Context, at place) error { return h.runPaneVerb(ctx, at, "close") }

func (herdr) attach(at place) string { return "herdr (pane " + at.ID + ", labelled " + at.Label + ")" }
