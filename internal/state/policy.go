package state

import "cmp"

// Policy holds every choice that the rules leave open. The rules are the same
// for all callers; `apnea run` and the step commands differ only in the policy
// that they pass.
type Policy struct {
	// RoundCap is how many rounds a gate gets at a time.
	RoundCap int
	// Defaults apply where the run's own options are silent.
	Defaults Options
	// StopAsked lets nothing new begin.
	StopAsked bool

	// VerifyBeforeReview runs git's pre-commit hook and the checks between the coder
	// and the reviewer. They gate the commit either way.
	VerifyBeforeReview bool
	// EndWithPlan ends the run after the plan's last phase. Without it, only a
	// package that is marked as the last, or the caller, does.
	EndWithPlan bool
	// Shortcuts saves the turns whose artifacts an earlier one holds already.
	Shortcuts bool
	// StopOnStall refuses reworks that change nothing.
	StopOnStall bool
	// Retry delivers a turn again after an ending that may pass by itself, waits
	// out rate limits, and takes over a task that nobody is known to work on.
	Retry bool
	// Pause stops at the points that Driving.Pauses lists, and on request.
	Pause bool
	// KeepMode redelivers a turn in the mode that it had.
	KeepMode bool
}

// Unattended is the policy for a run that nobody watches.
func Unattended() Policy {
	return Policy{
		Defaults: Options{Mode: Headless}, VerifyBeforeReview: true, EndWithPlan: true, StopOnStall: true, Retry: true, Pause: true,
		Shortcuts: true,
	}
}

// StepByStep is the policy for a caller that decides on each step itself.
func StepByStep(mode Mode) Policy { return Policy{Defaults: Options{Mode: mode}, KeepMode: true} }

// Configured returns the policy with the configuration's cap and defaults.
func (p Policy) Configured(roundCap int, defaults Options) Policy {
	p.RoundCap = roundCap
	p.Defaults = defaults.Over(p.Defaults)
	return p
}

// ModeFor returns where agents run, given the options of a run.
func (p Policy) ModeFor(o Options) Mode { return cmp.Or(o.Mode, p.Defaults.Mode) }
