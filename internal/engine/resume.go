package engine

import (
	"context"
	"time"

	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// ResumeRequest asks for recovery.
type ResumeRequest struct {
	Confirm bool `json:"-" flag:"i-am-human" help:"confirm a state.json that the repository tracks, or a branch that you have rewritten"`
}

// ResumeResult is the run after recovery.
type ResumeResult struct {
	reply.Summary `json:"-"`
	State         state.Wire `json:"state"`
	Hint          string     `json:"hint"`
	Recovered     []string   `json:"recovered"`
	// PendingStatus is the pending artifact as it was found.
	PendingStatus string `json:"pending_status"`
}

// Resume recovers all that needs no decision. It starts no agent.
func (e *Engine) Resume(ctx context.Context, req ResumeRequest) (ResumeResult, error) {
	return operate(ctx, e, entry{name: "resume", confirm: req.Confirm}, func(tx *txn) (ResumeResult, error) {
		result := ResumeResult{PendingStatus: "none"}
		if tx.run.Working() {
			result.PendingStatus = "artifact_missing"
			if tx.store.Exists(tx.run.Pending.Artifact) {
				result.PendingStatus = "artifact_exists"
			}
		}
		if err := tx.recover(); err != nil {
			return result, err
		}
		result.Recovered = []string{}
		for _, event := range tx.events {
			result.Recovered = append(result.Recovered, narrate.Event(event))
		}
		result.Summary = tx.summary("%s is at %s", tx.run.Slug, narrate.Position(tx.run, tx.cfg.Cap))
		result.Lines = append(result.Lines, result.Recovered...)
		result.State, result.Hint = tx.run.Wire(), result.Guide.Command
		return result, nil
	})
}

func (tx *txn) recover() error {
	r := tx.run
	repaired, err := tx.repairBriefs()
	if err != nil {
		return err
	}
	if repaired && tx.unsaved == nil {
		tx.unsaved = new(r.Tell(state.EventAdopted, "", ""))
	}
	if err := tx.flush(); err != nil {
		return err
	}
	switch {
	case r.Commit != nil:
		_, err = tx.complete()
		if fault.Is(err, TreeChanged) {
			return nil
		}
		return err
	case r.Step == state.Done:
		tx.closePanes()
	case r.NeedsPin():
		if _, err := tx.snapshot(); err != nil {
			tx.warn(fault.From(err).Message)
		}
	}
	if !r.Working() {
		return nil
	}
	return tx.recoverTurn()
}

// recoverTurn accepts a finished artifact, or records that its agent is gone.
func (tx *txn) recoverTurn() error {
	v := &vigil{again: never}
	result, err := tx.look(v)
	if err == nil && result.Waiting && v.again <= quiet {
		time.Sleep(v.again)
		_, err = tx.look(v)
	}
	if tx.run.Ends(err) {
		return nil
	}
	return err
}
