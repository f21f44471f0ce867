package driver

import (
	"context"
	"errors"
	"slices"

	"apnea/internal/config"
	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

// halt turns what stopped the driver into its last word. An interrupt ends the
// agent, and a refusal becomes a call for a person.
func (d *driver) halt(ctx context.Context, cause error) error {
	s := d.engine.Project.Store
	if !s.Exists(store.StateFile) {
		d.engine.EndLauncher()
		return fault.New(state.NoRun, "%s was deleted while the run was under way; bring the folder back, or start a new run from here", s.Home())
	}
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		if err := d.engine.EndAgent(ctx); err != nil {
			return err
		}
		if !s.StopAsked() {
			return fault.New(fault.Interrupted, "interrupted; no agent is left running, and nothing is lost").Try("apnea run")
		}
		cause = state.AskedToStop()
	}
	reason, refused := errors.AsType[*fault.Error](cause)
	if !refused || !isAboutTheRun(reason.Code) {
		return cause
	}
	if reason.Code == project.AgentMissing {
		reason.Code = state.AgentFailed
	}
	err := d.engine.With(ctx, lockTerms(false), func(tx *engine.Tx) error { return tx.Halt(reason) })
	// The same refusal may keep the run from being opened at all.
	if err != nil && !fault.Is(err, reason.Code) {
		return err
	}
	reason.NeedsPerson = true
	return reason
}

// isAboutTheRun tells a run that needs a person from a command that plainly failed.
func isAboutTheRun(code fault.Code) bool {
	return !slices.Contains([]fault.Code{
		fault.Usage, fault.DiskFull, fault.Failed, config.Bad, config.UnknownProfile,
		project.AgentForbidden, project.NoAgent, engine.RunEnded, state.NoRun, state.InvalidState,
	}, code)
}
