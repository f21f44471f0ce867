package engine

import (
	"context"
	"time"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/state"
)

// available returns the role's profile, or the first fallback that is not rate
// limited. If all are, it returns the time at which the first is free again.
func (d *driver) available(tx *txn, role state.Role) (profile harness.Profile, free time.Time, err error) {
	r := tx.run
	if end := r.Facts.Attempt.Ended; end != nil && end.Why == state.RateLimited {
		d.limited[r.Facts.Attempt.Agent] = time.UnixMilli(end.RetryAt)
	}
	seen := map[string]bool{}
	for profile, err = tx.profile(r.Facts.Options, role); err == nil && !seen[profile.Name]; profile, err = tx.cfg.Profile(profile.Fallback) {
		until := d.limited[profile.Name]
		if !until.After(time.Now()) {
			return profile, time.Time{}, nil
		}
		if seen[profile.Name] = true; free.IsZero() || until.Before(free) {
			free = until
		}
		if profile.Fallback == "" {
			break
		}
	}
	limit := r.Facts.Options.MaxMillis
	if wait := time.Until(free); err == nil && limit > 0 && r.Facts.Spent.Millis+wait.Milliseconds() > limit {
		err = fault.New(state.Budget, "the rate limit lasts another %s, which is past --max-time", wait.Round(time.Second)).Try("apnea run --max-time 24h")
	}
	return profile, free, err
}

// sleep waits out a rate limit, with a countdown. It returns early if the
// driver is asked to stop.
func (d *driver) sleep(ctx context.Context, until time.Time) error {
	watch := d.store.Watch(stopFile)
	defer watch.Close()
	for left := time.Until(until); left > 0 && !d.store.Exists(stopFile); left = time.Until(until) {
		d.notice("rate limited: trying again in %s, at %s", left.Round(time.Second), until.Format(time.TimeOnly))
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-watch.Changed:
		case <-time.After(min(left, time.Minute)):
		}
	}
	return nil
}
