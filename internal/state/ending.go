package state

import (
	"cmp"
	"time"

	"apnea/internal/fault"
)

// Why is the reason that an attempt ended with no accepted artifact.
type Why string

// The reasons.
const (
	Gone        Why = "gone"
	Stopped     Why = "stopped"
	TimedOut    Why = "timed_out"
	Blocked     Why = "blocked"
	Tainted     Why = "tainted"
	Malformed   Why = "malformed"
	Incomplete  Why = "incomplete"
	Unchanged   Why = "unchanged"
	LoggedOut   Why = "logged_out"
	RateLimited Why = "rate_limited"
	Outage      Why = "outage"
	Missing     Why = "missing"
	// Forgotten is a conversation that its client could not continue.
	Forgotten Why = "forgotten"
)

// Passes reports whether the reason is likely to end by itself, and is waited out.
func (w Why) Passes() bool { return w == RateLimited || w == Outage }

// Hindrance names what a run is waiting out.
func (w Why) Hindrance() string {
	if w == Outage {
		return "service unreachable"
	}
	return "rate limited"
}

// Ending is how an attempt ended. The way on from any of them is redelivery.
type Ending struct {
	Why     Why    `json:"why"`
	Message string `json:"message"`
	// Evidence is the question, or the agent's last words.
	Evidence string   `json:"evidence,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	// RetryAt is when to try again after a reason that passes, in Unix milliseconds, or 0.
	RetryAt int64 `json:"retry_at,omitempty"`
	// Denied says that the agent named something which the sandbox keeps back, so
	// that trying again is no use.
	Denied bool `json:"denied,omitempty"`
	// Replaceable says that a fallback can take over from an agent that is logged out.
	Replaceable bool `json:"replaceable,omitempty"`
	// Acknowledged says that a driver has been started since.
	Acknowledged bool `json:"acknowledged,omitempty"`
}

// Setbacks counts a turn's endings since a driver was last started.
type Setbacks struct {
	Failures   int `json:"failures,omitempty"`
	Stops      int `json:"stops,omitempty"`
	RateLimits int `json:"rate_limits,omitempty"`
}

// How often a turn is delivered again without a person. mostRateLimits outlasts
// a subscription's five-hour window.
const (
	mostFailures    = 1
	mostStops       = 2
	mostCorrections = 2
	mostRateLimits  = 32
)

// End records that the attempt is over. For a rate limit, end.RetryAt is the time
// that the client named, if any.
func (r *Run) End(end Ending, used Usage, now time.Time) Event {
	e := r.newEvent(EventEnded)
	e.Kind = r.Step.Kind()
	e.Agent = r.Turn.Agent
	e.Usage = r.charge(used)
	e.Code = string(end.Why)
	e.Text = end.Message
	e.Paths = end.Paths
	switch setbacks := &r.Turn.Setbacks; end.Why {
	case Gone, Unchanged:
		setbacks.Failures++
	case Stopped:
		setbacks.Stops++
	case RateLimited, Outage:
		setbacks.RateLimits++
		end.RetryAt = retryTime(setbacks.RateLimits, now, time.UnixMilli(end.RetryAt)).UnixMilli()
	default:
	}
	r.dropSpoiltConversation(end.Why)
	r.Turn.Ended = &end
	r.LastError = end.Message
	return e
}

// retryTime is when to try again after a turn's nth rate limit or outage. The client's own
// time is believed at first; a limit that keeps coming back is given ever longer.
func retryTime(n int, now, named time.Time) time.Time {
	const firstBackoff, lastBackoff, believed = 15 * time.Second, 15 * time.Minute, 3
	backoff := now.Add(min(firstBackoff<<min(n-1, 10), lastBackoff))
	if named.After(backoff) || named.After(now) && n <= believed {
		return named
	}
	return backoff
}

// worthRetrying reports whether an ended turn may go out again without a person.
func (t *Turn) worthRetrying() bool {
	if t.Ended.Acknowledged {
		return true
	}
	if t.Ended.Denied {
		return false
	}
	switch t.Ended.Why {
	case Gone, Unchanged:
		return t.Setbacks.Failures <= mostFailures
	case Stopped:
		return t.Setbacks.Stops <= mostStops
	case LoggedOut:
		return t.Ended.Replaceable
	case RateLimited, Outage:
		return t.Setbacks.RateLimits <= mostRateLimits
	default:
		return t.owesCorrection()
	}
}

// owesCorrection reports whether an agent that apnea started is to be told what
// is wrong with its artifact, or to be started fresh. Neither needs a caller's word.
func (t *Turn) owesCorrection() bool {
	if t.Ended != nil && t.Ended.Why == Forgotten {
		return !t.Ended.Acknowledged
	}
	mendable := t.Ended != nil && !t.Ended.Acknowledged && (t.Ended.Why == Malformed || t.Ended.Why == Incomplete)
	return mendable && cmp.Or(t.Mode, Manual) != Manual && t.Corrections < mostCorrections
}

// refusesArtifact reports whether the attempt ended over an artifact that may
// well parse. A nil ending does not.
func (end *Ending) refusesArtifact() bool {
	return end != nil && (end.Why == Tainted || end.Why == Unchanged || end.Why == Incomplete)
}

// Refusal is the ending as an error.
func (end Ending) Refusal() *fault.Error {
	refusal := fault.New(AgentFailed, "%s", end.Message).With(fault.Details{Evidence: end.Evidence, Paths: end.Paths})
	switch end.Why {
	case Blocked:
		refusal.Code = AgentBlocked
	case Tainted:
		refusal.Code = GateReviewerClean
		refusal.Gate = GateReviewerClean
	case Unchanged:
		refusal.Code = Stalled
	case LoggedOut:
		refusal.Code = AgentAuth
	default:
	}
	if end.Denied {
		refusal.Code = fault.SandboxDenied
	}
	return refusal
}
