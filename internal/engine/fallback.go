package engine

import (
	"time"

	"apnea/internal/harness"
	"apnea/internal/state"
)

// RateLimited is a dispatch that has to wait, because the role's agent and all its
// fallbacks are rate limited.
type RateLimited struct{ Until time.Time }

func (e *RateLimited) Error() string { return "rate limited until " + e.Until.Format(time.TimeOnly) }

// chooseProfile returns who gets a turn: the agent that is to mend its artifact,
// or the role's own, or under a policy that retries, the first of its fallbacks
// that is not rate limited.
func (tx *Tx) chooseProfile(admitted state.Admission) (harness.Profile, error) {
	if err := tx.engine.Shared.admit(tx.Run); err != nil {
		return harness.Profile{}, err
	}
	attempt := tx.Run.Attempt()
	if same, err := tx.config.Profile(attempt.Agent); admitted.Correction && err == nil {
		return same, nil
	}
	profile, err := tx.roster().Profile(admitted.Kind.Role())
	if err != nil || !tx.engine.policy.Retry {
		return profile, err
	}
	if attempt.Ended != nil && attempt.Ended.Why == state.RateLimited {
		tx.engine.Shared.limit(attempt.Agent, time.UnixMilli(attempt.Ended.RetryAt))
	}
	return tx.firstUnlimited(profile)
}

func (tx *Tx) firstUnlimited(profile harness.Profile) (_ harness.Profile, err error) {
	var earliest time.Time
	for tried := map[string]bool{}; !tried[profile.Name]; {
		tried[profile.Name] = true
		until := tx.engine.Shared.limitOf(profile.Name)
		if !until.After(time.Now()) {
			return profile, nil
		}
		if earliest.IsZero() || until.Before(earliest) {
			earliest = until
		}
		if profile.Fallback != "" {
			profile, err = tx.config.Profile(profile.Fallback)
		}
		if err != nil {
			return profile, err
		}
	}
	if err := tx.Run.CanWait(time.Until(earliest)); err != nil {
		return profile, err
	}
	return profile, &RateLimited{Until: earliest}
}
