package engine

import (
	"slices"
	"time"

	"apnea/internal/harness"
	"apnea/internal/state"
)

// RateLimited is a dispatch that has to wait, because the role's agent and all its
// fallbacks are rate limited or out of reach.
type RateLimited struct {
	Until time.Time
	// Why is how the last attempt ended, if there was one.
	Why state.Why
}

func (e *RateLimited) Error() string {
	return e.Why.Hindrance() + " until " + e.Until.Format(time.TimeOnly)
}

// chooseProfile returns who gets a turn: the agent that is to mend its artifact,
// or else the role's own, or the one that it has escalated to. Under a policy that
// retries, one that is rate limited gives way to the first of its fallbacks that is not.
func (tx *Tx) chooseProfile(admitted state.Admission) (harness.Profile, error) {
	if err := tx.engine.Shared.admit(tx.Run); err != nil {
		return harness.Profile{}, err
	}
	attempt := tx.Run.Attempt()
	if same, err := tx.config.Profile(attempt.Agent); admitted.Correction && err == nil {
		return same, nil
	}
	profile, err := tx.roster().Profile(admitted.Kind.Role())
	for range tx.Run.Escalations(admitted) {
		if err == nil && profile.Escalate != "" {
			profile, err = tx.config.Profile(profile.Escalate)
		}
	}
	if err != nil || !tx.engine.policy.Retry {
		return profile, err
	}
	if attempt.Ended != nil && attempt.Ended.Why.Passes() {
		tx.engine.Shared.limit(attempt.Agent, time.UnixMilli(attempt.Ended.RetryAt))
	}
	return tx.firstUnlimited(profile)
}

// withFallbacks lists a profile and its fallbacks, in order.
func (tx *Tx) withFallbacks(profile harness.Profile) ([]harness.Profile, error) {
	chain := []harness.Profile{profile}
	for profile.Fallback != "" && !slices.ContainsFunc(chain, isNamed(profile.Fallback)) {
		next, err := tx.config.Profile(profile.Fallback)
		if err != nil {
			return nil, err
		}
		profile = next
		chain = append(chain, next)
	}
	return chain, nil
}

func isNamed(name string) func(harness.Profile) bool {
	return func(profile harness.Profile) bool { return profile.Name == name }
}

func (tx *Tx) firstUnlimited(profile harness.Profile) (harness.Profile, error) {
	chain, err := tx.withFallbacks(profile)
	if err != nil {
		return profile, err
	}
	var ends []time.Time
	for _, candidate := range slices.DeleteFunc(chain, tx.engine.Shared.isLoggedOut) {
		until := tx.engine.Shared.limitOf(candidate.Name)
		if !until.After(time.Now()) {
			return candidate, nil
		}
		ends = append(ends, until)
	}
	if ends == nil {
		// All were logged out, and somebody may have mended that since.
		return profile, nil
	}
	earliest := slices.MinFunc(ends, time.Time.Compare)
	if err := tx.Run.CanWait(time.Until(earliest)); err != nil {
		return profile, err
	}
	limit := &RateLimited{Until: earliest}
	if ended := tx.Run.Attempt().Ended; ended != nil {
		limit.Why = ended.Why
	}
	return profile, limit
}

// passOverLoggedOut keeps the turn's agent from being chosen again, and reports whether
// another can take its place.
func (tx *Tx) passOverLoggedOut() bool {
	agent := tx.Run.Turn.Agent
	tx.engine.Shared.noteLoggedOut(agent)
	// A profile that no longer resolves has no fallbacks.
	own, _ := tx.roster().Profile(tx.Run.Turn.Role)
	chain, _ := tx.withFallbacks(own)
	if !slices.ContainsFunc(chain, isNamed(agent)) {
		successor, err := tx.config.Profile(agent)
		if err != nil {
			return false
		}
		chain, _ = tx.withFallbacks(successor)
	}
	return len(slices.DeleteFunc(chain, tx.engine.Shared.isLoggedOut)) > 0
}
