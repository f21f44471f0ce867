package state

import (
	"cmp"
	"fmt"
	"time"

	"apnea/internal/fault"
)

// Options are the choices that hold for the rest of a run.
type Options struct {
	Agents    map[Role]string `json:"agents,omitempty"`
	Mode      Mode            `json:"mode,omitempty"`
	Access    string          `json:"access,omitempty"`
	MaxCost   float64         `json:"max_cost_usd,omitempty"`
	MaxTokens int64           `json:"max_tokens,omitempty"`
	MaxMillis int64           `json:"max_ms,omitempty"`
	// ReviewPlan has even a plan of one phase reviewed.
	ReviewPlan bool `json:"review_plan,omitempty"`
	// Sandbox is the mode that was asked for, and Confinement the back end that was
	// last found to hold.
	Sandbox     string `json:"sandbox,omitempty"`
	Confinement string `json:"confinement,omitempty"`
	// PushHooksKnown says that git's push hooks were recorded when the run began.
	PushHooksKnown bool `json:"push_hooks_known,omitempty"`
}

// Over returns these options, with older ones where they are silent.
func (o Options) Over(older Options) Options {
	merged := Options{
		Mode: cmp.Or(o.Mode, older.Mode), Access: cmp.Or(o.Access, older.Access),
		MaxCost: cmp.Or(o.MaxCost, older.MaxCost), MaxTokens: cmp.Or(o.MaxTokens, older.MaxTokens),
		MaxMillis: cmp.Or(o.MaxMillis, older.MaxMillis), ReviewPlan: o.ReviewPlan || older.ReviewPlan,
		Sandbox: cmp.Or(o.Sandbox, older.Sandbox), Confinement: cmp.Or(o.Confinement, older.Confinement),
		PushHooksKnown: o.PushHooksKnown || older.PushHooksKnown,
	}
	for _, role := range Workers() {
		if agent := cmp.Or(o.Agents[role], older.Agents[role]); agent != "" {
			setKey(&merged.Agents, role, agent)
		}
	}
	return merged
}

// Choose changes the run's options.
func (r *Run) Choose(o Options) Event {
	r.Options = o.Over(r.Options)
	return r.newEvent(EventOptions)
}

// Usage is what agents consumed. Cached is the part of Tokens that was input
// from a provider's cache. Cost is an estimate, in US dollars.
type Usage struct {
	Tokens int64   `json:"tokens,omitempty"`
	Cached int64   `json:"cached_tokens,omitempty"`
	Cost   float64 `json:"cost_usd,omitempty"`
	Millis int64   `json:"ms,omitempty"`
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{Tokens: u.Tokens + v.Tokens, Cached: u.Cached + v.Cached, Cost: u.Cost + v.Cost, Millis: u.Millis + v.Millis}
}

// overBudget refuses a dispatch once a limit is used up, and suggests limits
// under which the run would go on.
func (r *Run) overBudget(p Policy) (raised Options, refusal *fault.Error) {
	used, raised := r.Options.Over(p.Defaults).UsedUp(r.Spent)
	if used == "" {
		return raised, nil
	}
	return raised, fault.New(Budget, "the run has used %s; raise the limit to go on", used)
}

// UsedUp says which limit a usage has reached, or "", and suggests higher ones.
func (o Options) UsedUp(spent Usage) (used string, raised Options) {
	if o.MaxMillis > 0 && spent.Millis >= o.MaxMillis {
		took := time.Duration(spent.Millis) * time.Millisecond
		used = fmt.Sprintf("%s of %s", took, time.Duration(o.MaxMillis)*time.Millisecond)
		raised.MaxMillis = (2*took + time.Minute).Truncate(time.Minute).Milliseconds()
	}
	if o.MaxTokens > 0 && spent.Tokens >= o.MaxTokens {
		used = fmt.Sprintf("%d of %d tokens", spent.Tokens, o.MaxTokens)
		raised.MaxTokens = 2 * spent.Tokens
	}
	if o.MaxCost > 0 && spent.Cost >= o.MaxCost {
		used = fmt.Sprintf("an estimated $%.2f of $%.2f", spent.Cost, o.MaxCost)
		raised.MaxCost = 2*spent.Cost + 0.01
	}
	return used, raised
}

// WithoutLimits returns the other options.
func (o Options) WithoutLimits() Options {
	o.MaxCost = 0
	o.MaxTokens = 0
	o.MaxMillis = 0
	return o
}

// CanWait refuses to wait out a rate limit that would outlast the run's time.
func (r *Run) CanWait(wait time.Duration) error {
	if limit := r.Options.MaxMillis; limit > 0 && r.Spent.Millis+wait.Milliseconds() > limit {
		return fault.New(Budget, "the rate limit lasts another %s, which is past the run's time limit", wait.Round(time.Second))
	}
	return nil
}

// HeadlessWith returns the options under which one agent holds every role, headless.
func HeadlessWith(agent string) Options {
	return Options{Mode: Headless, Agents: map[Role]string{Planner: agent, Coder: agent, Reviewer: agent}}
}
