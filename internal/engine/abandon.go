package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/google/uuid"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
)

// AbandonRequest previews the end of a run, or with Confirm or Yes ends it.
type AbandonRequest struct {
	Confirm     string `json:"-" flag:"confirm" help:"the preview's token; acts only if the state has not changed since"`
	StoppedWork bool   `json:"-" flag:"stopped-work" help:"state that no agent is at work any more"`
	StopPanes   bool   `json:"-" flag:"stop-panes" help:"close the panes that the run opened"`
	Corrupt     bool   `json:"-" flag:"acknowledge-corrupt" help:"go ahead although the state cannot be read"`
	Yes         bool   `json:"-" flag:"yes" help:"stop apnea's own agents and abandon, in one call"`
	Reason      string `json:"-" flag:"reason" help:"why; kept in the audit file"`
}

// AbandonResult is the preview, and once done where the state went.
type AbandonResult struct {
	reply.Summary `json:"-"`
	Confirmation  string          `json:"confirmation"`
	RunID         *string         `json:"run_id"`
	Corrupt       bool            `json:"corrupt"`
	Role          *state.Role     `json:"pending_role"`
	PaneID        *string         `json:"pending_pane_id"`
	Artifact      *string         `json:"pending_artifact"`
	Delivery      *state.Delivery `json:"pending_delivery"`
	Commit        *state.Intent   `json:"pending_commit"`
	LastError     *string         `json:"last_error"`
	Acquired      []state.Pane    `json:"acquired_panes"`
	Backup        string          `json:"backup,omitempty"`
	Audit         string          `json:"audit,omitempty"`
}

type audit struct {
	Version int    `json:"version"`
	At      int64  `json:"at"`
	Reason  string `json:"reason,omitempty"`
	AbandonResult
}

// Abandon ends a run in any state, even one that cannot be read. Its branch,
// commits, artifacts and uncommitted work all stay.
func (e *Engine) Abandon(ctx context.Context, req AbandonRequest) (AbandonResult, error) {
	preview, r, err := e.previewAbandon()
	if err != nil || req.Confirm == "" && !req.Yes {
		return preview, err
	}
	if r != nil {
		if err := e.refuseAgent(r, "abandon"); err != nil {
			return preview, err
		}
	}
	if err := req.admits(preview); err != nil {
		return preview, err
	}
	if err := e.stopWork(ctx, r, req); err != nil {
		return preview, err
	}
	return locked(ctx, e, entry{name: "abandon"}, func(tx *txn) (AbandonResult, error) {
		preview, r, err := tx.previewAbandon()
		if err != nil {
			return preview, err
		}
		if tx.run = r; !req.Yes {
			err = req.admits(preview)
		}
		if err != nil {
			return preview, err
		}
		return tx.abandon(preview, req)
	})
}

func (req AbandonRequest) admits(preview AbandonResult) error {
	switch {
	case req.Confirm != "" && req.Confirm != preview.Confirmation:
		return fault.Gate(state.GateAbandon, "the state has changed since that preview; look again").Try("apnea abandon")
	case !req.Yes && !req.StoppedWork:
		return fault.Gate(state.GateAbandon, "make sure that no agent is at work, and add --stopped-work").Try(preview.Guide.Command)
	case !req.Yes && preview.Corrupt && !req.Corrupt:
		return fault.Gate(state.GateAbandon, "the state cannot be read, so apnea cannot tell what is running; add --acknowledge-corrupt").Try(preview.Guide.Command)
	}
	return nil
}

