package engine

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/verify"
)

// IsReadOnly reports whether an operation failed because it may not write apnea's files.
func IsReadOnly(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission)
}

// VerifyReadOnly runs the checks for a coder that cannot write apnea's files and has
// no launcher to ask, such as one started by hand in its client's own sandbox. It
// takes no lock and records nothing, so the checks run again after the turn. If no
// coder is at work, it returns the error that led here.
func (e *Engine) VerifyReadOnly(ctx context.Context, cause error) (*state.Run, error) {
	p := e.Project
	r, err := p.LoadRun()
	if err != nil || !r.Working() || r.Turn.Role != state.Coder || p.Store.Unconfirmed() || p.Store.StateIsOutside() {
		return nil, cause
	}
	// This Tx has no store, and only what reads may be called on it.
	tx := &Tx{ctx: ctx, engine: e, project: p, Run: r}
	if tx.config, err = p.Config(); err != nil {
		return nil, err
	}
	blocks, err := tx.packageChecks()
	if err != nil {
		return nil, err
	}
	box, err := tx.sandbox()
	if err != nil {
		return nil, err
	}
	outcome, err := verify.Run(ctx, verify.Job{
		Blocks: blocks, Dir: p.Root, Env: p.Env.With("APNEA_RUN_ID="+r.Key(), "PWD="+p.Root),
		Timeout: tx.config.Timeout("verify"), Policy: box.ForChecks(),
	})
	if err != nil || outcome.Passed {
		return r, err
	}
	return nil, fault.New(VerifyFailed, "the checks failed; no log is kept, since apnea's files are read-only here").With(fault.Details{
		Commands: outcome.Commands, Outputs: outcome.Outputs, Evidence: text.Tail(outcome.Outputs[len(outcome.Outputs)-1]),
	})
}
