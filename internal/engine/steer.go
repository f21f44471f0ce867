package engine

import (
	"context"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// AgentAtWork is the refusal to steer under a working agent.
const AgentAtWork fault.Code = "agent_at_work"

// Steering is the terms of a change of course.
type Steering struct {
	Command string
	Person  state.Vouching
	// FinishedPhases is how many phases were finished when the change was decided on.
	FinishedPhases int
}

// Change is a steering transition. It returns its event, with the files that the
// event names already written.
type Change func(*Tx) (state.Event, error)

// Steer makes a change of course, unless an agent is at work. It returns the changed
// run, and the event.
func (e *Engine) Steer(ctx context.Context, terms Steering, change Change) (r *state.Run, event state.Event, err error) {
	err = e.With(ctx, Terms{Command: terms.Command}, func(tx *Tx) (err error) {
		r = tx.Run
		if err := r.RequireSamePhase(terms.FinishedPhases); err != nil {
			return err
		}
		if err := tx.requireNoAgent(terms.Person); err != nil {
			return err
		}
		event, err = change(tx)
		if err != nil {
			return err
		}
		if err := tx.save(event); err != nil {
			return err
		}
		if err := tx.finishMoves(); err != nil {
			return err
		}
		return tx.writePendingPlan()
	})
	if fault.Is(err, fault.Busy) {
		err = fault.From(err).Try("apnea stop --now")
	}
	return r, event, err
}

func (tx *Tx) requireNoAgent(person state.Vouching) error {
	r := tx.Run
	if !r.HasAgent() {
		return nil
	}
	status, err := tx.probeAgent()
	ended := r.Turn.Ended != nil
	switch {
	case err != nil && person.Stated && r.Turn.Mode == "":
		// A pane that apnea did not open may be beyond any probe.
		return nil
	case err == nil && ended && (status.Activity.Over() || status.Activity == panes.Idle):
		return nil
	case err == nil && status.Activity.Over():
		tx.keepConversation(status, "")
		return tx.save(r.End(state.Ending{Why: state.Stopped, Message: "the turn was withdrawn"}, tx.usageOf(status), time.Now()))
	}
	return fault.New(AgentAtWork, "the %s is at work, so nothing was changed; `apnea stop` stops after its turn, and `apnea stop --now` at once", r.Turn.Role).
		Try("apnea stop --now")
}

// AmendGoal replaces the goal, and keeps the old one in the history.
func AmendGoal(goal string) Change {
	return func(tx *Tx) (state.Event, error) { return tx.Run.AmendGoal(goal) }
}

// Amend has the planner change the plan or the phase's package.
func Amend(kind state.Kind, note string) Change {
	return func(tx *Tx) (state.Event, error) { return tx.Run.Amend(kind, note) }
}

// Supply takes a person's own plan or package.
func Supply(kind state.Kind, document project.Document) Change {
	return func(tx *Tx) (state.Event, error) {
		event, err := tx.Run.Supply(kind, document.Result())
		if err != nil {
			return event, err
		}
		return event, tx.store.WriteWithBackup(event.Artifact, document.Text)
	}
}

// Grant gives a gate a further cap of rounds.
func Grant(gate string) Change {
	return func(tx *Tx) (state.Event, error) { return tx.Run.Grant(gate) }
}

// Judge stands in for the reviewer, with the reason in verdict.Body. An approval of
// code pins the present tree.
func Judge(verdict state.Result) Change {
	return func(tx *Tx) (state.Event, error) {
		kind, file, err := tx.Run.OpenGate()
		if err != nil {
			return state.Event{}, err
		}
		var s vcs.Snapshot
		if kind == state.KindPlanReview {
			verdict.Rework = ""
			err = tx.restorePlan()
		} else if verdict.Verdict == state.Approved {
			s, err = tx.snapshot()
			tx.workcopy().ObserveHolds()
		}
		if err != nil {
			return state.Event{}, err
		}
		if err := tx.store.WriteWithBackup(file, artifact.PersonReview(artifact.Verdict(verdict.Verdict), verdict.Rework, verdict.Body)); err != nil {
			return state.Event{}, err
		}
		return tx.Run.Judge(verdict, workcopy.TreeOf(s))
	}
}

// Finish goes from between phases to the PR description.
func Finish(tx *Tx) (state.Event, error) {
	s, err := tx.snapshot()
	if err != nil {
		return state.Event{}, err
	}
	tx.workcopy().ObserveHolds()
	changed, err := tx.workcopy().ChangedWork(tx.ctx, tx.Run.Phase.Base.ID, s.Tree)
	if err != nil {
		return state.Event{}, err
	}
	return tx.Run.Finish(changed)
}
