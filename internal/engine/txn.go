package engine

import (
	"context"
	"fmt"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/vcs"
)

// Codes of refusals that any operation may give.
const (
	AgentForbidden fault.Code = "agent_forbidden"
	HumanRequired  fault.Code = "human_required"
	TrackedState   fault.Code = "tracked_state"
	RunEnded       fault.Code = "run_ended"
)

// lockPatience is how long a command waits for another one.
const lockPatience = 3 * time.Second

// txn is one operation's hold on the run.
type txn struct {
	*Engine
	ctx   context.Context
	lock  *disk.Lock
	saved *store.Saved
	run   *state.Run
	// unsaved is an adoption that the next save takes along.
	unsaved *state.Event
	events  []state.Event
	// warnings are lines for the reply.
	warnings []string
}

// entry says on which terms an operation gets the run.
type entry struct {
	name string
	// agents lets the run's own agents in.
	agents bool
	// confirm vouches for a state that the repository tracks, and for a
	// rewritten branch.
	confirm bool
	// patience replaces lockPatience. The driver always waits its turn.
	patience time.Duration
}

// operate runs an operation on the run, under its lock.
func operate[R any](ctx context.Context, e *Engine, in entry, op func(*txn) (R, error)) (result R, err error) {
	if err := e.locate(); err != nil {
		return result, err
	}
	if !e.store.Exists(e.stateFile) {
		_, err := e.existing()
		return result, err
	}
	return locked(ctx, e, in, func(tx *txn) (R, error) {
		if err := tx.open(in); err != nil {
			return result, err
		}
		return op(tx)
	})
}

// locked runs an operation under the lock, with no run loaded yet.
func locked[R any](ctx context.Context, e *Engine, in entry, op func(*txn) (R, error)) (result R, err error) {
	if e.stateFile != store.StateFile {
		return result, fault.New(RunEnded, "the run %s has ended, and can only be looked at", e.host.Run)
	}
	if err := e.store.Init(); err != nil {
		return result, err
	}
	patience := lockPatience
	if in.patience > 0 || e.driving != nil {
		patience = in.patience
	}
	lock, err := e.store.Lock(ctx, store.RunLock, in.name, patience)
	if err != nil {
		return result, err
	}
	tx := &txn{Engine: e, ctx: ctx, lock: lock}
	defer func() {
		lock.Release()
		e.announce(ctx, tx.run, tx.events)
	}()
	return op(tx)
}

// open loads the run, and finishes what a killed command left half done.
func (tx *txn) open(in entry) (err error) {
	if tx.saved, err = tx.existing(); err != nil {
		return err
	}
	tx.run = tx.saved.Run
	if !in.agents {
		if err := tx.refuseAgent(tx.run, in.name); err != nil {
			return err
		}
	}
	if !vcs.Has(tx.root, tx.backend) {
		return fault.New(vcs.NoRepository, "the run was started with %s, but %s has no .%[1]s any more; bring that back, or abandon the run", tx.backend, tx.root).Try("apnea abandon")
	}
	if _, err := tx.config(); err != nil {
		return err
	}
	if err := tx.trust(in.confirm); err != nil {
		return err
	}
	if err := tx.adopt(); err != nil {
		return err
	}
	if tx.run.Facts.Starting {
		return tx.finishStart()
	}
	if in.confirm {
		if err := tx.acceptHistory(); err != nil {
			return err
		}
	}
	if err := tx.payPlan(); err != nil {
		return err
	}
	return tx.recoverByproducts()
}

// save commits a transition. reliesOn names files that must be durable first.
func (tx *txn) save(e state.Event, reliesOn ...string) error {
	e, err := tx.store.Save(tx.saved, e, reliesOn...)
	if err != nil {
		return err
	}
	tx.unsaved, tx.events = nil, append(tx.events, e)
	if tx.host.OnEvent != nil {
		tx.host.OnEvent(tx.run, e)
	}
	return nil
}

// apply saves a transition that may have refused.
func (tx *txn) apply(e state.Event, err error) error {
	if err != nil {
		return err
	}
	return tx.save(e)
}

func (tx *txn) summary(format string, args ...any) reply.Summary {
	return reply.Summary{Message: fmt.Sprintf(format, args...), Lines: tx.warnings, Guide: tx.guide(tx.run)}
}

func (tx *txn) warn(line string) {
	tx.warnings = append(tx.warnings, line)
	if tx.driving != nil {
		tx.notice("%s", line)
	}
}

// refuseAgent keeps a run's own agents from moving it.
func (e *Engine) refuseAgent(r *state.Run, command string) error {
	if e.host.Env.Get("APNEA_RUN_ID") != r.Key() {
		return nil
	}
	return fault.New(AgentForbidden, "an agent of this run may read it and call `apnea verify`, but not `apnea %s`; write your artifact and stop", command)
}

// Human is the flag by which a script vouches that a person decided.
type Human struct {
	IAmHuman bool `json:"-" flag:"i-am-human" help:"state that a person decided this; not needed on a terminal"`
}

func (e *Engine) human(h Human) bool { return h.IAmHuman || e.host.Terminal }

func (e *Engine) needHuman(h Human, command string) error {
	if e.human(h) {
		return nil
	}
	return fault.New(HumanRequired, "`apnea %s` is a person's decision; run it on a terminal, or add --i-am-human", command)
}
