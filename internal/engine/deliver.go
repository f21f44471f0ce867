package engine

import (
	"strconv"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/state"
)

// delivery is an admitted turn on its way out.
type delivery struct {
	state.Admission
	// profile is zero for manual delivery.
	profile  harness.Profile
	task     artifact.Task
	handover state.Handover
	// pasted says that the prompt is typed into a pane, as one line.
	pasted bool
}

func (tx *Tx) roster() project.Roster { return tx.project.Roster(tx.config, tx.Run.Options) }

// deliver writes the task, saves the turn with its pane, and only then sends the
// prompt: whenever apnea dies, the state knows of every agent there is.
func (tx *Tx) deliver(d *delivery) (launch Launch, err error) {
	if err := tx.beginTurn(d); err != nil {
		return launch, err
	}
	tx.forgetSnapshot()
	if err := tx.clearArtifact(d); err != nil {
		return launch, err
	}
	if d.Mode != state.Manual {
		launch.Reused, err = tx.choosePane(d)
	}
	if err != nil {
		return launch, err
	}
	if err := tx.writeTask(d); err != nil {
		return launch, err
	}
	prompt := tx.promptFor(d)
	d.handover.Now = time.Now()
	if err := tx.save(tx.Run.Dispatch(d.Admission, d.handover)); err != nil {
		return launch, err
	}
	pane := d.handover.Pane
	launch = Launch{Mode: d.Mode, Profile: d.profile.Name, PaneID: pane.ID, Label: pane.Label, Reused: launch.Reused, Prompt: d.task.Prompt()}
	if d.Mode == state.Manual {
		return launch, nil
	}
	if err := tx.engine.agents(tx.Run, pane).Send(tx.ctx, pane, prompt); err != nil || d.Mode == state.Headless {
		return launch, err
	}
	status, _ := tx.probeAgent() // Without it the reply only lacks the way to the pane.
	launch.Attach = status.Attach
	return launch, nil
}

// clearArtifact makes sure that nothing which is there already can pass for the
// turn's artifact, and that both places for it exist.
func (tx *Tx) clearArtifact(d *delivery) error {
	role := d.Kind.Role()
	if err := tx.store.Collect(tx.Run, role, d.Artifact); err != nil {
		return err
	}
	// The file may be one that an unsaved acceptance still has to be found by.
	if tx.store.Exists(d.Artifact) {
		if err := tx.save(); err != nil {
			return err
		}
	}
	keptAs, err := tx.store.SetAside(d.Artifact)
	if err != nil {
		return err
	}
	if d.Again {
		d.task.Rejected = keptAs
	}
	return tx.store.OpenOutbox(role, d.Artifact)
}

func (tx *Tx) writeTask(d *delivery) error {
	if err := tx.store.WriteNoSync(d.task.File, []byte(d.task.Text())); err != nil {
		return err
	}
	tx.store.SyncBeforeSave(d.task.File)
	return tx.store.Relink()
}

// choosePane finds the pane for a turn: the role's own if it can be used again, or
// a new one.
func (tx *Tx) choosePane(d *delivery) (reused bool, err error) {
	r, role, profile := tx.Run, d.Kind.Role(), tx.roster().WithAccess(d.profile)
	seat, err := tx.seatFor(role, d.Mode)
	if err != nil {
		return false, err
	}
	tx.joinConversation(d, &seat)
	command, err := profile.Command(seat)
	if err != nil {
		return false, err
	}
	if err := tx.sealTurn(seat.Sandbox, command.Policy); err != nil {
		return false, err
	}
	artifactPath := tx.store.RealPath(d.Artifact)
	if command.Policy != nil {
		artifactPath = tx.store.OutboxPath(role, d.Artifact)
	}
	d.handover.Agent = profile.Name
	command.Set = append(command.Set, "APNEA_RUN_ID="+r.Key(), "APNEA_ROLE="+string(role))
	if d.Mode == state.Headless {
		command.Set = append(command.Set,
			"APNEA_KIND="+string(d.Kind), "APNEA_PHASE="+strconv.Itoa(r.Phase.Number), "APNEA_ROUND="+strconv.Itoa(d.Round),
			"APNEA_TASK="+tx.store.RealPath(d.task.File), "APNEA_ARTIFACT="+artifactPath)
	} else {
		d.handover.Fingerprint = string(d.Mode) + ":" + profile.Fingerprint(seat) + r.PaneTopic(d.Admission)
	}
	reused, err = tx.reusePane(role, &d.handover)
	d.pasted = reused || d.Mode != state.Headless && command.PromptArgs == nil
	if reused || err != nil {
		return reused, err
	}
	d.handover.Pane, err = panes.New(d.Mode, tx.engine.paneHost(r)).Open(tx.ctx, panes.Launch{Role: role, Dir: tx.project.Root, Command: command})
	return false, project.ExplainMissing(err, role, profile)
}

// reusePane takes the role's pane if it is idle and runs the same command, and
// otherwise closes it, so that a role never has two agents.
func (tx *Tx) reusePane(role state.Role, h *state.Handover) (bool, error) {
	old := tx.Run.RolePanes[role]
	if old.Fingerprint == nil {
		return false, nil
	}
	if err := tx.save(); err != nil {
		return false, err
	}
	status, err := tx.probeAtRest(old.Pane)
	if err != nil || status.Activity == panes.Gone {
		return false, tx.ctx.Err()
	}
	// A new login or key reaches only a new agent, and a discarded review needs one.
	ended := tx.Run.Attempt().Ended
	if status.Activity == panes.Idle && *old.Fingerprint == h.Fingerprint && (ended == nil || ended.Why != state.LoggedOut && ended.Why != state.Tainted) {
		h.Pane = old.Pane
		return true, nil
	}
	return false, tx.engine.agents(tx.Run, old.Pane).Close(tx.ctx, old.Pane)
}
