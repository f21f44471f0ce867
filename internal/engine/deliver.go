package engine

import (
	"path"
	"strconv"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/store"
)

// deliver writes the task, saves the turn with its pane, and only then sends
// the prompt: whenever apnea dies, the state knows of every agent there is.
func (tx *txn) deliver(turn state.Turn, task artifact.Task, h state.Handover, d dispatching) (Launch, error) {
	launch := Launch{Mode: h.Mode}
	if h.Mode != state.Manual {
		var err error
		if launch.Reused, err = tx.place(turn, task, &h, d.profile); err != nil {
			return launch, err
		}
	}
	kept, err := tx.store.Clear(turn.Artifact)
	if err != nil {
		return launch, err
	}
	if turn.Again {
		task.Rejected = kept
	}
	if err := tx.store.Put(task.File, []byte(task.Text())); err != nil {
		return launch, err
	}
	written := []string{task.File}
	for _, diff := range []string{task.Diff, task.Since} {
		if diff != "" {
			written = append(written, diff)
		}
	}
	h.Task, h.Now = task.File, time.Now()
	if err := tx.save(tx.run.Dispatch(turn, h), written...); err != nil {
		return launch, err
	}
	launch.Prompt, launch.Profile, launch.PaneID, launch.Label = task.Prompt(), h.Agent, h.Pane.ID, h.Pane.Label
	if h.Mode == state.Manual {
		return launch, nil
	}
	if err := tx.backendOf(tx.run, h.Pane).Send(tx.ctx, h.Pane, launch.Prompt); err != nil || h.Mode == state.Headless {
		return launch, err
	}
	if status, err := tx.probe(); err == nil {
		launch.Attach = status.Attach
	}
	return launch, nil
}

// place finds the pane for a turn: the role's own if it can be used again, or
// a new one.
func (tx *txn) place(turn state.Turn, task artifact.Task, h *state.Handover, chosen *harness.Profile) (reused bool, err error) {
	r, role := tx.run, turn.Kind.Role()
	if chosen == nil {
		profile, err := tx.profile(r.Facts.Options, role)
		if err != nil {
			return false, err
		}
		chosen = &profile
	}
	profile, seat := withAccess(*chosen, r.Facts.Options), tx.seat(role, h.Mode)
	command, err := profile.Command(seat)
	if err != nil {
		return false, err
	}
	h.Agent = profile.Name
	command.Set = append(command.Set, "APNEA_RUN_ID="+r.Key(), "APNEA_ROLE="+string(role))
	if h.Mode == state.Headless {
		command.Set = append(command.Set,
			"APNEA_KIND="+string(turn.Kind), "APNEA_PHASE="+strconv.Itoa(r.Phase), "APNEA_ROUND="+strconv.Itoa(turn.Round),
			"APNEA_TASK="+tx.store.Abs(task.File), "APNEA_ARTIFACT="+tx.store.Abs(turn.Artifact))
	} else {
		h.Fingerprint = string(h.Mode) + ":" + profile.Fingerprint(seat)
	}
	if reused, err = tx.reuse(role, h); reused || err != nil {
		return reused, err
	}
	h.Pane, err = panes.New(h.Mode, tx.paneHost(r)).Open(tx.ctx, panes.Launch{Role: role, Dir: tx.root, Command: command})
	return false, missingAgent(err, role, profile)
}

// reuse takes the role's pane if it is idle and runs the same command, and
// otherwise closes it, so that a role never has two agents.
func (tx *txn) reuse(role state.Role, h *state.Handover) (bool, error) {
	old := tx.run.RolePanes[role]
	if old.Fingerprint == nil {
		return false, nil
	}
	backend := tx.backendOf(tx.run, old.Pane)
	status, err := tx.atRest(old.Pane)
	if err != nil || status.Activity == panes.Gone {
		return false, tx.ctx.Err()
	}
	// A new login or key reaches only a new agent.
	ended := tx.run.Facts.Attempt.Ended
	if status.Activity == panes.Idle && *old.Fingerprint == h.Fingerprint && (ended == nil || ended.Why != state.LoggedOut) {
		h.Pane = old.Pane
		return true, nil
	}
	return false, backend.Close(tx.ctx, old.Pane)
}

// atRest probes a pane whose turn is over. Its agent gets a while to finish the
// words that follow its artifact.
func (tx *txn) atRest(pane state.Pane) (panes.Status, error) {
	const patience, glance = 20 * time.Second, 200 * time.Millisecond
	backend := tx.backendOf(tx.run, pane)
	for until := time.Now().Add(patience); ; time.Sleep(glance) {
		status, err := backend.Probe(tx.ctx, pane)
		if err != nil || status.Activity != panes.Working || time.Now().After(until) || tx.ctx.Err() != nil {
			return status, err
		}
	}
}

func (e *Engine) paneHost(r *state.Run) panes.Host {
	dir, _ := e.store.Dir() // The run was read from it.
	return panes.Host{Dir: dir, Folder: store.Name(path.Join(r.Dir(), "agents")), Self: e.host.Self, Env: e.host.Env, Relay: &e.relay}
}

func (e *Engine) backendOf(r *state.Run, p state.Pane) panes.Backend {
	return panes.Of(p, e.paneHost(r))
}

// probe looks at the pending turn's agent. With none, the status is empty.
func (tx *txn) probe() (panes.Status, error) {
	pane := tx.run.Pending.Pane
	if pane.ID == "" {
		return panes.Status{}, nil
	}
	return tx.backendOf(tx.run, pane).Probe(tx.ctx, pane)
}

// closeAgent ends the pending turn's agent, and returns how it ended.
func (tx *txn) closeAgent() (panes.Status, error) {
	if pane := tx.run.Pending.Pane; pane.ID != "" {
		if err := tx.backendOf(tx.run, pane).Close(tx.ctx, pane); err != nil {
			return panes.Status{}, err
		}
	}
	return tx.probe()
}

// closePanes closes the panes that the run opened, as far as it can.
func (tx *txn) closePanes() {
	for _, pane := range tx.run.Acquired {
		if err := tx.backendOf(tx.run, pane).Close(tx.ctx, pane); err != nil {
			tx.warn("could not close the pane " + pane.ID + ": " + fault.From(err).Message)
		}
	}
}
