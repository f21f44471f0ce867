// Package engine holds the operations that change a run. Each works on a Tx, the
// run under its lock: it gathers facts, calls a transition of package state,
// saves, acts and saves again.
//
// The engine does not know who calls it. Callers differ only in the state.Policy
// that they give it, and they put its results into words themselves.
package engine

import (
	"context"
	"fmt"
	"time"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/state"
)

// Observer hears what happens while an operation runs. Either field may be nil.
type Observer struct {
	// OnEvent is called for each event once it is saved.
	OnEvent func(*state.Run, state.Event)
	// OnNotice gets whatever else a person who is waiting would want to know.
	OnNotice func(string)
}

// Engine works on one project for the length of one command.
type Engine struct {
	Project  *project.Project
	policy   state.Policy
	observer Observer
	relay    panes.Relay
	// knowsUsersFiles says that this command has looked for new files of the user's.
	knowsUsersFiles bool
	// Shared may be replaced before the first operation.
	Shared *Shared
	// Muted keeps the user's hooks from hearing of a run that is not their own.
	Muted bool
	// Warnings belong to the result of an operation, and Alerts hold however it
	// ends. Both collect only what no OnNotice has heard.
	Warnings, Alerts []string
}

// New makes an engine, and touches nothing yet.
func New(p *project.Project, policy state.Policy, observer Observer) *Engine {
	return &Engine{Project: p, policy: policy, observer: observer, Shared: &Shared{}}
}

// Close lets the engine's launcher go. An agent that is at work goes on.
func (e *Engine) Close() { e.relay.Close() }

// Notice tells the observer something that is of use only as it happens.
func (e *Engine) Notice(format string, args ...any) {
	if e.observer.OnNotice != nil {
		e.observer.OnNotice(fmt.Sprintf(format, args...))
	}
}

func (e *Engine) warn(line string)  { e.noticeOrKeep(&e.Warnings, line) }
func (e *Engine) alert(line string) { e.noticeOrKeep(&e.Alerts, line) }

func (e *Engine) noticeOrKeep(kept *[]string, line string) {
	if e.observer.OnNotice == nil {
		*kept = append(*kept, line)
	}
	e.Notice("%s", line)
}

// RunEnded is the refusal to change a past run.
const RunEnded fault.Code = "run_ended"

// Terms say how an operation gets the run.
type Terms struct {
	// Command names the operation to whoever finds the lock taken.
	Command string
	// Patience is how long to wait for the lock, if not defaultPatience.
	Patience time.Duration
	// AdmitAgents lets the run's own agents in.
	AdmitAgents bool
	// Confirm vouches for a state that the repository tracks, and for a rewritten
	// branch.
	Confirm bool
	// Glance marks a routine look at an agent that is at work. Unless something
	// comes of it, .apnea/ is left as it is: the agent may have stashed it.
	Glance bool
}

const defaultPatience = 3 * time.Second

// With runs an operation on the run, under its lock. Before that it finishes
// whatever a killed command left half done, and after it, it runs the user's hooks.
func (e *Engine) With(ctx context.Context, terms Terms, operation func(*Tx) error) error {
	if !e.Project.Store.Exists(e.Project.StateFile) {
		_, err := e.Project.LoadRun()
		return err
	}
	return e.withLock(ctx, terms, func(tx *Tx) error {
		if err := tx.open(terms); err != nil {
			return err
		}
		return operation(tx)
	})
}

// Apply is Engine.With for an operation that has a result.
func Apply[R any](ctx context.Context, e *Engine, terms Terms, operation func(*Tx) (R, error)) (result R, err error) {
	err = e.With(ctx, terms, func(tx *Tx) (err error) {
		result, err = operation(tx)
		return err
	})
	return result, err
}

// agents returns the back end of one of a run's panes.
func (e *Engine) agents(r *state.Run, pane state.Pane) panes.Backend {
	return panes.Of(pane, e.paneHost(r))
}

func (e *Engine) paneHost(r *state.Run) panes.Host {
	host := e.Project.Panes(r)
	host.Relay = &e.relay
	return host
}
