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
	// Answer is the body of that artifact.
	Answer string
}

// Solo delivers one task as a run would, and waits for the agent to exit. It tries
// nothing twice. When ctx is done, the agent is ended.
func (e *Engine) Solo(ctx context.Context, req SoloRequest) (result SoloResult, err error) {
	_, err = e.Start(ctx, StartRequest{Goal: req.Goal, Slug: "work", AdoptDirty: true, Options: state.HeadlessWith(req.Agent), solo: true})
	if err != nil {
		return result, err
	}
	r, err := Apply(ctx, e, Terms{Command: "dispatch"}, func(tx *Tx) (*state.Run, error) {
		_, err := tx.DispatchNext(tx.Next())
		return tx.Run, err
	})
	if err != nil {
		return result, err
	}
	defer e.forgetSandbox(r.Key())
	pane := r.Turn.Pane
	backend := e.agents(r, pane)
	result.TimedOut = e.awaitSolo(ctx, r, req.Timeout)
	if err := errors.Join(backend.Close(context.WithoutCancel(ctx), pane), ctx.Err()); err != nil {
		return result, err
	}
	document, _ := e.Project.ReadArrival(r)
	result.Finished = document.Parses()
	if !document.Parsed.Blocked {
		result.Answer = document.Parsed.Body
	}
	result.Status, err = backend.Probe(ctx, pane)
	return result, errors.Join(err, e.With(ctx, Terms{Command: "wait"}, (*Tx).collectArtifact))
}

// awaitSolo returns when the agent has exited or outlived its artifact, or the time
// is up.
func (e *Engine) awaitSolo(ctx context.Context, r *state.Run, timeout time.Duration) (timedOut bool) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	backend, over := e.agents(r, r.Turn.Pane), make(chan error, 1)
	go func() { over <- backend.Await(limited, r.Turn.Pane) }()
	for {
		select {
		case err := <-over:
			return errors.Is(err, context.DeadlineExceeded)
		case <-time.After(DefaultPoll):
			if document, arrival := e.Project.ReadArrival(r); document.Parses() && time.Since(arrival.Changed) >= state.ExitGrace {
				return false
			}
		}
	}
}
