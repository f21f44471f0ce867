package engine

import (
	"cmp"
	"context"
	"time"

	"apnea/internal/fault"
	"apnea/internal/panes"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
)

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

const (
	defaultBudgetMillis = 90_000
	defaultPoll         = 2 * time.Second
	// never is a budget that does not run out.
	never = 100 * 365 * 24 * time.Hour
)

// Wait accepts the pending artifact as soon as it is ready. It holds the lock
// only for each look.
func (e *Engine) Wait(ctx context.Context, req WaitRequest) (WaitResult, error) {
	budget, poll := int64(defaultBudgetMillis), defaultPoll.Milliseconds()
	if err := cmp.Or(positive("--budget", cmp.Or(req.Budget, req.Timeout), &budget), positive("--poll", req.Poll, &poll)); err != nil {
		return WaitResult{}, err
	}
	millis := func(n int64) time.Duration { return time.Duration(min(n, never.Milliseconds())) * time.Millisecond }
	return e.await(ctx, millis(budget), millis(poll))
}

// vigil is what a wait remembers between looks.
type vigil struct {
	// corrects allows starting the agent again over a malformed artifact.
	corrects bool
	// renamed says that the artifact was seen to arrive whole.
	renamed bool
	// again asks for the next look sooner than the poll.
	again time.Duration
	// dialog is set while the user has been told of one.
	dialog bool

	file  string
	watch *store.Watch
	pane  state.Pane
	over  <-chan struct{}
	stop  context.CancelFunc
}

func (e *Engine) await(ctx context.Context, budget, poll time.Duration) (WaitResult, error) {
	until := time.Now().Add(budget)
	v := &vigil{corrects: true, watch: &store.Watch{}, stop: func() {}}
	defer func() { v.watch.Close(); v.stop() }()
	for {
		v.again = poll
		in := entry{name: "wait", patience: max(time.Until(until), time.Second)}
		result, err := operate(ctx, e, in, func(tx *txn) (WaitResult, error) {
			result, err := tx.look(v)
			if err == nil && result.Waiting {
				tx.follow(v)
			}
			return result, err
		})
		if fault.Is(err, fault.Busy) {
			return e.busyWaiting(err)
		}
		if err != nil || !result.Waiting || !time.Now().Before(until) {
			return result, err
		}
		select {
		case <-ctx.Done():
			return result, ctx.Err()
		case v.renamed = <-v.watch.Changed:
		case <-v.over:
			v.over = nil
		case <-time.After(min(v.again, time.Until(until))):
		}
	}
}

// busyWaiting answers a wait whose budget went by while another command, such
// as the coder's verify, had the lock.
func (e *Engine) busyWaiting(busy error) (WaitResult, error) {
	saved, err := e.existing()
	if err != nil || !saved.Run.Working() {
		return WaitResult{}, busy
	}
	if _, err := e.config(); err != nil {
		return WaitResult{}, err
	}
	return e.stillWaiting(saved.Run, panes.Status{}, ""), nil
}

// follow subscribes to the events that could end the wait. A headless agent's
// artifact is taken when it exits, so its file needs no watch.
func (tx *txn) follow(v *vigil) {
	d := tx.run.Pending
	if v.file != d.Artifact && tx.run.Facts.Attempt.Mode != state.Headless {
		v.watch.Close()
		// The file may have come before the watch did, so look once more.
		v.file, v.watch, v.again = d.Artifact, tx.store.Watch(d.Artifact), 0
	}
	if v.pane != d.Pane {
		v.stop()
		ctx, stop := context.WithCancel(tx.ctx)
		over, backend := make(chan struct{}), tx.backendOf(tx.run, d.Pane)
		v.pane, v.over, v.stop = d.Pane, over, stop
		go func() {
			if backend.Await(ctx, d.Pane) == nil {
				close(over)
			}
		}()
	}
	if d.Deadline != nil {
		v.again = min(v.again, max(0, time.Until(time.UnixMilli(*d.Deadline))+time.Millisecond))
	}
}

func (e *Engine) stillWaiting(r *state.Run, status panes.Status, problem string) WaitResult {
	d, now := r.Pending, time.Now().UnixMilli()
	awaited := &Awaited{
		Pending: true, Agent: cmp.Or(status.Activity, "unknown"), NotAccepted: state.OrNull(problem),
		Elapsed: (now - *cmp.Or(d.StartedAt, &now)) / 1000, Remaining: max(0, *cmp.Or(d.Deadline, &now)-now) / 1000,
	}
	summary := reply.Summary{Message: "still waiting for " + d.Artifact, Waiting: true, Guide: e.guide(r)}
	if problem != "" {
		summary.Lines = append(summary.Lines, "not accepted: "+problem)
	}
	if status.Activity == panes.Dialog {
		summary.Lines = append(summary.Lines, dialogLine(d.Role, status))
	}
	return WaitResult{Summary: summary, Artifact: d.Artifact, Kind: r.Step.Kind(), Step: r.Step, Awaited: awaited}
}

func dialogLine(role state.Role, status panes.Status) string {
	return "the " + string(role) + " shows a dialog that only you may answer; go there with: " + status.Attach
}
