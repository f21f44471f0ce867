package mcpserver

import (
	"cmp"
	"context"

	"apnea/internal/ops"
	"apnea/internal/reply"
)

// briefWait answers before the minute after which many clients give a call up.
func briefWait() ops.Op[ops.WaitRequest, ops.WaitResult] {
	op := ops.Wait()
	op.Long = "If data.pending is true, the agent is still at work: call this again. Here budget_ms defaults to 45000."
	op.Run = func(s *ops.Session, ctx context.Context, req ops.WaitRequest) (ops.WaitResult, error) {
		req.Budget = cmp.Or(req.Budget, new(int64(45_000)))
		return ops.Wait().Run(s, ctx, req)
	}
	return op
}

// startAction is how the TypeScript tool's clients choose between two commands.
type startAction string

const (
	actionStart  startAction = "start"
	actionResume startAction = "resume"
)

type startOrResumeRequest struct {
	ops.StartRequest
	Action startAction `json:"action,omitempty" help:"start (the default) needs a goal; resume takes up the run that is there, also after a crash"`
}

func startOrResume() ops.Op[startOrResumeRequest, reply.Result] {
	run := func(s *ops.Session, ctx context.Context, req startOrResumeRequest) (reply.Result, error) {
		if req.Action == actionResume {
			return ops.Resume().Run(s, ctx, ops.ResumeRequest{})
		}
		return ops.Start().Run(s, ctx, req.StartRequest)
	}
	return ops.Op[startOrResumeRequest, reply.Result]{Doc: ops.Start().Doc, Run: run}
}
