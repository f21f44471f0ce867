package engine

import (
	"context"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/panes"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// AgentAtWork is the refusal to steer under a working agent.
const AgentAtWork fault.Code = "agent_at_work"

// SteerResult is the run after a change of course.
type SteerResult struct {
	reply.Summary `json:"-"`
	Step          state.Step `json:"step"`
	Phase         int        `json:"phase_index"`
	Artifact      string     `json:"artifact,omitempty"`
	Note          string     `json:"note"`
}

// steer runs a steering transition, unless an agent is at work. change returns
// the event, with the files that it names already written.
func (e *Engine) steer(ctx context.Context, name string, h Human, change func(*txn) (state.Event, error)) (SteerResult, error) {
	result, err := operate(ctx, e, entry{name: name}, func(tx *txn) (SteerResult, error) {
		if err := tx.requireNoAgent(h); err != nil {
			return SteerResult{}, err
		}
		event, err := change(tx)
		if err := tx.apply(event, err); err != nil {
			return SteerResult{}, err
		}
		if err := tx.payPlan(); err != nil {
			return SteerResult{}, err
		}
		note := narrate.Event(event)
		return SteerResult{Summary: tx.summary("%s", note), Step: tx.run.Step, Phase: tx.run.Phase, Artifact: event.Artifact, Note: note}, nil
	})
	if fault.Is(err, fault.Busy) {
		err = fault.From(err).Try("apnea stop --now")
	}
	return result, err
}

func (tx *txn) requireNoAgent(h Human) error {
	r := tx.run
	if !r.Working() || r.Pending.Pane.ID == "" {
		return nil
	}
	status, err := tx.probe()
	ended := r.Facts.Attempt.Ended != nil
	switch {
	case err != nil && h.IAmHuman && r.Facts.Attempt.Mode == "":
		// A pane that apnea did not open may be beyond any probe.
		return nil
	case err == nil && (status.Activity.Over() || status.Activity == panes.Idle && ended):
		if ended {
			return nil
		}
		return tx.save(r.End(state.Ending{Why: state.Stopped, Message: "the turn was withdrawn"}, tx.usage(status)))
	}
	return fault.New(AgentAtWork, "the %s is at work, so nothing was changed; `apnea stop` stops after its turn, and `apnea stop --now` at once", r.Pending.Role).
		Try("apnea stop --now")
}

// ApproveRequest passes the current review gate.
type ApproveRequest struct {
	Reason string `json:"-" flag:"reason" help:"why; kept with the decision"`
	Human
}

// Approve stands in for the reviewer, and pins the present tree.
func (e *Engine) Approve(ctx context.Context, req ApproveRequest) (SteerResult, error) {
	return e.judge(ctx, "approve", req.Human, state.Result{Verdict: state.Approved}, req.Reason)
}

// RejectRequest rejects at the current gate.
type RejectRequest struct {
	Reason string     `json:"-" flag:"reason" help:"what has to change; the next task answers it"`
	Rework state.Kind `json:"-" flag:"rework" help:"what is redone: code (default) or phase_package"`
	Human
}

// Reject stands in for the reviewer, also after an approval.
func (e *Engine) Reject(ctx context.Context, req RejectRequest) (SteerResult, error) {
	reason, err := checkText("--reason", req.Reason)
	if err != nil {
		return SteerResult{}, err
	}
	if req.Rework != "" && req.Rework != state.KindCode && req.Rework != state.KindPackage {
		return SteerResult{}, fault.New(fault.Usage, "--rework is code or phase_package, not %q", req.Rework)
	}
	return e.judge(ctx, "reject", req.Human, state.Result{Verdict: state.ChangesRequired, Rework: req.Rework}, reason)
}

func (e *Engine) judge(ctx context.Context, name string, h Human, verdict state.Result, reason string) (SteerResult, error) {
	if err := e.needHuman(h, name); err != nil {
		return SteerResult{}, err
	}
	return e.steer(ctx, name, h, func(tx *txn) (state.Event, error) {
		r := tx.run
		kind, file, err := r.OpenGate()
		if err != nil {
			return state.Event{}, err
		}
		var s vcs.Snapshot
		if kind == state.KindPlanReview {
			verdict.Rework, err = "", tx.restorePlan()
		} else if verdict.Verdict == state.Approved {
			s, err = tx.snapshot()
			r.Observe(tx.stamp)
		}
		if err != nil {
			return state.Event{}, err
		}
		if err := tx.store.Keep(file, artifact.PersonReview(artifact.Verdict(verdict.Verdict), verdict.Rework, reason)); err != nil {
			return state.Event{}, err
		}
		return r.Judge(verdict, reason, treeOf(s))
	})
}

// restorePlan brings back the accepted plan, which a rework that is now
// withdrawn has set aside.
func (tx *txn) restorePlan() error {
	r := tx.run
	if tx.store.Exists(r.Slot(state.KindPlan)) && (r.Step != state.Planning || r.Rework != "") {
		return nil
	}
	plan, err := tx.store.Text(r.Facts.Plan.Path)
	if err != nil {
		return fault.New(fault.BadFile, "there is no plan to judge: %v", err).Try("apnea amend plan --note 'Write the plan again.'")
	}
	return tx.writePlan(plan)
}

// GrantRequest names a gate.
type GrantRequest struct {
	Gate string `json:"-" arg:"GATE"`
	Human
}

// Grant gives a gate a further cap of rounds.
func (e *Engine) Grant(ctx context.Context, req GrantRequest) (SteerResult, error) {
	if req.Gate == "" {
		return SteerResult{}, fault.New(fault.Usage, "name the gate: plan_review, or phase-NN/code_review")
	}
	if err := e.needHuman(req.Human, "reset-rounds"); err != nil {
		return SteerResult{}, err
	}
	return e.steer(ctx, "reset-rounds", req.Human, func(tx *txn) (state.Event, error) { return tx.run.Grant(req.Gate) })
}

// FinishRequest ends the phases early.
type FinishRequest struct{ Human }

// Finish goes from between phases to the PR description.
func (e *Engine) Finish(ctx context.Context, req FinishRequest) (SteerResult, error) {
	return e.steer(ctx, "finish", req.Human, func(tx *txn) (state.Event, error) {
		s, err := tx.snapshot()
		if err != nil {
			return state.Event{}, err
		}
		tx.run.Observe(tx.stamp)
		changed, err := tx.differing(tx.run.Facts.Base.ID, s.Tree)
		if err != nil {
			return state.Event{}, err
		}
		return tx.run.Finish(changed)
	})
}
