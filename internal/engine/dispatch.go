package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// DispatchRequest asks for a turn.
type DispatchRequest struct {
	Kind      state.Kind `json:"kind" arg:"KIND" help:"plan, plan_review, phase_package, code, code_review or pr_description"`
	Redeliver bool       `json:"redeliver,omitempty" flag:"redeliver" help:"deliver the pending task again, in the same round"`
	Rework    bool       `json:"rework,omitempty" flag:"rework" help:"refuse unless rework is due"`
	Mode      state.Mode `json:"mode,omitempty" flag:"mode" help:"where the agent runs: headless, tmux, herdr or manual"`
	Note      string     `json:"task_markdown,omitempty" flag:"note" help:"text to add to this one task"`
	Human
}

// DispatchResult is a turn that went out.
type DispatchResult struct {
	reply.Summary `json:"-"`
	Task          string     `json:"task"`
	Artifact      string     `json:"artifact"`
	Round         int        `json:"round"`
	Step          state.Step `json:"step"`
	Launch        Launch     `json:"launch"`
	Next          string     `json:"next"`
}

// Launch says where the agent is, or for manual delivery what to tell one.
type Launch struct {
	Mode    state.Mode `json:"mode"`
	Profile string     `json:"profile,omitempty"`
	PaneID  string     `json:"pane_id,omitempty"`
	Label   string     `json:"label,omitempty"`
	Reused  bool       `json:"reused,omitempty"`
	Attach  string     `json:"attach,omitempty"`
	Prompt  string     `json:"prompt"`
}

// dispatching is a request, with what only the driver adds.
type dispatching struct {
	DispatchRequest
	// profile replaces the role's own.
	profile *harness.Profile
	// tree is a snapshot that was taken under the same lock.
	tree       *vcs.Snapshot
	correction bool
}

// Dispatch writes a task and delivers it.
func (e *Engine) Dispatch(ctx context.Context, req DispatchRequest) (DispatchResult, error) {
	if req.Kind.Step() == "" {
		return DispatchResult{}, fault.New(fault.Usage, "%q is not a kind; the kinds are %s", req.Kind, strings.Trim(fmt.Sprint(state.Kinds()), "[]"))
	}
	if err := checkMode(req.Mode); err != nil {
		return DispatchResult{}, err
	}
	return operate(ctx, e, entry{name: "dispatch"}, func(tx *txn) (DispatchResult, error) {
		return tx.dispatch(dispatching{DispatchRequest: req})
	})
}

func (tx *txn) dispatch(d dispatching) (DispatchResult, error) {
	turn, err := tx.admit(d.DispatchRequest)
	if err != nil {
		return DispatchResult{}, err
	}
	r := tx.run
	if turn.Again {
		if err := tx.provePredecessorGone(d.Human); err != nil {
			return DispatchResult{}, err
		}
		d.Mode, d.Note = cmp.Or(d.Mode, tx.redeliveryMode()), cmp.Or(d.Note, r.Facts.Attempt.Note)
	}
	d.Mode = cmp.Or(d.Mode, tx.mode(r.Facts.Options))
	task, handover, err := tx.compose(turn, d)
	if err != nil {
		return DispatchResult{}, err
	}
	launch, err := tx.deliver(turn, task, handover, d)
	if err != nil {
		return DispatchResult{}, err
	}
	result := DispatchResult{
		Summary: tx.summary("dispatched %s, round %d", turn.Kind, turn.Round),
		Task:    task.File, Artifact: turn.Artifact, Round: turn.Round, Step: r.Step, Launch: launch, Next: state.ToolWait,
	}
	result.Lines = append(result.Lines, "task: "+task.File, "artifact: "+turn.Artifact, launch.line())
	return result, nil
}

func (l Launch) line() string {
	switch {
	case l.Mode == state.Manual:
		return "No agent was started. Give one this prompt:\n" + l.Prompt
	case l.Attach != "":
		return fmt.Sprintf("agent: %s in %s; %s", l.Profile, l.PaneID, l.Attach)
	}
	return fmt.Sprintf("agent: %s, %s", l.Profile, l.Mode)
}

func (tx *txn) admit(req DispatchRequest) (state.Turn, error) {
	turn, err := tx.run.Admit(state.Order{Kind: req.Kind, Redeliver: req.Redeliver, Rework: req.Rework, Cap: tx.cfg.Cap})
	if fault.Is(err, state.GateRoundCap) {
		fault.From(err).Evidence = tx.findings()
	}
	return turn, err
}

// findings is the review or failed log that the run has yet to answer.
func (tx *txn) findings() string {
	r := tx.run
	if log, err := tx.store.Text(r.Facts.Cause.Log); r.Facts.Cause.Log != "" && err == nil {
		return text.Tail(log)
	}
	file := r.Review
	if r.Gate(r.Current()) == state.PlanGate {
		file = r.Facts.PlanReview
	}
	if review, err := tx.store.Text(file); file != "" && err == nil && !r.Facts.Phase.Reopened {
		return text.Head(artifact.Body(review))
	}
	return r.LastError
}

// redeliveryMode keeps an agent that apnea started from becoming a manual one.
func (tx *txn) redeliveryMode() state.Mode {
	if last := tx.run.Facts.Attempt.Mode; last != state.Manual && tx.driving == nil && tx.run.Facts.Options.Mode == "" {
		return last
	}
	return ""
}

// completes reports whether the pending turn's artifact only awaits acceptance.
func (tx *txn) completes(found document) bool {
	return found.acceptable() && !found.doc.Blocked && !tx.run.Facts.Attempt.Ended.RefusesArtifact()
}

// provePredecessorGone lets a redelivery go out only if it repeats no finished
// turn and puts no second agent to work.
func (tx *txn) provePredecessorGone(h Human) error {
	r := tx.run
	status, err := tx.probe()
	ended := r.Facts.Attempt.Ended
	if ended != nil && status.Activity == panes.Working {
		status, err = tx.atRest(r.Pending.Pane)
	}
	found := tx.inspect(r.Step.Kind(), r.Pending.Artifact)
	const vouch = "if you are sure that no agent is at work on it, add --i-am-human"
	again := fmt.Sprintf("apnea dispatch %s --redeliver --i-am-human", r.Step.Kind())
	switch {
	case tx.completes(found):
		return fault.Gate(state.GateRedelivery, "%s is complete, so there is nothing to redeliver; accept it", r.Pending.Artifact).Try("apnea wait")
	case r.Pending.Delivery == state.ByHand:
		return nil
	case r.Pending.Delivery == "" && !tx.human(h):
		return fault.Gate(state.GateRedelivery, "the state does not say how this task was delivered; %s", vouch).Try(again)
	case err != nil && !h.IAmHuman:
		return fault.Gate(state.GateRedelivery, "cannot tell whether the earlier agent is gone (%v); %s", err, vouch).Try("apnea wait", again)
	case err != nil, r.Pending.Pane.ID == "":
		return nil
	case status.Activity.Over() && ended == nil:
		return tx.end(tx.classify(status, found), status)
	case status.Activity.Over(), status.Activity == panes.Idle && (ended != nil || found.doc.Blocked):
		return nil
	}
	return fault.Gate(state.GateRedelivery, "the earlier agent is still there (%s); wait for it, or end it", status.Activity).Try("apnea wait", "apnea stop --now")
}
