package ops

import (
	"context"
	"slices"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/narrate"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// SteerResult is the run after a change of course.
type SteerResult struct {
	reply.Summary `json:"-"`
	Step          state.Step `json:"step"`
	Phase         int        `json:"phase_index"`
	Artifact      string     `json:"artifact,omitempty"`
	Note          string     `json:"note"`
}

func (s *Session) steer(ctx context.Context, command string, h Human, change engine.Change) (SteerResult, error) {
	e, err := s.Engine()
	if err != nil {
		return SteerResult{}, err
	}
	decidedOn, err := s.FirstSeen()
	if err != nil {
		return SteerResult{}, err
	}
	r, event, err := e.Steer(ctx, engine.Steering{Command: command, Person: s.vouching(h), FinishedPhases: len(decidedOn.Phases)}, change)
	if err != nil {
		return SteerResult{}, err
	}
	note := narrate.Event(event)
	return SteerResult{Summary: s.summary(r, "%s", note), Step: r.Step, Phase: r.Phase.Number, Artifact: event.Artifact, Note: note}, nil
}

// decide is steer for a change that only a person may make.
func (s *Session) decide(ctx context.Context, command string, h Human, change engine.Change) (SteerResult, error) {
	if err := s.requireHuman(h, command); err != nil {
		return SteerResult{}, err
	}
	return s.steer(ctx, command, h, change)
}

// Approve is `apnea approve`.
func Approve() Op[ApproveRequest, SteerResult] {
	return define((*Session).approve, Doc{
		Use: "approve", Short: "Pass the current review yourself; the checks must still pass",
		Example: `apnea approve --reason "The open findings are matters of taste."`,
	})
}

// ApproveRequest passes the current review gate.
type ApproveRequest struct {
	Reason string `json:"-" flag:"reason" help:"why; kept with the decision"`
	Human
}

func (s *Session) approve(ctx context.Context, req ApproveRequest) (SteerResult, error) {
	return s.decide(ctx, "approve", req.Human, engine.Judge(state.Result{Verdict: state.Approved, Body: req.Reason}))
}

// Reject is `apnea reject`.
func Reject() Op[RejectRequest, SteerResult] {
	return define((*Session).reject, Doc{
		Use: "reject", Short: "Reject at the current review, or after an approval that is not yet committed",
		Example: `apnea reject --reason "Keep the old flag working."`,
	})
}

// RejectRequest rejects at the current gate.
type RejectRequest struct {
	Reason string     `json:"-" flag:"reason" help:"what has to change; the next task answers it"`
	Rework state.Kind `json:"-" flag:"rework" help:"what is redone: code (default), phase_package, or plan to add phases"`
	Human
}

func (s *Session) reject(ctx context.Context, req RejectRequest) (SteerResult, error) {
	reason, err := checkText("--reason", req.Reason)
	if err != nil {
		return SteerResult{}, err
	}
	if !slices.Contains([]state.Kind{"", state.KindCode, state.KindPackage, state.KindPlan}, req.Rework) {
		return SteerResult{}, fault.New(fault.Usage, "--rework is code, phase_package or plan, not %q", req.Rework)
	}
	return s.decide(ctx, "reject", req.Human, engine.Judge(state.Result{Verdict: state.ChangesRequired, Rework: req.Rework, Body: reason}))
}

// Grant is `apnea reset-rounds`.
func Grant() Op[GrantRequest, SteerResult] {
	return define((*Session).grant, Doc{
		Use: "reset-rounds GATE", Short: "Grant a review gate a further cap of rounds",
		Example: "apnea reset-rounds plan_review\napnea reset-rounds phase-02/code_review --i-am-human",
	})
}

// GrantRequest names a gate.
type GrantRequest struct {
	Gate string `json:"-" arg:"GATE"`
	Human
}

func (s *Session) grant(ctx context.Context, req GrantRequest) (SteerResult, error) {
	if req.Gate == "" {
		return SteerResult{}, fault.New(fault.Usage, "name the gate: plan_review, or phase-NN/code_review")
	}
	return s.decide(ctx, "reset-rounds", req.Human, engine.Grant(req.Gate))
}

// Finish is `apnea finish`.
func Finish() Op[Human, SteerResult] {
	return define((*Session).finish, Doc{
		Use: "finish", Short: "Skip the remaining phases, and go to the PR description", Example: "apnea finish",
	})
}

func (s *Session) finish(ctx context.Context, h Human) (SteerResult, error) {
	return s.steer(ctx, "finish", h, engine.Finish)
}