// previewAbandon returns a nil run for a state that cannot be read.
func (e *Engine) previewAbandon() (AbandonResult, *state.Run, error) {
	if err := e.locate(); err != nil {
		return AbandonResult{}, nil, err
	}
	if _, err := e.store.Dir(); fault.Is(err, fault.BadFile) {
		return AbandonResult{}, nil, err
	}
	info, err := os.Lstat(e.store.Abs(e.stateFile))
	if err != nil {
		return AbandonResult{}, nil, errNoRun()
	}
	data, err := e.store.Read(e.stateFile)
	if err != nil {
		data = fmt.Append(nil, info.Mode(), info.Size(), info.ModTime())
	}
	preview := AbandonResult{Confirmation: store.Hash(data), Acquired: []state.Pane{}}
	preview.Guide.Command = e.aim("apnea abandon --confirm " + preview.Confirmation + " --stopped-work")
	saved, err := e.load()
	if saved == nil {
		preview.Corrupt, preview.Message = true, "nothing was changed; this would set aside a state that cannot be read"
		preview.Guide.Command += " --acknowledge-corrupt"
		preview.Lines = []string{fmt.Sprint(err)}
		return preview, nil, nil
	}
	r, w := saved.Run, saved.Run.Wire()
	preview.RunID, preview.Role, preview.PaneID, preview.Artifact = state.OrNull(r.ID), w.Role, w.PaneID, w.Artifact
	preview.Delivery, preview.Commit, preview.LastError = w.Delivery, w.Commit, w.LastError
	preview.Acquired = append(preview.Acquired, r.Acquired...)
	preview.Message = fmt.Sprintf("nothing was changed; this would end the run %s at %s", text.Line(r.Slug, 100), r.Step)
	preview.Lines = []string{"Its branch, commits and files would stay. To change course instead, see `apnea amend --help`."}
	if r.Working() {
		preview.Lines = append(preview.Lines, fmt.Sprintf("The %s may still be at work.", r.Pending.Role))
	}
	if r.Commit != nil {
		preview.Lines = append(preview.Lines, "A commit is under way, and may have been made; `apnea resume` settles it.")
	}
	return preview, r, nil
}

// stopWork ends the driver and the agent where the request allows that, and
// refuses if either is provably still there.
func (e *Engine) stopWork(ctx context.Context, r *state.Run, req AbandonRequest) error {
	running := fault.Gate(state.GateAbandon, "the run is still being worked on; stop that first, or use --yes").Try("apnea abandon --yes")
	if pid, _ := e.store.Driver(); pid != 0 && !req.Yes {
		return running
	}
	if _, err := e.stopDriver(ctx, true); err != nil {
		return err
	}
	if saved, _ := e.load(); saved != nil {
		r = saved.Run
	}
	if r == nil || !r.Working() || r.Pending.Pane.ID == "" {
		return nil
	}
	pane := r.Pending.Pane
	backend, ours := e.backendOf(r, pane), r.Facts.Attempt.Mode != ""
	if req.Yes || req.StopPanes {
		if err := backend.Close(ctx, pane); ours {
			return err
		}
		return nil
	}
	if status, err := backend.Probe(ctx, pane); err == nil && ours && status.Activity == panes.Working {
		return running
	}
	return nil
}

// abandon writes the audit first, so that no backup is ever without one.
func (tx *txn) abandon(result AbandonResult, req AbandonRequest) (AbandonResult, error) {
	if tx.run != nil && (req.Yes || req.StopPanes) {
		tx.closePanes()
	}
	now := time.Now()
	result.Backup = store.AbandonedName(now, uuid.NewString())
	result.Audit = result.Backup + ".audit.json"
	record, err := json.MarshalIndent(audit{Version: 1, At: now.UnixMilli(), Reason: req.Reason, AbandonResult: result}, "", "  ")
	if err != nil {
		return result, err
	}
	if err := tx.store.Write(result.Audit, append(record, '\n')); err != nil {
		return result, err
	}
	if err := tx.store.Retire(result.Backup); err != nil {
		return result, err
	}
	if tx.run != nil {
		_ = tx.store.Remark(tx.run, tx.run.Tell(state.EventAbandoned, "", req.Reason)) // The audit is the record.
	}
	result.Summary = reply.Summary{
		Message: "abandoned the run; its branch, commits and files stay", Guide: tx.Guide(),
		Lines: append(tx.warnings, "state kept as: "+result.Backup),
	}
	return result, nil
}
