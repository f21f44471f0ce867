package engine

import (
	"context"
	"errors"
	"time"

	"apnea/internal/panes"
	"apnea/internal/state"
)

// SoloRequest asks for one headless coder turn, in a repository with no run.
type SoloRequest struct {
	Goal string
	// Agent is a profile, or harness[:model].
	Agent   string
	Timeout time.Duration
}

// SoloResult is how the turn ended.
type SoloResult struct {
	panes.Status
	// Finished says that the coder left an acceptable artifact.
	Finished, TimedOut bool
}

// Mute keeps the user's hooks from hearing of a run that is not their own.
func (e *Engine) Mute() error {
	if err := e.locate(); err != nil {
		return err
	}
	cfg, err := e.config()
	if err == nil {
		cfg.Hooks = nil
	}
	return err
}

// Solo delivers one task as a run would, and waits for the agent to exit. It
// tries nothing twice. When ctx is done, the agent is ended.
func (e *Engine) Solo(ctx context.Context, req SoloRequest) (result SoloResult, err error) {
	start := StartRequest{Goal: req.Goal, Slug: "work", AdoptDirty: true, Choices: Choices{Agent: req.Agent, Mode: state.Headless}, solo: true}
	if _, err := e.Start(ctx, start); err != nil {
		return result, err
	}
	if _, err := e.Dispatch(ctx, DispatchRequest{Kind: state.KindCode}); err != nil {
		return result, err
	}
	saved, err := e.existing()
	if err != nil {
		return result, err
	}
	turn := saved.Run.Pending
	backend := e.backendOf(saved.Run, turn.Pane)
	limited, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	over := make(chan error, 1)
	go func() { over <- backend.Await(limited, turn.Pane) }()
	for waiting := true; waiting; {
		select {
		case err := <-over:
			waiting, result.TimedOut = false, errors.Is(err, context.DeadlineExceeded)
		case <-time.After(defaultPoll):
			arrival, err := e.store.Arrival(turn.Artifact)
			waiting = err != nil || time.Since(arrival.Changed) < exitGrace || !e.inspect(state.KindCode, turn.Artifact).acceptable()
		}
	}
	if err := errors.Join(backend.Close(context.WithoutCancel(ctx), turn.Pane), ctx.Err()); err != nil {
		return result, err
	}
	result.Finished = e.inspect(state.KindCode, turn.Artifact).acceptable()
	result.Status, err = backend.Probe(ctx, turn.Pane)
	return result, err
}
