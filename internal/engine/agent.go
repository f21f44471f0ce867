package engine

import (
	"time"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
)

// probeAgent looks at the turn's agent. If it has none, the status is empty.
func (tx *Tx) probeAgent() (panes.Status, error) {
	pane := tx.Run.Turn.Pane
	if pane.ID == "" {
		return panes.Status{}, nil
	}
	return tx.engine.agents(tx.Run, pane).Probe(tx.ctx, pane)
}

// probeAtRest probes a pane whose turn is over. Its agent gets a while to finish
// the words that follow its artifact.
func (tx *Tx) probeAtRest(pane state.Pane) (panes.Status, error) {
	const patience, interval = 20 * time.Second, 200 * time.Millisecond
	backend := tx.engine.agents(tx.Run, pane)
	for until := time.Now().Add(patience); ; time.Sleep(interval) {
		status, err := backend.Probe(tx.ctx, pane)
		if err != nil || status.Activity != panes.Working || time.Now().After(until) || tx.ctx.Err() != nil {
			return status, err
		}
	}
}

// closeAgent ends the turn's agent, and returns how it ended.
func (tx *Tx) closeAgent() (panes.Status, error) {
	if pane := tx.Run.Turn.Pane; pane.ID != "" {
		if err := tx.engine.agents(tx.Run, pane).Close(tx.ctx, pane); err != nil {
			return panes.Status{}, err
		}
	}
	return tx.probeAgent()
}

// closePanes closes the panes that the run opened, as far as it can.
func (tx *Tx) closePanes() {
	for _, pane := range tx.Run.OpenedPanes {
		if err := tx.engine.agents(tx.Run, pane).Close(tx.ctx, pane); err != nil {
			tx.engine.warn("could not close the pane " + pane.ID + ": " + fault.From(err).Message)
		}
	}
}

func (tx *Tx) lastWords(status panes.Status) string {
	pane := tx.Run.Turn.Pane
	if status.Report.LastWords != "" || pane.ID == "" {
		return status.Report.LastWords
	}
	tail, _ := tx.engine.agents(tx.Run, pane).Tail(tx.ctx, pane) // Without it there is only less evidence.
	return text.Tail(tail)
}

// observation is one look at a turn, with what it was made from.
type observation struct {
	state.Observation
	status   panes.Status
	document project.Document
}

// observeWith reads the artifact after the agent has been probed: once the agent is
// over, the file is final.
func (tx *Tx) observeWith(status panes.Status, probeErr error) observation {
	document, arrival := tx.project.ReadArrival(tx.Run)
	now := time.Now()
	return observation{status: status, document: document, Observation: state.Observation{
		Now: now, Agent: agentState(status, probeErr), IdleFor: status.IdleFor, ShowsFailure: status.Report.Class != "",
		Unprompted: !status.Prompted.IsZero() && status.Prompted.UnixMilli() < tx.Run.Turn.Began().UnixMilli(),
		Artifact:   document.State(), ArtifactAge: now.Sub(arrival.Changed).Abs(), ArrivedWhole: arrival.Renamed,
	}}
}

func agentState(status panes.Status, probeErr error) state.AgentState {
	switch {
	case probeErr != nil:
		return state.AgentUnreachable
	case status.Activity.Over():
		return state.AgentOver
	case status.Activity == panes.Working:
		return state.AgentWorking
	case status.Activity == panes.Idle:
		return state.AgentIdle
	case status.Activity == panes.Dialog:
		return state.AgentAsking
	}
	return state.AgentUnseen
}

// usageOf is what the turn's attempt consumed. Only a headless agent reports its
// own lifetime.
func (tx *Tx) usageOf(status panes.Status) state.Usage {
	turn := tx.Run.Turn
	used := status.Report.UsageSince(turn.Conversation.Totals)
	if turn.StartedAt != nil && (used.Millis == 0 || turn.Mode != state.Headless) {
		used.Millis = max(0, time.Since(turn.Began()).Milliseconds())
	}
	return used
}
