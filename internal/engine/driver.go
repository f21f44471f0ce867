package engine

import (
	"context"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// driver loops on Next. It holds no rule of the workflow, only the policy for
// retries, limits and stalls.
type driver struct {
	*Engine
	pauses   []state.Pause
	patience state.Patience
	// limited says until when each profile is rate limited.
	limited map[string]time.Time
}

// beat is what the driver does after a step, outside the lock.
type beat struct {
	done, wait bool
	// sleepUntil is the end of a rate limit.
	sleepUntil time.Time
}

func (d *driver) drive(ctx context.Context) error {
	for {
		next, err := operate(ctx, d.Engine, entry{name: "run"}, d.step)
		switch {
		case err != nil:
		case next.done:
			return nil
		case next.wait:
			err = d.waitOut(ctx)
		case !next.sleepUntil.IsZero():
			err = d.sleep(ctx, next.sleepUntil)
		}
		if err = d.halt(ctx, err); err != nil {
			return err
		}
	}
}

// step takes the action that is due, under one hold of the lock.
func (d *driver) step(tx *txn) (beat, error) {
	r := tx.run
	next := r.Next(tx.cfg.Cap)
	// Nobody is known to work on a manual dispatch, so the driver takes it over.
	if next.Verb == state.DoWait && r.Pending.Pane.ID == "" && tx.mode(r.Facts.Options) != state.Manual {
		next = state.Action{Verb: state.DoDispatch, Kind: next.Kind, Redeliver: true}
	}
	// An agent in a pane may have gone on by itself, or at the user's word.
	if next.Redeliver && tx.completes(tx.inspect(next.Kind, r.Pending.Artifact)) {
		next.Verb = state.DoWait
	}
	switch next.Verb {
	case state.DoNothing:
		return beat{done: true}, nil
	case state.DoWait:
		return beat{wait: true}, nil
	default:
	}
	if stop := d.reasonToStop(tx); stop != nil {
		return beat{}, tx.stopWith(stop)
	}
	if next.Verb == state.DoCommit {
		_, err := tx.commit(CommitRequest{})
		return beat{}, unlessRework(err)
	}
	return d.dispatch(tx, next)
}

// unlessRework drops the refusals after which the run has its own way on.
func unlessRework(err error) error {
	if fault.Is(err, VerifyFailed) || fault.Is(err, HookFailed) || fault.Is(err, TreeChanged) {
		return nil
	}
	return err
}

func (d *driver) reasonToStop(tx *txn) *fault.Error {
	r := tx.run
	if tx.store.Exists(stopFile) {
		return errAskedToStop()
	}
	if stall := r.Stall(); stall != nil {
		stall.Evidence = tx.findings()
		return stall
	}
	for _, pause := range d.pauses {
		if r.PauseHere(pause) {
			return tx.pausedAt(pause)
		}
	}
	return nil
}

func (d *driver) dispatch(tx *txn, next state.Action) (beat, error) {
	r := tx.run
	order := dispatching{DispatchRequest: DispatchRequest{Kind: next.Kind, Redeliver: next.Redeliver}}
	if _, err := tx.admit(order.DispatchRequest); err != nil {
		return beat{}, err
	}
	if over := r.OverBudget(tx.limits()); over != nil {
		return beat{}, over
	}
	if tx.mode(r.Facts.Options) != state.Manual {
		profile, free, err := d.available(tx, next.Kind.Role())
		if err != nil || !free.IsZero() {
			return beat{sleepUntil: free}, err
		}
		order.profile = &profile
	}
	if next.Kind == state.KindCodeReview && !next.Redeliver {
		r.Observe(tx.stamp)
		s, err := tx.snapshot()
		if err == nil {
			s, _, err = tx.verifyIfNeeded(s)
		}
		if err != nil {
			return beat{}, unlessRework(err)
		}
		order.tree = &s
	}
	sent, err := tx.dispatch(order)
	if err == nil && sent.Launch.Mode != state.Headless && !sent.Launch.Reused {
		tx.notice("%s", sent.Launch.line())
	}
	return beat{wait: true}, err
}

// waitOut waits for the pending turn, and returns nil if the run can go on.
func (d *driver) waitOut(ctx context.Context) error {
	_, waited := d.await(ctx, never, defaultPoll)
	if waited == nil || fault.Is(waited, state.GateWait) {
		return nil
	}
	saved, err := d.existing()
	if err != nil {
		return err
	}
	if r := saved.Run; r.Ends(waited) && d.patience.Retries(r) {
		return nil
	}
	return waited
}
