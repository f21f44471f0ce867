package state

import (
	"time"

	"apnea/internal/fault"
)

// Attempt is one delivery of the pending turn.
type Attempt struct {
	Task  string `json:"task,omitempty"`
	Agent string `json:"agent,omitempty"`
	Mode  Mode   `json:"mode,omitempty"`
	// Notes and Note are the once-only texts that a redelivery repeats.
	Notes []int  `json:"notes,omitempty"`
	Note  string `json:"note,omitempty"`
	// Head is the commit that the last turn began on. No review follows it.
	Head string `json:"head,omitempty"`
	// Corrections counts how often the agent was told to mend its artifact.
	Corrections int     `json:"corrections,omitempty"`
	Ended       *Ending `json:"ended,omitempty"`
}

// MaxCorrections is how often an agent is told why its artifact is refused.
const MaxCorrections = 2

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
	Missing     Why = "missing"
)

// Ending is how an attempt ended. The way on from any of them is redelivery.
type Ending struct {
	Why     Why    `json:"why"`
	Message string `json:"message"`
	// Evidence is the question, or the agent's last words.
	Evidence string   `json:"evidence,omitempty"`
	Paths    []string `json:"paths,omitempty"`
	// RetryAt is when a rate limit is over, in Unix milliseconds, or 0.
	RetryAt int64 `json:"retry_at,omitempty"`
}

// End records that the pending attempt is over.
func (r *Run) End(end Ending, u Usage) Event {
	e := r.event(EventEnded)
	e.Kind, e.Agent, e.Usage = r.Step.Kind(), r.Facts.Attempt.Agent, r.charge(u)
	e.Code, e.Text, e.Paths = string(end.Why), end.Message, end.Paths
	r.Facts.Attempt.Ended, r.LastError = &end, end.Message
	return e
}

// Refusal is the ending as an error.
func (end Ending) Refusal() *fault.Error {
	f := fault.New(AgentFailed, "%s", end.Message).With(fault.Details{Evidence: end.Evidence, Paths: end.Paths})
	switch end.Why {
	case Blocked:
		f.Code = AgentBlocked
	case Tainted:
		f.Code, f.Gate = GateReviewerClean, GateReviewerClean
	case Unchanged:
		f.Code = Stalled
	case LoggedOut:
		f.Code = AgentAuth
	default:
	}
	return f
}

// Sight is what was seen of an agent that has left no artifact yet.
type Sight struct {
	// Busy and Idle are both false when nothing is known, as with manual
	// delivery, a dialog or a failed probe.
	Busy, Idle bool
	IdleFor    time.Duration
	// Unprompted says that apnea died before this turn's prompt reached the pane.
	Unprompted bool
}

// Ruling is what the waiting policy asks for.
type Ruling int

// The rulings.
const (
	KeepWaiting Ruling = iota
	Nudge
	Extend
	GiveUp
)

const (
	idleBeforeNudge = time.Minute
	leastExtension  = 2 * time.Minute
	finalGrace      = 3 * time.Minute
)

// Rule applies the waiting policy.
func (d *Dispatch) Rule(now time.Time, s Sight) Ruling {
	late := d.Deadline != nil && now.UnixMilli() >= *d.Deadline
	switch {
	case late && s.Busy && !d.Extended:
		return Extend
	case late && s.Idle && !d.FinalGrace, !late && s.Idle && (s.Unprompted || s.IdleFor >= idleBeforeNudge) && d.NudgedAt == nil:
		return Nudge
	case late:
		return GiveUp
	}
	return KeepWaiting
}

// Nudge records a reminder. The one at the deadline brings a final grace.
func (r *Run) Nudge(now time.Time) Event {
	d := r.Pending
	d.NudgedAt = new(now.UnixMilli())
	if d.Deadline != nil && now.UnixMilli() >= *d.Deadline {
		d.FinalGrace, d.Deadline = true, new(now.Add(finalGrace).UnixMilli())
	}
	return r.event(EventNudged)
}

// Extend gives a working agent more time, once.
func (r *Run) Extend(now time.Time, timeout time.Duration) Event {
	r.Pending.Extended, r.Pending.Deadline = true, new(now.Add(max(timeout/2, leastExtension)).UnixMilli())
	return r.event(EventExtended)
}

// RefusesArtifact reports whether the attempt ended over an artifact that may
// well parse. A nil ending does not.
func (end *Ending) RefusesArtifact() bool {
	return end != nil && (end.Why == Tainted || end.Why == Unchanged || end.Why == Incomplete)
}

// Advice tells the next attempt's agent what went wrong.
func (end Ending) Advice() string {
	switch end.Why {
	case Blocked:
		return "It ended with a question. Look for the answer in the user's notes; if there is none, the obstacle may be gone, so try again."
	case Tainted:
		return "Its review was discarded, because " + end.Message + ". Review the tree as it is now, and change nothing."
	case Malformed, Incomplete, Unchanged:
		return "It was not accepted: " + end.Message
	case Gone:
		return "It ended without writing the artifact. Nobody reads your replies or answers questions: only the file counts. " + end.Evidence
	default:
		return "It was cut short, through no fault of its own."
	}
}

// Ends reports whether err is the refusal of the attempt's own ending.
func (r *Run) Ends(err error) bool {
	end := r.Facts.Attempt.Ended
	return r.Working() && end != nil && fault.Is(err, end.Refusal().Code)
}
