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
	return change(ctx, h, ref, "Enabled", func(c *climb) error {
		c.doc.Paused = false
		return nil
	})
}

// Pause stops top-ups. Queued jobs stay.
func (h Host) Pause(ctx context.Context, ref Ref) (Saved, error) {
	return change(ctx, h, ref, "Paused", func(c *climb) error {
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
	return answer(ctx, h, req.Ref, func(c *climb) (Halted, error) {
		c.doc.Paused = true
		if _, err := c.ledger.SaveLadder(c.doc); err != nil {
			return Halted{}, err
		}
		n, err := c.cancel(ctx, req.All)
		message := fmt.Sprintf("Paused ladder %q and cancelled %s", c.doc.Name, text.Count(n, "job"))
		return Halted{summary(message, c.command("board", c.doc.ID), nil), n}, err
	})
}

// cancel keeps the run of a job that finished before it could be ended.
func (c *climb) cancel(ctx context.Context, running bool) (int, error) {
	if running {
		started := slices.DeleteFunc(slices.Clone(c.ledger.Jobs), func(j *ledger.Job) bool { return j.Ladder != c.doc.ID || j.Worker == nil })
		errs := make([]error, len(started))
		var wg sync.WaitGroup
		for i, j := range started {
			wg.Go(func() { errs[i] = c.launcher(c.ledger.Dir, j).Close(ctx, *j.Worker) })
		}
		wg.Wait()
		for i, j := range started {
			if errs[i] != nil {
				return 0, fmt.Errorf("end job %s: %w", j.ID, errs[i])
			}
			if err := c.collect(c.ledger, j, ""); err != nil {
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
	return answer(ctx, h, ref, func(c *climb) (ToppedUp, error) {
		if _, err := c.ready(ctx); err != nil {
			return ToppedUp{}, err
		}
		launches, n, err := c.topUp()
		why, next := c.idle()
		message := "Queued " + text.Count(n, "job")
		if n == 0 {
			message += ": " + cmp.Or(why, "jobs are running")
		}
		return ToppedUp{summary(message, next, c.warnings, describe(launches)...), n, launches, c.warnings}, err
	})
}

func describe(launches []rules.Launch) (lines []string) {
	for _, launch := range launches {
		lines = append(lines, fmt.Sprintf("%s of %s", text.Count(launch.Runs, "run"), launch.Cell))
	}
	return lines
}

// plan is what a top-up would queue if the ladder were enabled.
func (c *climb) plan() ([]rules.Launch, error) {
	buffer, err := c.buffer()
	return rules.TopUp(c.standings, c.doc.Axis, buffer), err
}

func (c *climb) topUp() (launches []rules.Launch, jobs int, err error) {
	if c.doc.Paused {
		return []rules.Launch{}, 0, nil
	}
	if launches, err = c.plan(); err != nil || len(launches) == 0 {
		return launches, 0, err
	}
	jobs = c.ledger.Enqueue(c.doc.ID, launches)
	return launches, jobs, c.settle()
}
