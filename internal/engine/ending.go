package engine

import (
	"fmt"
	"strings"
	"time"

	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/state"
)

// explainEnding says why an agent that is done left no acceptable artifact.
func (tx *Tx) explainEnding(seen observation) state.Ending {
	end := classifyEnding(tx.Run.Turn, seen.status, seen.document.Problem)
	end.Evidence = tx.lastWords(seen.status)
	if denied := seen.status.Report.Denied; len(denied) > 0 {
		end.Message += "; denied: " + strings.Join(denied, "; ")
	}
	return end
}

func classifyEnding(turn *state.Turn, status panes.Status, problem string) state.Ending {
	who := "the " + string(turn.Role)
	if turn.Agent != "" {
		who += " (" + turn.Agent + ")"
	}
	switch report := status.Report; {
	case status.Activity == panes.Unstarted, status.Stopped:
		return state.Ending{Why: state.Stopped, Message: who + " was stopped before it had finished"}
	case report.Class == harness.Auth:
		return state.Ending{Why: state.LoggedOut, Message: who + " is not logged in, is out of credit, or is barred by its provider; mend that, and go on"}
	case report.Class == harness.RateLimited:
		return state.Ending{Why: state.RateLimited, Message: who + " has hit a rate or usage limit", RetryAt: max(0, report.RetryAt.UnixMilli())}
	case report.Class == harness.Outage:
		return state.Ending{Why: state.Outage, Message: who + " could not reach its service", RetryAt: max(0, report.RetryAt.UnixMilli())}
	case report.Class == harness.Missing:
		return state.Ending{Why: state.Missing, Message: who + " could not be started; install it, or choose another agent"}
	case report.Class == harness.Capped:
		return state.Ending{Why: state.Stopped, Message: who + " stopped at the run's limit on cost"}
	case problem != "":
		return state.Ending{Why: state.Malformed, Message: turn.Artifact + " is not accepted: " + problem}
	case status.Activity == panes.Exited && turn.Conversation.ID != "" && report.Conversation == "":
		return state.Ending{Why: state.Forgotten, Message: who + " could not continue its conversation, and starts a new one"}
	case status.Activity == panes.Exited:
		return state.Ending{Why: state.Gone, Message: fmt.Sprintf("%s exited with status %d and did not write %s", who, status.Code, turn.Artifact)}
	}
	return state.Ending{Why: state.Gone, Message: fmt.Sprintf("%s is gone and did not write %s", who, turn.Artifact)}
}

// endAttempt records how the attempt ended, once. A reviewer that altered the tree
// is caught here even if it left no review.
func (tx *Tx) endAttempt(end state.Ending, status panes.Status) error {
	work, begun := tx.copies.AtWork()
	if err := tx.collectArtifact(); err != nil {
		return err
	}
	// An agent that is still there may go on.
	if begun && !status.Activity.Over() {
		if err := tx.beginWork(work); err != nil {
			return err
		}
	}
	// A tree that cannot be recorded is refused at the redelivery.
	if tainted, _ := tx.findTaint(); tainted != nil {
		end = *tainted
	}
	end = tx.blameSandbox(end)
	if known := tx.Run.Turn.Ended; known != nil && known.Why == end.Why && known.Message == end.Message {
		return nil
	}
	if end.Why == state.LoggedOut {
		end.Replaceable = tx.passOverLoggedOut()
	}
	if end.Why == state.Unchanged {
		end.Evidence = tx.openFindings()
	}
	// The next snapshot may have a reviewer's commit to clean up.
	tx.forgetSnapshot()
	tx.keepConversation(status, "")
	return tx.save(tx.Run.End(end, tx.usageOf(status), time.Now()))
}
