package ladder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
)

// pollInterval is how often a busy runner looks for what other commands have queued.
const pollInterval = 2 * time.Second

// runner works a ladder's queue. Any number may do so at once: a job belongs to
// the one that holds its claim, and a claim dies with its holder.
type runner struct {
	*store
	req RunRequest
	// working holds the jobs that this runner has claimed.
	working map[string]bool
	// watched holds the jobs that it waits for another runner to let go.
	watched map[string]bool
	// stuck holds the jobs that ended in an error here, and are left to a later runner.
	stuck map[string]bool
	ended chan jobEnd
	// stop is why no more jobs are started.
	stop error
}

type jobEnd struct {
	job string
	err error
}

// workQueue returns when no job of the ladder is left that it may start or must
// wait for.
func workQueue(ctx context.Context, s *store, req RunRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &runner{store: s, req: req, working: map[string]bool{}, watched: map[string]bool{}, stuck: map[string]bool{}, ended: make(chan jobEnd)}
	for first := true; ; first = false {
		var wake time.Time
		err := s.withLadder(ctx, req.ID, func(c *ladderState) (err error) {
			wake, err = r.topUpAndClaim(ctx, c, first)
			return err
		})
		r.stop = cmp.Or(ctx.Err(), r.stop, err)
		if len(r.working) == 0 && (r.stop != nil || len(r.watched) == 0 && wake.IsZero()) {
			return r.stop
		}
		pause := pollInterval
		if !wake.IsZero() {
			pause = min(pause, time.Until(wake))
		}
		interrupted := ctx.Done()
		if ctx.Err() != nil {
			interrupted = nil
		}
		select {
		case e := <-r.ended:
			delete(r.working, e.job)
			delete(r.watched, e.job)
			if e.err != nil {
				r.stop = cmp.Or(r.stop, e.err)
				r.stuck[e.job] = true
			}
		case <-time.After(pause):
		case <-interrupted:
		}
	}
}

// topUpAndClaim tops up and takes on jobs. It returns when the next rate limit
// ends, or the zero time if no job waits for that.
func (r *runner) topUpAndClaim(ctx context.Context, c *ladderState, first bool) (wake time.Time, err error) {
	if ctx.Err() != nil {
		return wake, nil
	}
	digests, err := c.checkReady(ctx)
	r.stop = cmp.Or(r.stop, err)
	if r.stop == nil && (first || c.doc.AutoTopUp) {
		if _, _, err := c.topUp(); err != nil {
			return wake, err
		}
	}
	limits := rateLimitEnds(c.ledger.Jobs)
	overspent := r.checkBudget(c)
	for _, j := range c.relevantJobs() {
		until, limited := limits[j.Climber]
		switch {
		case r.working[j.ID] || r.watched[j.ID] || r.stuck[j.ID]:
			continue
		case j.Worker != nil:
			// A started job is paid for, so its result is collected in any case.
		case r.stop != nil:
			continue
		case overspent != nil:
			r.stop = overspent
			continue
		case limited:
			if wake.IsZero() || until.Before(wake) {
				wake = until
			}
			continue
		case len(r.working) >= max(r.req.Jobs, 1):
			continue
		}
		if err := r.claimJob(ctx, *j, digests[j.Pin]); err != nil {
			return wake, err
		}
	}
	return wake, nil
}

// rateLimitEnds says until when climbers are rate limited.
func rateLimitEnds(jobs []*ledger.Job) map[rules.Climber]time.Time {
	limits := map[rules.Climber]time.Time{}
	now := time.Now()
	for _, j := range jobs {
		if j.NotBefore.After(now) && j.NotBefore.After(limits[j.Climber]) {
			limits[j.Climber] = j.NotBefore
		}
	}
	return limits
}

func (r *runner) checkBudget(c *ladderState) error {
	if r.req.MaxCost == 0 {
		return nil
	}
	spent := c.buildBoard().Cost
	if spent < r.req.MaxCost-1e-9 {
		return nil
	}
	stop := fault.New(Budget, "the ladder's runs have cost an estimated $%.2f, and --max-cost is $%.2f; raise it to go on", spent, r.req.MaxCost).
		Try(c.commandLine("run", c.doc.ID, "--max-cost", fmt.Sprintf("%.2f", max(2*spent, 0.01))))
	stop.NeedsPerson = true
	return stop
}

// claimJob starts work on a job, or else waits for the runner that has it. Each
// job opens the store anew, since an older store may be moved between two jobs.
func (r *runner) claimJob(ctx context.Context, j ledger.Job, digest rules.Digest) error {
	dir, err := disk.Open(r.place.Dir)
	if err != nil {
		return err
	}
	withoutWaiting, cancel := context.WithCancel(ctx)
	cancel()
	claim, err := dir.Lock(withoutWaiting, claimLockName(&j))
	switch {
	case errors.Is(err, context.Canceled):
		r.watched[j.ID] = true
		go func() {
			defer dir.Close()
			_ = dir.AwaitFree(ctx, claimLockName(&j)) // The next claim meets the same error.
			select {
			case r.ended <- jobEnd{job: j.ID}:
			case <-ctx.Done():
			}
		}()
	case err != nil:
		return errors.Join(err, dir.Close())
	default:
		r.working[j.ID] = true
		go func() {
			defer dir.Close()
			err := r.attemptJob(ctx, dir, &j, digest)
			claim.Release()
			r.ended <- jobEnd{job: j.ID, err: err}
		}()
	}
	return nil
}
