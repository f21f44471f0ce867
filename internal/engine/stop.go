package engine

import (
	"context"
	"syscall"
)

// StopDriver asks the driver to stop after the current turn, or makes it stop now
// and waits for that. It returns the driver's process id, or 0 if there is none.
func (e *Engine) StopDriver(ctx context.Context, now bool) (int, error) {
	s := e.Project.Store
	pid := e.Project.Driver()
	if pid <= 0 {
		return 0, nil
	}
	needsSignal, err := s.AskToStop(now)
	if err != nil || !now {
		return pid, err
	}
	// The id is safe to signal, since its process holds the lock that names it. It
	// may have just ended by itself.
	if needsSignal {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	return pid, s.AwaitDriver(ctx)
}

// EndAgent ends the turn's agent, and settles what it left. It does not wait for
// the lock first, which the agent's own verify may hold.
func (e *Engine) EndAgent(ctx context.Context) error {
	r, err := e.Project.LoadRun()
	if err != nil || !r.HasAgent() || e.Project.IsPast() {
		return err
	}
	if err := e.agents(r, r.Turn.Pane).Close(ctx, r.Turn.Pane); err != nil {
		return err
	}
	return e.With(ctx, Terms{Command: "stop"}, func(tx *Tx) error {
		if !tx.Run.Working() {
			return nil
		}
		return tx.settleTurn()
	})
}

// EndLauncher ends the headless agent that this engine started, when the records
// that EndAgent needs are gone.
func (e *Engine) EndLauncher() { e.relay.Stop() }
