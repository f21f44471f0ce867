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

// SoloResult is how the turn ended. Whether it left an artifact is not judged.
type SoloResult struct {
	panes.Status
	TimedOut bool
	Tail     string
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
	pane := saved.Run.Pending.Pane
	backend := e.backendOf(saved.Run, pane)
	limited, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	result.TimedOut = errors.Is(backend.Await(limited, pane), context.DeadlineExceeded)
	if err := errors.Join(backend.Close(context.WithoutCancel(ctx), pane), ctx.Err()); err != nil {
		return result, err
	}
	if result.Status, err = backend.Probe(ctx, pane); err != nil {
		return result, err
	}
	result.Tail, err = backend.Tail(ctx, pane)
	return result, err
}
