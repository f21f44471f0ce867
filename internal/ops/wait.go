package ops

import (
	"cmp"
	"context"
	"time"

	"apnea/internal/engine"
	"apnea/internal/narrate"
	"apnea/internal/panes"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Wait is `apnea wait`.
func Wait() Op[WaitRequest, WaitResult] {
	return define((*Session).wait, Doc{
		Use: "wait", Tool: toolWait, Short: "Accept the pending artifact as soon as it is ready",
		Long:    "If the budget goes by first, the reply says that it is still pending (exit status 3): call it again.",
		Example: "apnea wait\napnea wait --budget 600000",
	})
}

// WaitRequest says how long to wait for the pending artifact.
type WaitRequest struct {
	Budget  *int64 `json:"budget_ms,omitempty" flag:"budget" help:"give up, with exit status 3, after this many milliseconds (default 90000)"`
	Timeout *int64 `json:"-" flag:"timeout" help:"another name for --budget"`
	Poll    *int64 `json:"poll_ms,omitempty" flag:"poll" help:"milliseconds between looks, behind the file events (default 2000)"`
}

// WaitResult is an artifact that was accepted, or one that is still awaited.
type WaitResult struct {
	reply.Summary `json:"-"`
	Artifact      string     `json:"artifact"`
	Kind          state.Kind `json:"kind"`
	Step          state.Step `json:"step"`
	*Accepted
	*Awaited
}

// Accepted is what an accepted artifact said.
type Accepted struct {
	Verdict *state.Outcome `json:"verdict"`
	Nits    *string        `json:"nits"`
	Rework  *state.Kind    `json:"rework"`
}

// Awaited is a turn that is still under way.
type Awaited struct {
	Pending     bool           `json:"pending"`
	Elapsed     int64          `json:"elapsed_s"`
	Remaining   int64          `json:"remaining_s"`
	Agent       panes.Activity `json:"last_agent_status"`
	NotAccepted *string        `json:"not_accepted"`
}

const defaultBudgetMillis = 90_000

func (s *Session) wait(ctx context.Context, req WaitRequest) (WaitResult, error) {
	budget, poll := int64(defaultBudgetMillis), engine.DefaultPoll.Milliseconds()
	if err := cmp.Or(copyPositive("--budget", cmp.Or(req.Budget, req.Timeout), &budget), copyPositive("--poll", req.Poll, &poll)); err != nil {
		return WaitResult{}, err
	}
	e, err := s.Engine()
	if err != nil {
		return WaitResult{}, err
	}
	seen, err := e.Wait(ctx, millis(budget), millis(poll))
	if err != nil {
		return WaitResult{}, err
	}
	result := WaitResult{Artifact: seen.Artifact, Kind: seen.Kind, Step: seen.Run.Step}
	if seen.Accepted == nil {
		s.describeAwaited(&result, seen)
	} else {
		s.describeAccepted(&result, seen)
	}
	return result, nil
}

// millis stops at a century, well short of where a duration overflows.
func millis(n int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(n, century.Milliseconds())) * time.Millisecond
}

func (s *Session) describeAccepted(result *WaitResult, seen engine.Sighting) {
	said := seen.Accepted
	result.Accepted = &Accepted{Verdict: state.OrNull(said.Verdict), Nits: state.OrNull(said.Nits), Rework: state.OrNull(said.Rework)}
	result.Summary = s.summary(seen.Run, "%s", text.Join(": ", "accepted "+seen.Artifact, string(said.Verdict)))
	if said.Nits != "" {
		result.Lines = append(result.Lines, "nits: "+text.Head(said.Nits))
	}
}

func (s *Session) describeAwaited(result *WaitResult, seen engine.Sighting) {
	turn, now := seen.Run.Turn, time.Now().UnixMilli()
	result.Awaited = &Awaited{
		Pending: true, Agent: cmp.Or(seen.Agent.Activity, "unknown"), NotAccepted: state.OrNull(seen.Problem),
		Elapsed: (now - *cmp.Or(turn.StartedAt, &now)) / 1000, Remaining: max(0, *cmp.Or(turn.Deadline, &now)-now) / 1000,
	}
	result.Summary = s.summary(seen.Run, "still waiting for %s", seen.Artifact)
	result.Waiting = true
	// Exit status 3 means to call this again, whoever dispatched the turn.
	result.Guide.Command = s.qualifyCommand(seen.Run, "apnea wait")
	if seen.Problem != "" {
		result.Lines = append(result.Lines, "not accepted: "+seen.Problem)
	}
	if seen.Agent.Activity == panes.Dialog {
		result.Lines = append(result.Lines, narrate.Dialog(turn.Role, seen.Agent.Attach))
	}
}
