package ops

import (
	"context"

	"apnea/internal/reply"
)

// Stop is `apnea stop`.
func Stop() Op[StopRequest, StopResult] {
	return define((*Session).stop, Doc{
		Use: "stop", Short: "Stop the driver after the current turn, or at once", Example: "apnea stop\napnea stop --now",
	})
}

// StopRequest asks the driver to stop.
type StopRequest struct {
	Now bool `json:"-" flag:"now" help:"end the agent at once; its turn is delivered again later"`
}

// StopResult says what was stopped.
type StopResult struct {
	reply.Summary `json:"-"`
	Driver        int `json:"driver_pid,omitempty"`
}

func (s *Session) stop(ctx context.Context, req StopRequest) (result StopResult, err error) {
	r, err := s.FirstSeen()
	if err != nil {
		return result, err
	}
	if err := s.project.RefuseAgent(r, "stop"); err != nil {
		return result, err
	}
	e, err := s.Engine()
	if err == nil {
		result.Driver, err = e.StopDriver(ctx, req.Now)
	}
	switch {
	case err != nil:
	case req.Now:
		result.Message = "nothing is running any more"
		result.Guide.Command = s.qualifyCommand(r, "apnea run")
		err = e.EndAgent(ctx)
	case result.Driver != 0:
		result.Message = "the driver stops once the current turn has ended"
	case r.HasAgent():
		result.Message = "no driver is running; the agent goes on to the end of its turn"
		result.Guide.Command = s.qualifyCommand(r, "apnea stop --now")
	default:
		result.Message = "no driver is running"
		result.Guide = s.guideFor(r)
	}
	return result, err
}
