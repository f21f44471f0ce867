package engine

import (
	"cmp"
	"fmt"
	"time"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/state"
)

const (
	// quiet is how long a file written in place must rest before it is read.
	quiet = 250 * time.Millisecond
	// exitGrace is how long a headless agent may outlive its artifact.
	exitGrace = 7 * time.Second
	// errorRest is how long a pane must rest on an error before it is believed:
	// clients show errors that they go on to get over.
	errorRest = 3 * time.Second
)

// look is one look at the pending turn, which may end it. The agent is probed
// before the file is read: once the agent is over, the file is final.
func (tx *txn) look(v *vigil) (WaitResult, error) {
	kind, err := tx.run.Awaited()
	if err != nil {
		return WaitResult{}, err
	}
	if err := tx.flush(); err != nil {
		return WaitResult{}, err
	}
	status, _ := tx.probe() // A failed probe proves nothing, so the wait goes on.
	found := tx.inspect(kind, tx.run.Pending.Artifact)
	ready := found.exists && tx.settled(v, status, found)
	if ready && found.acceptable() && tx.headlessAtWork(status) {
		if status, err = tx.closeAgent(); err != nil {
			return WaitResult{}, err
		}
		found = tx.inspect(kind, tx.run.Pending.Artifact)
	}
	switch ended := tx.run.Facts.Attempt.Ended; {
	case ready && found.acceptable():
		return tx.take(v, found, status)
	case found.acceptable():
		return tx.stillWaiting(tx.run, status, ""), nil
	case ended != nil:
		return WaitResult{}, ended.Refusal()
	case status.Activity.Over(), status.Activity == panes.Idle && (ready || status.Report.Class != "" && status.IdleFor >= errorRest):
		return tx.fail(v, tx.classify(status, found), status)
	}
	return tx.rule(v, status, found)
}

func (tx *txn) headlessAtWork(status panes.Status) bool {
	return tx.run.Facts.Attempt.Mode == state.Headless && !status.Activity.Over()
}

// settled reports whether the artifact has stopped growing, and otherwise asks
// for another look when it may have.
func (tx *txn) settled(v *vigil, status panes.Status, found document) bool {
	arrival, err := tx.store.Arrival(tx.run.Pending.Artifact)
	if err != nil || status.Activity.Over() {
		return true
	}
	rest := quiet
	if tx.headlessAtWork(status) {
		rest = exitGrace
	} else if arrival.Renamed || v.renamed && found.acceptable() {
		return true
	}
	left := rest - time.Since(arrival.Changed).Abs()
	if left > 0 {
		v.again = min(v.again, left)
	}
	return left <= 0
}

// rule applies the waiting policy to a turn with no acceptable artifact.
func (tx *txn) rule(v *vigil, status panes.Status, found document) (WaitResult, error) {
	r, now := tx.run, time.Now()
	timeout := tx.cfg.Timeout(string(r.Step))
	sight := state.Sight{Busy: status.Activity == panes.Working, Idle: status.Activity == panes.Idle, IdleFor: status.IdleFor}
	if began := r.Pending.StartedAt; began != nil && !status.Prompted.IsZero() {
		sight.Unprompted = status.Prompted.UnixMilli() < *began
	}
	var err error
	switch r.Pending.Rule(now, sight) {
	case state.Nudge:
		err = tx.nudge(now)
	case state.Extend:
		err = tx.save(r.Extend(now, timeout))
	case state.GiveUp:
		return tx.timeOut(v, status)
	case state.KeepWaiting:
	}
	dialog := status.Activity == panes.Dialog
	if dialog && !v.dialog && tx.driving != nil && err == nil {
		line := dialogLine(r.Pending.Role, status)
		tx.notice("%s", line)
		err = tx.save(r.Tell(state.EventStopped, "dialog", line))
	}
	v.dialog = dialog
	return tx.stillWaiting(r, status, found.problem), err
}

func (tx *txn) nudge(now time.Time) error {
	r := tx.run
	if err := tx.save(r.Nudge(now)); err != nil {
		return err
	}
	prompt := "apnea is still waiting for " + tx.store.Abs(r.Pending.Artifact) + " - finish your task and write that file."
	if task := r.Facts.Attempt.Task; task != "" {
		prompt += " The task is in " + tx.store.Abs(task)
	}
	if err := tx.backendOf(r, r.Pending.Pane).Send(tx.ctx, r.Pending.Pane, prompt); err != nil {
		tx.warn("could not remind the agent: " + fault.From(err).Message)
	}
	return nil
}

func (tx *txn) timeOut(v *vigil, status panes.Status) (WaitResult, error) {
	r := tx.run
	words := tx.lastWords(status)
	if closed, err := tx.closeAgent(); err == nil {
		status = closed
	}
	found := tx.inspect(r.Step.Kind(), r.Pending.Artifact)
	if found.acceptable() {
		return tx.take(v, found, status)
	}
	message := fmt.Sprintf("the %s's deadline passed with no acceptable %s; redeliver, or raise timeouts_ms.%s", r.Pending.Role, r.Pending.Artifact, r.Step)
	return tx.fail(v, state.Ending{Why: state.TimedOut, Message: message, Evidence: cmp.Or(found.problem, words)}, status)
}
