package state

import (
	"fmt"
	"time"

	"apnea/internal/fault"
)

// Patience is an unattended driver's policy for one turn that keeps ending
// without an artifact. It lives as long as the driver: a person who starts the
// driver again gets fresh tries.
type Patience struct {
	turn                   string
	failures, stops, waits int
}

const (
	firstBackoff = 15 * time.Second
	lastBackoff  = 15 * time.Minute
	// trustedWaits is how often a limit's own time is taken at its word, and
	// mostWaits outlasts a subscription's five-hour window.
	trustedWaits, mostWaits = 3, 32
	mostStops               = 3
)

func (p *Patience) follow(r *Run) {
	if p.turn != r.Pending.Artifact {
		*p = Patience{turn: r.Pending.Artifact}
	}
}

// RetryAt is when to try again after a rate limit, given the time that the
// client named, if any. A limit that keeps coming back is given ever longer.
func (p *Patience) RetryAt(r *Run, now, named time.Time) time.Time {
	p.follow(r)
	p.waits++
	backoff := now.Add(min(firstBackoff<<min(p.waits-1, 10), lastBackoff))
	if named.After(backoff) || named.After(now) && p.waits <= trustedWaits {
		return named
	}
	return backoff
}

// Retries reports whether the turn that just ended is worth redelivering.
func (p *Patience) Retries(r *Run) bool {
	p.follow(r)
	switch r.Facts.Attempt.Ended.Why {
	case RateLimited:
		return p.waits <= mostWaits
	case Stopped:
		p.stops++
		return p.stops < mostStops
	case Gone, Unchanged:
		p.failures++
		return p.failures < 2
	default:
		return false
	}
}

// Stall refuses to go on after two reworks running that changed nothing, and
// starts the count again for the driver that comes next.
func (r *Run) Stall() *fault.Error {
	if r.Facts.Phase.Unchanged < 2 || r.Working() {
		return nil
	}
	r.Facts.Phase.Unchanged = 0
	return fault.New(Stalled, "the coder left the tree unchanged in two reworks running; tell it what is missing, change the package, or approve the work as it is").
		Try("apnea note --role coder 'Address every blocking finding.'", "apnea amend package --note 'Make it smaller.'", "apnea approve --i-am-human", "apnea run")
}

// OverBudget refuses a dispatch once a limit is used up. The configured limits
// apply where the run's own options set none.
func (r *Run) OverBudget(configured Options) *fault.Error {
	limit, spent := r.Facts.Options.Over(configured), r.Facts.Spent
	stop := func(used, flag string) *fault.Error {
		return fault.New(Budget, "the run has used %s; raise the limit to go on", used).Try("apnea run " + flag)
	}
	switch {
	case limit.MaxCost > 0 && spent.Cost >= limit.MaxCost:
		return stop(fmt.Sprintf("an estimated $%.2f of $%.2f", spent.Cost, limit.MaxCost), fmt.Sprintf("--max-cost %.2f", 2*spent.Cost+0.01))
	case limit.MaxTokens > 0 && spent.Tokens >= limit.MaxTokens:
		return stop(fmt.Sprintf("%d of %d tokens", spent.Tokens, limit.MaxTokens), fmt.Sprintf("--max-tokens %d", 2*spent.Tokens))
	case limit.MaxMillis > 0 && spent.Millis >= limit.MaxMillis:
		took := time.Duration(spent.Millis) * time.Millisecond
		return stop(fmt.Sprintf("%s of %s", took, time.Duration(limit.MaxMillis)*time.Millisecond),
			fmt.Sprintf("--max-time %s", (2*took+time.Minute).Truncate(time.Minute)))
	}
	return nil
}

// Pause is a point at which a driver can be told to stop.
type Pause string

// The pauses.
const (
	PausePlan   Pause = "plan"
	PauseCommit Pause = "commit"
)

// PauseHere reports whether the run stands at this pause and has not stopped
// there yet, and then marks it as having done so.
func (r *Run) PauseHere(p Pause) bool {
	here, kind := r.Step == PhasePackaging && r.Facts.JustPlanned && !r.Working(), KindPlan
	if p == PauseCommit {
		here, kind = r.Step == Committing && r.Commit == nil && r.Rework == "", KindCode
	}
	key := fmt.Sprintf("%s:%d", r.Gate(kind), r.Round(kind))
	if !here || r.Facts.Paused == key {
		return false
	}
	r.Facts.Paused = key
	return true
}
