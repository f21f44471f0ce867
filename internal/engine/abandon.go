package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

// AbandonRequest ends a run.
type AbandonRequest struct {
	// Confirm is a preview's token, or "".
	Confirm string
	// StoppedWork and Corrupt are the caller's word that no agent is at work, and that
	// a state which cannot be read may go. Yes stands for both, and stops the work.
	StoppedWork, Corrupt, Yes bool
	StopPanes                 bool
	Reason                    string
}

// Abandonment is what abandoning a run sets aside, and once done, where that went.
type Abandonment struct {
	Confirmation string          `json:"confirmation"`
	RunID        *string         `json:"run_id"`
	Corrupt      bool            `json:"corrupt"`
	Role         *state.Role     `json:"pending_role"`
	PaneID       *string         `json:"pending_pane_id"`
	Artifact     *string         `json:"pending_artifact"`
	Delivery     *state.Delivery `json:"pending_delivery"`
	Commit       *state.Intent   `json:"pending_commit"`
	LastError    *string         `json:"last_error"`
	Acquired     []state.Pane    `json:"acquired_panes"`
	Backup       string          `json:"backup,omitempty"`
	Audit        string          `json:"audit,omitempty"`

	// Run is nil if the state cannot be read, and Unreadable then says why.
	Run        *state.Run `json:"-"`
	Unreadable error      `json:"-"`
}

type audit struct {
	Version int    `json:"version"`
	At      int64  `json:"at"`
	Reason  string `json:"reason,omitempty"`
	Abandonment
}

// PreviewAbandon changes nothing. It works on any state, even one that cannot be read.
func (e *Engine) PreviewAbandon() (Abandonment, error) {
	p := e.Project
	info, err := p.Store.Stat(p.StateFile)
	if fault.Is(err, fault.BadFile) {
		return Abandonment{}, err
	}
	if err != nil {
		return Abandonment{}, project.ErrNoRun()
	}
	data, err := p.Store.Read(p.StateFile)
	if err != nil {
		data = fmt.Append(nil, info.Mode(), info.Size(), info.ModTime())
	}
	token := store.Hash(data)
	r, err := p.LoadRun()
	if err != nil {
		return Abandonment{Confirmation: token, Corrupt: true, Unreadable: err, Acquired: []state.Pane{}}, nil
	}
	wire := r.Wire()
	return Abandonment{
		Confirmation: token, Run: r, RunID: state.OrNull(r.ID), Role: wire.Role, PaneID: wire.PaneID, Artifact: wire.Artifact,
		Delivery: wire.Delivery, Commit: wire.Commit, LastError: wire.LastError, Acquired: append([]state.Pane{}, r.OpenedPanes...),
	}, nil
}

// ConfirmCommand is the line that abandons the run as it was previewed.
func (a Abandonment) ConfirmCommand() string {
	line := "apnea abandon --confirm " + a.Confirmation + " --stopped-work"
	if a.Corrupt {
		line += " --acknowledge-corrupt"
	}
	return line
}

// Abandon ends a run in any state. Its branch, commits, artifacts and uncommitted
// work all stay.
func (e *Engine) Abandon(ctx context.Context, req AbandonRequest) (Abandonment, error) {
	preview, err := e.PreviewAbandon()
	if err == nil && preview.Run != nil {
		err = e.Project.RefuseAgent(preview.Run, "abandon")
	}
	if err != nil {
		return preview, err
	}
	if err := req.check(preview); err != nil {
		return preview, err
	}
	if err := e.stopWork(ctx, req); err != nil {
		return preview, err
	}
	err = e.withLock(ctx, Terms{Command: "abandon"}, func(tx *Tx) (err error) {
		preview, err = e.PreviewAbandon()
		// Stopping the work has changed the state, so --yes cannot hold to its token.
		if err == nil && !req.Yes {
			err = req.check(preview)
		}
		if err != nil {
			return err
		}
		return tx.retire(&preview, req)
	})
	return preview, err
}

func (req AbandonRequest) check(preview Abandonment) error {
	switch {
	case req.Confirm != "" && req.Confirm != preview.Confirmation:
		return fault.Gate(state.GateAbandon, "the state has changed since that preview; look again").Try("apnea abandon")
	case !req.Yes && !req.StoppedWork:
		return fault.Gate(state.GateAbandon, "make sure that no agent is at work, and add --stopped-work").Try(preview.ConfirmCommand())
	case !req.Yes && preview.Corrupt && !req.Corrupt:
		return fault.Gate(state.GateAbandon, "the state cannot be read, so apnea cannot tell what is running; add --acknowledge-corrupt").Try(preview.ConfirmCommand())
	}
	return nil
}

// stopWork ends the driver and the agent where the request allows that, and refuses
// if either is provably still there.
func (e *Engine) stopWork(ctx context.Context, req AbandonRequest) error {
	running := fault.Gate(state.GateAbandon, "the run is still being worked on; stop that first, or use --yes").Try("apnea abandon --yes")
	if e.Project.Store.Driver() != 0 && !req.Yes {
		return running
	}
	if _, err := e.StopDriver(ctx, true); err != nil {
		return err
	}
	r, _ := e.Project.LoadRun() // A state that cannot be read names no agent.
	if r == nil || !r.HasAgent() {
		return nil
	}
	pane := r.Turn.Pane
	backend, startedByUs := e.agents(r, pane), r.Turn.Mode != ""
	if req.Yes || req.StopPanes {
		if err := backend.Close(ctx, pane); startedByUs {
			return err
		}
		return nil
	}
	if status, err := backend.Probe(ctx, pane); err == nil && startedByUs && status.Activity == panes.Working {
		return running
	}
	return nil
}

// retire writes the audit first, so that no backup is ever without one.
func (tx *Tx) retire(done *Abandonment, req AbandonRequest) error {
	tx.Run = done.Run
	if tx.Run != nil && (req.Yes || req.StopPanes) {
		tx.closePanes()
	}
	if tx.Run != nil && tx.Run.Working() {
		if err := tx.store.Collect(tx.Run, tx.Run.Turn.Role, tx.Run.Turn.Artifact); err != nil {
			return err
		}
	}
	if tx.Run != nil {
		if err := tx.store.CloseOutboxes(tx.Run); err != nil {
			return err
		}
		if err := tx.discardCopies(); err != nil {
			tx.engine.alert("the copies of your files stay in " + tx.project.CopiesFolder(tx.Run.Key()) + ": " + fault.From(err).Message)
		}
	}
	now := time.Now()
	done.Backup = store.AbandonedPath(now, uuid.NewString())
	done.Audit = done.Backup + ".audit.json"
	record, err := json.MarshalIndent(audit{Version: 1, At: now.UnixMilli(), Reason: req.Reason, Abandonment: *done}, "", "  ")
	if err != nil {
		return err
	}
	if err := tx.store.WriteAtomic(done.Audit, append(record, '\n')); err != nil {
		return err
	}
	if err := tx.store.Retire(done.Backup); err != nil {
		return err
	}
	tx.seals = nil
	_ = tx.sealFile().Save(nil) // Removing them cannot fail.
	if tx.Run != nil {
		tx.engine.forgetSandbox(tx.Run.Key())
		_ = tx.store.Remark(tx.Run, tx.Run.Remark(state.EventAbandoned, "", req.Reason)) // The audit is the record.
	}
	return nil
}
