// Package panes runs agents: headless, in tmux or in Herdr, always under a
// launcher that holds a lock while the agent lives.
package panes

import (
	"context"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// Host is what every back end needs.
type Host struct {
	// Dir holds the panes' records, locks and logs, under Folder.
	Dir    *disk.Dir
	Folder string
	// Self is apnea's own executable, which is also the launcher.
	Self string
	Env  proc.Env
	// Relay is for a caller that starts headless agents in turn. It may be nil.
	Relay *Relay
}

// Launch describes the agent that a pane is for.
type Launch struct {
	Role state.Role `json:"role"`
	// Dir is the agent's working directory.
	Dir     string          `json:"dir"`
	Command harness.Command `json:"command"`
}

// Activity is what a probe found.
type Activity string

// The activities. The last three are proof that no agent is at work.
const (
	Working Activity = "working"
	Idle    Activity = "idle"
	// Dialog is a question that only the user may answer.
	Dialog Activity = "dialog"
	// Unstarted is a pane that was opened, and never got its first prompt.
	Unstarted Activity = "unstarted"
	// Exited is an agent whose launcher recorded its end.
	Exited Activity = "exited"
	// Gone is an agent that vanished, or a pane that is no longer ours.
	Gone Activity = "gone"
)

// Over reports whether the agent is provably not running.
func (a Activity) Over() bool { return a == Unstarted || a == Exited || a == Gone }

// Status is a pane at one moment.
type Status struct {
	Activity Activity
	// IdleFor is how long an Idle agent has been so, also across processes.
	IdleFor time.Duration
	// Prompted is when an Idle agent is last known to have taken a prompt.
	Prompted time.Time
	// Code is an Exited agent's exit status, and Stopped says that Close or a
	// signal to the launcher ended it.
	Code    int
	Stopped bool
	// Report is set for an Exited agent, with Usage.Millis as its lifetime. For
	// an Idle one it holds what the screen says since the last prompt.
	Report harness.Report
	// Attach tells a person how to get to the pane; it is "" when headless.
	Attach string
}

// Backend is one way to run agents. Every method works from any process, so a
// new driver adopts the agents of one that was killed.
type Backend interface {
	// Open reserves a pane and starts no agent, so that the id can be saved
	// first. It returns a *proc.MissingError for a program that is not there.
	Open(ctx context.Context, l Launch) (state.Pane, error)
	// Send starts the agent with its first prompt, or gives a live pane a
	// further one. It types nothing into a dialog or a pane that is not ours.
	Send(ctx context.Context, p state.Pane, prompt string) error
	// Probe returns an error when it cannot tell, which is proof of nothing.
	Probe(ctx context.Context, p state.Pane) (Status, error)
	// Await returns nil as soon as the agent is over, or ctx's error.
	Await(ctx context.Context, p state.Pane) error
	// Tail returns the end of the agent's output as plain, readable text.
	Tail(ctx context.Context, p state.Pane) (string, error)
	// Close ends the agent's whole process group, waits for that, and removes
	// the pane if it is provably ours. It can be repeated.
	Close(ctx context.Context, p state.Pane) error
}

// The refusals of this package.
const (
	// AgentDialog is a prompt held back, because the agent is asking the user.
	AgentDialog fault.Code = "agent_dialog"
	// PaneGone is a prompt for an agent that is not there to take it.
	PaneGone fault.Code = "pane_gone"
	// PaneFailed is tmux or Herdr not doing what it was asked.
	PaneFailed fault.Code = "pane_failed"
)

const headlessPrefix, tmuxPrefix = "proc:", "tmux:"

// New returns the back end for a mode. Manual delivery has none.
func New(mode state.Mode, h Host) Backend {
	switch mode {
	case state.Tmux:
		return visible{h, tmux{h}}
	case state.Herdr:
		return visible{h, herdr{h.Env}}
	default:
		return headless{h}
	}
}

// ModeOf returns the mode in which a pane was opened.
func ModeOf(p state.Pane) state.Mode {
	switch {
	case strings.HasPrefix(p.ID, headlessPrefix):
		return state.Headless
	case strings.HasPrefix(p.ID, tmuxPrefix):
		return state.Tmux
	default:
		return state.Herdr
	}
}

// Of returns the back end that a saved pane belongs to.
func Of(p state.Pane, h Host) Backend {
	mode := ModeOf(p)
	if mode == state.Herdr && !h.Dir.Exists(h.file(p).name) {
		return inherited{herdr{h.Env}}
	}
	return New(mode, h)
}

// Program finds the multiplexer that a mode needs; it is "" where none is.
func Program(mode state.Mode, env proc.Env) (string, error) {
	name := map[state.Mode]string{state.Tmux: "tmux", state.Herdr: herdrProgram(env)}[mode]
	if name == "" {
		return "", nil
	}
	path, err := env.Find("/", name)
	if err != nil {
		return "", fault.New(PaneFailed, "%v; install it, or use --mode headless", err)
	}
	return path, nil
}

// PolicyOf returns the sandbox that a pane's agent was started in, or nil.
func (h Host) PolicyOf(p state.Pane) *sandbox.Policy {
	if r, _ := h.file(p).read(); p.ID != "" && r.Launch != nil {
		return r.Launch.Command.Policy
	}
	return nil
}

// InHerdr reports whether this process runs in one of Herdr's panes.
func InHerdr(env proc.Env) bool { return env.Get("HERDR_ENV") == "1" }

func gone(p state.Pane) error {
	return fault.New(PaneGone, "the agent in pane %s is no longer there, so nothing was sent to it; deliver the task again", p.ID)
}

// pause waits for d, or until ctx is done.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
