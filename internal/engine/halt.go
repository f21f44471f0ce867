package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// halt turns what stopped the driver into its last word. An interrupt ends the
// agent; a refusal becomes a call for a person.
func (d *driver) halt(ctx context.Context, cause error) error {
	if cause == nil {
		return nil
	}
	if !d.store.Exists(d.stateFile) {
		d.relay.Stop()
		return fault.New(state.NoRun, "%s was deleted while the run was under way, as `git clean -x` and `git stash --all` do; "+
			"its commits are on its branch; bring the folder back, or start a new run from here", d.store.Abs(state.Folder))
	}
	if ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		if err := d.endAgent(ctx); err != nil {
			return err
		}
		if !d.store.Exists(stopFile) {
			return fault.New(fault.Interrupted, "interrupted; no agent is left running, and nothing is lost").Try("apnea run")
		}
		cause = errAskedToStop()
	}
	stop, refused := errors.AsType[*fault.Error](cause)
	if !refused || stop.NeedsPerson || slices.Contains(plainFailures(), stop.Code) {
		return cause
	}
	_, err := operate(ctx, d.Engine, entry{name: "run"}, func(tx *txn) (struct{}, error) { return struct{}{}, tx.stopWith(stop) })
	stop.NeedsPerson = true
	if !fault.Is(err, stop.Code) {
		return err
	}
	return stop
}

// plainFailures are the refusals that are not about the run.
func plainFailures() []fault.Code {
	return []fault.Code{fault.Usage, fault.DiskFull, fault.Failed, config.Bad, config.UnknownProfile, AgentForbidden, RunEnded, NoAgent, state.NoRun, state.InvalidState}
}

// stopWith records that the driver needs a person, and says how to go on.
func (tx *txn) stopWith(stop *fault.Error) error {
	if stop.Code == AgentMissing {
		stop.Code = state.AgentFailed
	}
	if len(stop.Ways) == 0 {
		stop.Ways = waysOn(tx.run, stop.Code)
	}
	if !slices.ContainsFunc(stop.Ways, func(way string) bool { return strings.HasPrefix(way, "apnea run") }) {
		stop = stop.Try("apnea run")
	}
	if err := tx.save(tx.run.Tell(state.EventStopped, string(stop.Code), stop.Message)); err != nil {
		return err
	}
	stop.NeedsPerson = true
	return stop
}

func waysOn(r *state.Run, code fault.Code) []string {
	switch {
	case code == state.AgentBlocked:
		return []string{"apnea note --once 'Use your own judgement, and say what you chose.'"}
	case code == state.Stalled && r.Step == state.Planning:
		return []string{"apnea note --role planner 'Address every blocking finding.'", "apnea approve --i-am-human"}
	case code == state.Stalled:
		return []string{"apnea note --role planner 'Address every blocking finding.'", "apnea amend package --i-am-human"}
	}
	return nil
}

func (tx *txn) pausedAt(pause state.Pause) *fault.Error {
	r := tx.run
	file, what, look := r.Slot(state.KindPlan), "the plan is approved", "apnea show plan"
	if pause == state.PauseCommit {
		file, what, look = r.Review, "the phase is approved, and not yet committed", "apnea diff"
	}
	content, _ := tx.store.Text(file) // Without it there is only less evidence.
	return fault.New(state.Paused, "paused: %s", what).
		With(fault.Details{Step: string(r.Step), Artifact: file, Evidence: text.Head(artifact.Body(content))}).
		Try("apnea run", look, "apnea reject --i-am-human --reason 'Not this way.'")
}

// PausedOn returns what a person looks at during a pause: the plan, or the
// diff that is about to be committed.
func (e *Engine) PausedOn(ctx context.Context) (string, error) {
	saved, err := e.existing()
	if err != nil {
		return "", err
	}
	if saved.Run.Step == state.Committing {
		result, err := e.Diff(ctx, DiffRequest{})
		return result.Diff, err
	}
	plan, err := e.Draft(state.KindPlan)
	return artifact.Body(plan), err
}
