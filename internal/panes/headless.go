package panes

import (
	"context"

	"apnea/internal/state"
)

// headless runs each agent in the background, for one prompt.
type headless struct{ Host }

func (h headless) Open(_ context.Context, l Launch) (state.Pane, error) {
	if err := h.check(l); err != nil {
		return state.Pane{}, err
	}
	label := newLabel(l.Role)
	p := state.Pane{ID: headlessPrefix + nonce(label), Label: label}
	return p, h.file(p).create(l, nil)
}

// check finds the agent's program before anything is opened for it.
func (h Host) check(l Launch) error {
	_, err := l.Command.Env(h.Env).Find(l.Dir, l.Command.Argv[0])
	return err
}

func (h headless) Send(ctx context.Context, p state.Pane, prompt string) error {
	f := h.file(p)
	if r, err := f.read(); err != nil {
		return err
	} else if r.Launch == nil || r.Pid != 0 {
		return gone(p)
	}
	lock, _, err := f.claim(ctx)
	if err != nil {
		return err
	}
	// Closing, unlike Release, leaves the lock with the launcher.
	defer lock.File.Close()
	if err := f.add(record{Prompt: prompt}); err != nil {
		return err
	}
	relay := h.Relay
	if relay == nil {
		relay = &Relay{}
		defer relay.Close()
	}
	return relay.pass(h.Host, f, lock.File)
}

func (h headless) Probe(_ context.Context, p state.Pane) (Status, error) {
	_, s, err := h.file(p).status()
	return s, err
}

// Await serves every back end that has a launcher.
func (h Host) Await(ctx context.Context, p state.Pane) error {
	return h.Dir.AwaitFree(ctx, h.file(p).name)
}

func (h headless) Tail(_ context.Context, p state.Pane) (string, error) { return h.file(p).tail() }

func (h headless) Close(ctx context.Context, p state.Pane) error { return h.file(p).stop(ctx) }
