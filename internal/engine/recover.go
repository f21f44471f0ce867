package engine

import (
	"reflect"
	"slices"
	"time"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// Recover does all that needs no decision: it completes a commit that is under
// way, accepts a finished artifact, or records that its agent is gone. It starts no
// agent, and returns what has happened under this lock.
func (tx *Tx) Recover() ([]state.Event, error) {
	if err := tx.repairBriefs(); err != nil {
		return nil, err
	}
	var err error
	switch r := tx.Run; {
	case r.Commit != nil:
		_, err = tx.completeCommit()
	case r.Step == state.Done:
		err = tx.closeDown()
	case r.Working():
		err = tx.settleTurn()
	}
	if fault.Is(err, TreeChanged) {
		err = nil
	}
	return slices.Concat(tx.events, tx.unsaved), err
}

// closeDown removes what a run that is done no longer needs.
func (tx *Tx) closeDown() error {
	tx.closePanes()
	tx.engine.forgetSandbox(tx.Run.Key())
	return tx.store.CloseOutboxes(tx.Run)
}

// settleTurn takes a look at the turn, and a second if its artifact is very fresh.
func (tx *Tx) settleTurn() error {
	seen, err := tx.Look(false)
	if err == nil && seen.SettlesIn > 0 && seen.SettlesIn <= state.QuietTime {
		time.Sleep(seen.SettlesIn)
		_, err = tx.Look(false)
	}
	return err
}

// Choose changes the run's options, if the given ones differ from them.
func (tx *Tx) Choose(given state.Options) {
	if !reflect.DeepEqual(given.Over(tx.Run.Options), tx.Run.Options) {
		tx.record(tx.Run.Choose(given))
	}
}

// CheckRoster makes sure that every role's agent can be started under these
// further options, and returns a line on each.
func (tx *Tx) CheckRoster(given state.Options) ([]string, error) {
	options := given.Over(tx.Run.Options)
	return tx.project.Roster(tx.config, options).Check(tx.policy().ModeFor(options))
}

// Drive records that a driver takes the run on, unless it is done.
func (tx *Tx) Drive(pauses []state.Pause) {
	if tx.Run.Step != state.Done {
		tx.record(tx.Run.Drive(pauses))
	}
}
