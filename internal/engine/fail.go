package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/text"
)

// classify says why an agent that is done left no acceptable artifact.
func (tx *txn) classify(status panes.Status, found document) state.Ending {
	d, report := tx.run.Pending, status.Report
	who := "the " + string(d.Role)
	if agent := tx.run.Facts.Attempt.Agent; agent != "" {
		who += " (" + agent + ")"
	}
	end := state.Ending{Evidence: tx.lastWords(status)}
	switch {
	case status.Activity == panes.Unstarted, status.Stopped:
		end.Why, end.Message = state.Stopped, who+" was stopped before it had finished"
	case report.Class == harness.Auth:
		end.Why, end.Message = state.LoggedOut, who+" is not logged in, or is out of credit; mend that, and go on"
	case report.Class == harness.RateLimited:
		end.Why, end.Message, end.RetryAt = state.RateLimited, who+" has hit a rate or usage limit", tx.retryAt(report)
	case report.Class == harness.Missing:
		end.Why, end.Message = state.Missing, who+" could not be started; install it, or choose another agent"
	case found.problem != "":
		end.Why, end.Message = state.Malformed, d.Artifact+" is not accepted: "+found.problem
	case status.Activity == panes.Exited:
		end.Why, end.Message = state.Gone, fmt.Sprintf("%s exited with status %d and did not write %s", who, status.Code, d.Artifact)
	default:
		end.Why, end.Message = state.Gone, fmt.Sprintf("%s is gone and did not write %s", who, d.Artifact)
	}
	if len(report.Denied) > 0 {
		end.Message += "; denied: " + strings.Join(report.Denied, "; ")
	}
	return end
}

func (tx *txn) lastWords(status panes.Status) string {
	pane := tx.run.Pending.Pane
	if status.Report.LastWords != "" || pane.ID == "" {
		return status.Report.LastWords
	}
	tail, _ := tx.backendOf(tx.run, pane).Tail(tx.ctx, pane) // Without it there is only less evidence.
	return text.Tail(tail)
}

// retryAt is when to try again after a rate limit. The driver never tries
// again at once, whatever the client says.
func (tx *txn) retryAt(report harness.Report) int64 {
	at := report.RetryAt
	if tx.driving != nil {
		at = tx.driving.patience.RetryAt(tx.run, time.Now(), at)
	}
	if at.IsZero() {
		return 0
	}
	return at.UnixMilli()
}

// end records how the attempt ended, once. A reviewer that altered the tree is
// caught here even if it left no review.
func (tx *txn) end(end state.Ending, status panes.Status) error {
	if end.Why != state.Tainted {
		if tainted, _ := tx.taint(); tainted != nil { // A tree that cannot be recorded is refused at the redelivery.
			end = *tainted
		}
	}
	if known := tx.run.Facts.Attempt.Ended; known != nil && known.Why == end.Why && known.Message == end.Message {
		return nil
	}
	return tx.save(tx.run.End(end, tx.usage(status)))
}

// fail ends the attempt. An agent that apnea started is told what is wrong with
// its artifact, and the wait goes on.
func (tx *txn) fail(v *vigil, end state.Ending, status panes.Status) (WaitResult, error) {
	r := tx.run
	fresh := r.Facts.Attempt.Ended == nil
	if err := tx.end(end, status); err != nil {
		return WaitResult{}, err
	}
	attempt := r.Facts.Attempt
	mendable := attempt.Ended.Why == state.Malformed || attempt.Ended.Why == state.Incomplete
	started := cmp.Or(attempt.Mode, state.Manual) != state.Manual
	if !fresh || !mendable || !started || !v.corrects || attempt.Corrections >= state.MaxCorrections {
		return WaitResult{}, attempt.Ended.Refusal()
	}
	again := dispatching{DispatchRequest: DispatchRequest{Kind: r.Step.Kind(), Redeliver: true, Mode: attempt.Mode}, correction: true}
	if profile, err := tx.cfg.Profile(attempt.Agent); err == nil {
		again.profile = &profile
	}
	if _, err := tx.dispatch(again); err != nil {
		return WaitResult{}, err
	}
	v.renamed = false
	return tx.stillWaiting(r, panes.Status{Activity: panes.Working}, end.Message), nil
}
