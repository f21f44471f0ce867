package engine

import (
	"cmp"
	"fmt"
	"time"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/state"
)

// Sighting is what a look at a turn came to. If neither Accepted nor Ended is set,
// the turn is still under way.
type Sighting struct {
	// Run is the run as the look left it.
	Run      *state.Run
	Kind     state.Kind
	Artifact string
	Accepted *state.Result
	Ended    *state.Ending
	// JustEnded says that this very look recorded the ending.
	JustEnded bool

	Agent panes.Status
	// Problem says why an artifact that is there already is not accepted.
	Problem string
	// SettlesIn is set while the artifact may still be growing.
	SettlesIn time.Duration
}

// Waiting reports whether the turn is still under way.
func (s Sighting) Waiting() bool { return s.Accepted == nil && s.Ended == nil }

// Look takes one look at the turn, and acts on the waiting policy. arrivedWhole
// says that a watch saw the artifact appear by a rename.
func (tx *Tx) Look(arrivedWhole bool) (Sighting, error) {
	r := tx.Run
	if err := r.CanWaitForTurn(); err != nil {
		return Sighting{}, err
	}
	sighting := Sighting{Run: r, Kind: r.Step.Kind(), Artifact: r.Turn.Artifact}
	endedBefore := r.Turn.Ended != nil
	seen := tx.observeWith(tx.probeAgent())
	seen.ArrivedWhole = seen.ArrivedWhole || arrivedWhole && seen.document.Parses()
	decision := r.Turn.Decide(seen.Observation)
	if decision == state.KeepWaiting {
		sighting.SettlesIn = max(0, r.Turn.SettlesIn(seen.Observation))
		tx.store.ReopenOutbox(r.Turn)
	}
	accepted, err := tx.act(decision, seen)
	sighting.Accepted = accepted
	sighting.Agent = seen.status
	sighting.Problem = seen.document.Problem
	if accepted == nil && decision != state.KeepWaiting {
		sighting.Ended = r.Attempt().Ended
		sighting.JustEnded = sighting.Ended != nil && !endedBefore
	}
	return sighting, err
}

func (tx *Tx) act(decision state.WaitDecision, seen observation) (accepted *state.Result, err error) {
	switch decision {
	case state.TakeArtifact:
		return tx.acceptArtifact(seen)
	case state.CloseAgent:
		return tx.closeAndAccept()
	case state.TimeOut:
		return tx.timeOut(seen)
	case state.EndAttempt:
		err = tx.endAttempt(tx.explainEnding(seen), seen.status)
	case state.Nudge:
		err = tx.nudge(seen.Now)
	case state.Extend:
		err = tx.save(tx.Run.Extend(seen.Now, tx.config.Timeout(string(tx.Run.Step))))
	case state.KeepWaiting, state.AlreadyEnded:
	}
	return nil, err
}

// closeAndAccept reads the artifact again, since the agent may have touched it on
// its way out.
func (tx *Tx) closeAndAccept() (*state.Result, error) {
	status, err := tx.closeAgent()
	if err != nil {
		return nil, err
	}
	seen := tx.observeWith(status, nil)
	if !seen.document.Parses() {
		return nil, tx.endAttempt(tx.explainEnding(seen), status)
	}
	return tx.acceptArtifact(seen)
}

func (tx *Tx) nudge(now time.Time) error {
	r := tx.Run
	if err := tx.save(r.Nudge(now)); err != nil {
		return err
	}
	prompt := "apnea is still waiting for " + tx.store.OutboxPath(r.Turn.Role, r.Turn.Artifact) + " - finish your task and write that file."
	if r.Turn.Task != "" {
		prompt += " The task is in " + tx.store.RealPath(r.Turn.Task)
	}
	if err := tx.store.OpenOutbox(r.Turn.Role, r.Turn.Artifact); err != nil {
		return err
	}
	if err := tx.engine.agents(r, r.Turn.Pane).Send(tx.ctx, r.Turn.Pane, prompt); err != nil {
		tx.engine.warn("could not remind the agent: " + fault.From(err).Message)
	}
	return nil
}

func (tx *Tx) timeOut(seen observation) (*state.Result, error) {
	r := tx.Run
	words := tx.lastWords(seen.status)
	status, err := tx.closeAgent()
	if err != nil {
		status = seen.status
	}
	seen = tx.observeWith(status, nil)
	if seen.document.Parses() {
		return tx.acceptArtifact(seen)
	}
	message := fmt.Sprintf("the %s's deadline passed with no acceptable %s; redeliver, or raise timeouts_ms.%s", r.Turn.Role, r.Turn.Artifact, r.Step)
	return nil, tx.endAttempt(state.Ending{Why: state.TimedOut, Message: message, Evidence: cmp.Or(seen.document.Problem, words)}, status)
}
