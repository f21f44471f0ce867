package panes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"apnea/internal/harness"
	"apnea/internal/secret"
	"apnea/internal/state"
	"apnea/internal/text"
)

// inherited is a Herdr pane that the TypeScript apnea opened. It has no launcher
// and no record, so only Herdr can say that it is gone, and only its label that
// it is ours.
type inherited struct{ mux herdr }

func (inherited) Open(context.Context, Launch) (state.Pane, error) {
	return state.Pane{}, errors.ErrUnsupported
}

func (i inherited) readScreen(ctx context.Context, p state.Pane) (paneScreen, error) {
	seen, err := i.mux.readScreen(ctx, place{Pane: p})
	seen.asks = seen.asks || harness.Screen{Text: seen.text}.Asks()
	return seen, err
}

func (i inherited) Send(ctx context.Context, p state.Pane, prompt string) error {
	at := place{Pane: p}
	look := func() (paneScreen, error) { return i.readScreen(ctx, p) }
	pane, err := i.mux.getOwnPane(ctx, at)
	// With no agent in it, the pane holds a shell, which would run the prompt.
	if err == nil && pane.Agent == "" {
		err = errNotOurs
	}
	var seen paneScreen
	if err == nil {
		seen, err = look()
	}
	if seen.asks {
		err = errAsking
	}
	if err == nil {
		err = i.mux.submit(ctx, at, oneLine(prompt), look)
	}
	return explainUnsent(err, p, i.mux.attach(at))
}

func (i inherited) Probe(ctx context.Context, p state.Pane) (Status, error) {
	s := Status{Activity: Idle, Attach: i.mux.attach(place{Pane: p})}
	switch seen, err := i.readScreen(ctx, p); {
	case errors.Is(err, errNotOurs) && !errors.Is(err, errRelabelled):
		return Status{Activity: Gone}, nil
	case err != nil:
		return Status{}, fmt.Errorf("look at pane %s: %w", p.ID, err)
	case seen.asks:
		s.Activity = Dialog
	case seen.busy:
		s.Activity = Working
	}
	return s, nil
}

func (i inherited) Await(ctx context.Context, p state.Pane) error {
	for {
		if s, _ := i.Probe(ctx, p); s.Activity.Over() {
			return nil
		}
		if err := pause(ctx, 2*time.Second); err != nil {
			return err
		}
	}
}

func (i inherited) Tail(ctx context.Context, p state.Pane) (string, error) {
	seen, err := i.readScreen(ctx, p)
	if errors.Is(err, errNotOurs) {
		return "", nil
	}
	return text.Tail(secret.Mask(seen.withoutPadding(), i.mux.env)), err
}

func (i inherited) Close(ctx context.Context, p state.Pane) error {
	if err := i.mux.remove(ctx, place{Pane: p}); !errors.Is(err, errNotOurs) {
		return err
	}
	return nil
}
