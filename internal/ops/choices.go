package ops

import (
	"cmp"
	"slices"
	"time"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// Choices are the flags that hold for the rest of a run.
type Choices struct {
	Agent    string         `json:"-" flag:"agent" help:"the profile, or harness[:model], for every role"`
	Planner  string         `json:"-" flag:"planner" help:"the planner's profile, or harness[:model]"`
	Coder    string         `json:"-" flag:"coder" help:"the coder's profile, or harness[:model]"`
	Reviewer string         `json:"-" flag:"reviewer" help:"the reviewer's profile, or harness[:model]"`
	Mode     state.Mode     `json:"-" flag:"mode" help:"where agents run: headless, tmux, herdr or manual"`
	Access   harness.Access `json:"-" flag:"access" help:"what a preset may do: edit or full"`
	Sandbox  sandbox.Mode   `json:"-" flag:"sandbox" help:"confine agents, checks and git hooks: auto, require or off"`
	Limits
}

// Limits are the flags that bound what a run may use.
type Limits struct {
	MaxCost   *float64       `json:"-" flag:"max-cost" help:"stop once the estimated cost reaches this many US dollars"`
	MaxTokens *int64         `json:"-" flag:"max-tokens" help:"stop once this many tokens are used"`
	MaxTime   *time.Duration `json:"-" flag:"max-time" help:"stop once agents and checks have worked this long, such as 90m"`
}

func (c Choices) options() (state.Options, error) {
	if c.Access != "" && c.Access != harness.Edit && c.Access != harness.Full {
		return state.Options{}, fault.New(fault.Usage, "--access is edit or full, not %q", c.Access)
	}
	if c.Sandbox != "" && !slices.Contains(sandbox.Modes(), c.Sandbox) {
		return state.Options{}, fault.New(fault.Usage, "--sandbox is auto, require or off, not %q", c.Sandbox)
	}
	limits, err := c.Limits.options()
	chosen := state.Options{Mode: c.Mode, Access: string(c.Access), Sandbox: string(c.Sandbox), Agents: map[state.Role]string{
		state.Planner: cmp.Or(c.Planner, c.Agent), state.Coder: cmp.Or(c.Coder, c.Agent), state.Reviewer: cmp.Or(c.Reviewer, c.Agent),
	}}
	return chosen.Over(limits), cmp.Or(checkMode(c.Mode), err)
}

func (l Limits) options() (o state.Options, err error) {
	var maxTime time.Duration
	err = cmp.Or(
		copyPositive("--max-cost", l.MaxCost, &o.MaxCost),
		copyPositive("--max-tokens", l.MaxTokens, &o.MaxTokens),
		copyPositive("--max-time", l.MaxTime, &maxTime),
	)
	o.MaxMillis = (maxTime + time.Millisecond - 1).Milliseconds()
	return o, err
}

// copyPositive copies a flag that was given, which must be above zero and finite.
func copyPositive[N ~int64 | ~float64](flag string, given, into *N) error {
	if given == nil {
		return nil
	}
	*into = *given
	if *given > 0 && float64(*given) < 1e18 {
		return nil
	}
	return fault.New(fault.Usage, "%s must be a positive number", flag)
}

func checkMode(mode state.Mode) error {
	if mode == "" || slices.Contains(state.Modes(), mode) {
		return nil
	}
	return fault.New(fault.Usage, "--mode is headless, tmux, herdr or manual, not %q", mode)
}
