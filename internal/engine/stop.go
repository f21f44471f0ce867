package engine

import (
	"context"
	"syscall"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// stopFile asks the driver to stop. The next driver removes it.
const stopFile = state.Folder + "/stop"

func errAskedToStop() *fault.Error {
	return fault.New(state.Paused, "stopped, as `apnea stop` asked").Try("apnea run")
}

// StopRequest asks the driver to stop.
type StopRequest struct {
	Now bool `json:"-" flag:"now" help:"end the agent at once; its turn is delivered again later"`
}

// StopResult says what was stopped.
type StopResult struct {
	reply.Summary `json:"-"`
	Driver        int `json:"driver_pid,omitempty"`
}

// Stop asks the driver to stop after the current turn, or ends both now.
func (e *Engine) Stop(ctx context.Context, req StopRequest) (StopResult, error) {
	saved, err := e.existing()
	if err != nil {
		return StopResult{}, err
	}
	if err := e.refuseAgent(saved.Run, "stop"); err != nil {
		return StopResult{}, err
	}
	pid, err := e.stopDriver(ctx, req.Now)
	if err != nil {
		return StopResult{}, err
	}
	result := StopResult{Driver: pid}
	switch {
	case req.Now:
		result.Message, result.Guide.Command = "nothing is running any more", e.aim("apnea run")
		err = e.endAgent(ctx)
	case pid != 0:
		result.Message = "the driver stops once the current turn has ended"
	case saved.Run.Working() && saved.Run.Pending.Pane.ID != "":
		result.Message, result.Guide.Command = "no driver is running; the agent goes on to the end of its turn", e.aim("apnea stop --now")
	default:
		result.Message, result.Guide = "no driver is running", e.Guide()
	}
	return result, err
}

// stopDriver returns the process id of the driver that it asked to stop, or 0.
// The id is safe to signal, since its process holds the lock that names it.
func (e *Engine) stopDriver(ctx context.Context, now bool) (int, error) {
	pid, err := e.store.Driver()
	if pid <= 0 || err != nil {
		return 0, err
	}
	if err := e.store.Put(stopFile, nil); err != nil || !now {
		return pid, err
	}
	_ = syscall.Kill(pid, syscall.SIGTERM) // It may have just ended by itself.
	return pid, e.store.AwaitDriver(ctx)
}

// endAgent ends the pending turn's agent, and settles what it left. It does
// not wait for the lock first, which the agent's own verify may hold.
func (e *Engine) endAgent(ctx context.Context) error {
	saved, err := e.existing()
	if err != nil || !saved.Run.Working() || saved.Run.Pending.Pane.ID == "" {
		return err
	}
	pane := saved.Run.Pending.Pane
	if err := e.backendOf(saved.Run, pane).Close(ctx, pane); err != nil {
		return err
	}
	_, err = operate(ctx, e, entry{name: "stop", patience: lockPatience}, func(tx *txn) (struct{}, error) {
		if !tx.run.Working() {
			return struct{}{}, nil
		}
		return struct{}{}, tx.recoverTurn()
	})
	return err
}
