// Package driver takes a run to its end unattended. It asks the run what comes next,
// has the engine do that, and waits. It holds no rule of its own.
package driver

import (
	"context"
	"errors"
	"time"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/store"
)

// Request says which run to drive, and how.
type Request struct {
	// Start describes a new run. Without it, or if its goal is that of the run which
	// is under way, that run goes on: after a crash, the same command line works.
	Start   *engine.StartRequest
	Options state.Options
	Pauses  []state.Pause
	// Checks are added to a run that goes on.
	Checks []string
	// SharesProcess says that other drivers run in this process.
	SharesProcess bool
}

type driver struct {
	engine *engine.Engine
	waiter *engine.Waiter
	// dialogShown is set while the user has been told of an agent's dialog.
	dialogShown bool
}

// Drive drives a run until it is done, and returns it. The engine's policy should be
// state.Unattended. When a person is needed, the error says so.
func Drive(ctx context.Context, e *engine.Engine, req Request) (*state.Run, error) {
	d := &driver{engine: e, waiter: engine.NewWaiter(engine.DefaultPoll)}
	defer d.waiter.Close()
	started, err := d.startIfNew(ctx, req)
	if err != nil {
		return nil, err
	}
	command := "run"
	if req.SharesProcess {
		command = store.SharedDriver
	}
	lock, err := e.Project.Store.LockDriver(ctx, command)
	if fault.Is(err, fault.Busy) {
		return nil, fault.From(err).Try("apnea watch", "apnea stop")
	}
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if req.SharesProcess {
		var stopWatching context.CancelFunc
		ctx, stopWatching = untilStoppedNow(ctx, e.Project.Store.Home())
		defer stopWatching()
	}
	if !started {
		err = e.With(ctx, lockTerms(false), func(tx *engine.Tx) error { return d.resume(tx, req) })
	}
	if err == nil {
		err = d.loop(ctx)
	}
	if err != nil {
		return nil, d.halt(ctx, err)
	}
	return e.Project.LoadRun()
}

// lockTerms lets the driver wait its turn for as long as it takes.
func lockTerms(glance bool) engine.Terms {
	return engine.Terms{Command: "run", Patience: store.Forever, Glance: glance}
}

// rest is what the driver does between two holds of the lock.
type rest int

const (
	goOn rest = iota
	waitForTurn
	finished
)

func (d *driver) loop(ctx context.Context) error {
	for last := goOn; last != finished; {
		next, err := engine.Apply(ctx, d.engine, lockTerms(last == waitForTurn), d.advance)
		if limit, limited := errors.AsType[*engine.RateLimited](err); limited {
			err = d.waitOutLimit(ctx, limit)
		} else if err == nil && next == waitForTurn {
			err = d.waiter.Sleep(ctx, engine.DefaultPoll)
		}
		if err != nil {
			return err
		}
		last = next
	}
	return nil
}

// advance takes every action that is due, under one hold of the lock, so that their
// saves and snapshots are shared.
func (d *driver) advance(tx *engine.Tx) (rest, error) {
	var seen engine.Sighting
	var err error
	if tx.Run.Working() {
		seen, err = d.look(tx)
	}
	for err == nil && !tx.HooksDue() {
		switch next := tx.Next(); {
		case next.Verb == state.DoNothing:
			return finished, nil
		case next.Verb == state.DoWait, seen.SettlesIn > 0:
			d.waiter.Follow(tx, seen)
			return waitForTurn, nil
		default:
			err = d.take(tx, next)
		}
	}
	return goOn, err
}

func (d *driver) take(tx *engine.Tx, next state.Action) (err error) {
	switch next.Verb {
	case state.DoVerify:
		err = tx.PrepareReview()
	case state.DoCommit:
		_, err = tx.Commit(engine.CommitRequest{})
	case state.DoShortcut:
		err = tx.TakeShortcut(next.Kind)
	case state.DoDispatch:
		err = d.dispatch(tx, next)
	default:
		return next.Refusal
	}
	if engine.LeadsToRework(err) {
		return nil
	}
	return err
}

func (d *driver) dispatch(tx *engine.Tx, next state.Action) error {
	sent, err := tx.DispatchNext(next)
	if launch := sent.Launch; err == nil && launch.Mode != state.Headless && !launch.Reused {
		d.engine.Notice("%s", launch.Line())
	}
	return err
}

// look calls for a person, once, when an agent shows a dialog.
func (d *driver) look(tx *engine.Tx) (engine.Sighting, error) {
	role := tx.Run.Turn.Role
	seen, err := tx.Look(d.waiter.ArrivedWhole)
	dialog := err == nil && seen.Waiting() && seen.Agent.Activity == panes.Dialog
	if dialog && !d.dialogShown {
		line := narrate.Dialog(role, seen.Agent.Attach)
		d.engine.Notice("%s", line)
		err = tx.Halt(fault.New("dialog", "%s", line))
	}
	d.dialogShown = dialog
	return seen, err
}

// waitOutLimit sleeps through a rate limit, with a countdown. It returns early if the
// driver is asked to stop.
func (d *driver) waitOutLimit(ctx context.Context, limit *engine.RateLimited) error {
	until := limit.Until
	s := d.engine.Project.Store
	watch := s.WatchStop()
	defer watch.Close()
	for left := time.Until(until); left > 0 && !s.StopAsked(); left = time.Until(until) {
		d.engine.Notice("%s: trying again in %s, at %s", limit.Why.Hindrance(), left.Round(time.Second), until.Format(time.DateTime))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-watch.Changed:
		case <-time.After(min(left, time.Minute)):
		}
	}
	return nil
}
