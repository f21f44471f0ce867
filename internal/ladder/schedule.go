package ladder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"apnea/internal/fault"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/reply"
	"apnea/internal/text"
)

// Paused refuses to run a paused ladder that has nothing queued.
const Paused fault.Code = "paused"

// Enable allows top-ups, and launches nothing itself.
func (h Host) Enable(ctx context.Context, ref Ref) (Saved, error) {
	return editLadder(ctx, h, ref, "Enabled", func(c *ladderState) error {
		c.doc.Paused = false
		return nil
	})
}

// Pause stops top-ups. Queued jobs stay.
func (h Host) Pause(ctx context.Context, ref Ref) (Saved, error) {
	return editLadder(ctx, h, ref, "Paused", func(c *ladderState) error {
		c.doc.Paused = true
		return nil
	})
}

// HaltRequest stops a ladder.
type HaltRequest struct {
	Ref
	All bool `json:"all,omitempty" flag:"all" help:"also end the jobs that are running"`
}

// Halted counts the jobs that were cancelled.
type Halted struct {
	reply.Summary `json:"-"`
	Cancelled     int `json:"cancelled"`
}

// Halt pauses a ladder and cancels its queued jobs.
func (h Host) Halt(ctx context.Context, req HaltRequest) (Halted, error) {
	return withLadderResult(ctx, h, req.Ref, func(c *ladderState) (Halted, error) {
		c.doc.Paused = true
		if _, err := c.ledger.SaveLadder(c.doc); err != nil {
			return Halted{}, err
		}
		n, err := c.cancelJobs(ctx, req.All)
		message := fmt.Sprintf("Paused ladder %q and cancelled %s", c.doc.Name, text.Count(n, "job"))
		return Halted{Summary: plainSummary(message, c.commandLine("board", c.doc.ID), nil), Cancelled: n}, err
	})
}

// cancelJobs drops the waiting jobs and, if asked, ends the running ones. A job
// that finished before it could be ended still gives its run.
func (c *ladderState) cancelJobs(ctx context.Context, endRunning bool) (int, error) {
	if endRunning {
		started := slices.DeleteFunc(slices.Clone(c.ledger.Jobs), func(j *ledger.Job) bool { return j.Ladder != c.doc.ID || j.Worker == nil })
		errs := make([]error, len(started))
		var wg sync.WaitGroup
		for i, j := range started {
			wg.Go(func() { errs[i] = c.workerBackend(c.ledger.Dir, j).Close(ctx, *j.Worker) })
		}
		wg.Wait()
		for i, j := range started {
			if errs[i] != nil {
				return 0, fmt.Errorf("end job %s: %w", j.ID, errs[i])
			}
			if err := c.collectResult(c.ledger, j, ""); err != nil {
				return 0, err
			}
		}
	}
	n := c.ledger.Drop(func(j *ledger.Job) bool { return j.Ladder == c.doc.ID && j.Worker == nil })
	return n, c.ledger.Sweep()
}

// ToppedUp is what a top-up queued.
type ToppedUp struct {
	reply.Summary `json:"-"`
	Queued        int            `json:"queued"`
	Launches      []rules.Launch `json:"launches"`
	Warnings      []string       `json:"warnings,omitempty"`
}

// TopUp queues the runs that the climbers lack, as far as the buffer allows.
func (h Host) TopUp(ctx context.Context, ref Ref) (ToppedUp, error) {
	return withLadderResult(ctx, h, ref, func(c *ladderState) (ToppedUp, error) {
		if _, err := c.checkReady(ctx); err != nil {
			return ToppedUp{}, err
		}
		launches, n, err := c.topUp()
		why, next := c.explainIdle()
		message := "Queued " + text.Count(n, "job")
		if n == 0 {
			message += ": " + cmp.Or(why, "jobs are running")
		}
		summary := plainSummary(message, next, c.warnings, describeLaunches(launches)...)
		return ToppedUp{Summary: summary, Queued: n, Launches: launches, Warnings: c.warnings}, err
	})
}

func describeLaunches(launches []rules.Launch) (lines []string) {
	for _, launch := range launches {
		lines = append(lines, fmt.Sprintf("%s of %s", text.Count(launch.Runs, "run"), launch.Cell))
	}
	return lines
}

// plannedLaunches returns what a top-up would queue if the ladder were enabled.
func (c *ladderState) plannedLaunches() ([]rules.Launch, error) {
	buffer, err := c.bufferTarget()
	return rules.TopUp(c.standings, c.doc.Axis, buffer), err
}

func (c *ladderState) topUp() (launches []rules.Launch, jobs int, err error) {
	if c.doc.Paused {
		return []rules.Launch{}, 0, nil
	}
	launches, err = c.plannedLaunches()
	if err != nil || len(launches) == 0 {
		return launches, 0, err
	}
	jobs = c.ledger.Enqueue(c.doc.ID, launches)
	return launches, jobs, c.updateStandings()
}
