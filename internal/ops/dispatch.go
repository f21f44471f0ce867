package ops

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"apnea/internal/engine"
	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
)

// Dispatch is `apnea dispatch`.
func Dispatch() Op[DispatchRequest, DispatchResult] {
	return define((*Session).dispatch, Doc{
		Use: "dispatch KIND", Tool: toolDispatch, Short: "Write the next task and deliver it to its role",
		Long: "The kinds are plan, plan_review, phase_package, code, code_review and pr_description.\n" +
			"With manual delivery no agent is started: give the prompt in the reply to one yourself.",
		Example: "apnea dispatch plan\napnea dispatch code --mode headless\napnea dispatch code --redeliver",
	})
}

// DispatchRequest asks for a turn.
type DispatchRequest struct {
	Kind      state.Kind `json:"kind" arg:"KIND" help:"plan, plan_review, phase_package, code, code_review or pr_description"`
	Redeliver bool       `json:"redeliver,omitempty" flag:"redeliver" help:"deliver the pending task again, in the same round"`
	Rework    bool       `json:"rework,omitempty" flag:"rework" help:"refuse unless rework is due"`
	Mode      state.Mode `json:"mode,omitempty" flag:"mode" help:"where the agent runs: headless, tmux, herdr or manual"`
	Note      string     `json:"task_markdown,omitempty" flag:"note" help:"text to add to this one task"`
	Limits
	Human
}

// DispatchResult is a turn that went out.
type DispatchResult struct {
	reply.Summary `json:"-"`
	Task          string        `json:"task"`
	Artifact      string        `json:"artifact"`
	Round         int           `json:"round"`
	Step          state.Step    `json:"step"`
	Launch        engine.Launch `json:"launch"`
	Next          string        `json:"next"`
}

func (s *Session) dispatch(ctx context.Context, req DispatchRequest) (DispatchResult, error) {
	if req.Kind.Step() == "" {
		return DispatchResult{}, fault.New(fault.Usage, "%q is not a kind; the kinds are %s", req.Kind, strings.Trim(fmt.Sprint(state.Kinds()), "[]"))
	}
	limits, err := req.options()
	if err := cmp.Or(err, checkMode(req.Mode)); err != nil {
		return DispatchResult{}, err
	}
	var sent engine.Dispatched
	r, err := s.change(ctx, engine.Terms{Command: "dispatch"}, func(tx *engine.Tx) (err error) {
		tx.Choose(limits)
		sent, err = tx.Dispatch(engine.DispatchRequest{
			Request: state.Request{Kind: req.Kind, Redeliver: req.Redeliver, Rework: req.Rework, Mode: req.Mode},
			Note:    req.Note, Person: s.vouching(req.Human),
		})
		return err
	})
	if err != nil {
		return DispatchResult{}, err
	}
	result := DispatchResult{
		Summary: s.summary(r, "dispatched %s, round %d", sent.Kind, sent.Round),
		Task:    sent.Task, Artifact: sent.Artifact, Round: sent.Round, Step: r.Step, Launch: sent.Launch, Next: toolWait,
	}
	result.Lines = append(result.Lines, "task: "+sent.Task, "artifact: "+sent.Artifact, sent.Launch.Line())
	return result, nil
}
