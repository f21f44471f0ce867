package engine

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/state"
)

// Codes of refusals about who does the work.
const (
	NoAgent      fault.Code = "no_agent"
	AgentMissing fault.Code = "agent_missing"
)

// mode says where agents run, when the command does not.
func (e *Engine) mode(o state.Options) state.Mode {
	fallback := state.Manual
	if e.driving != nil {
		fallback = state.Headless
	} else if panes.InHerdr(e.host.Env) {
		fallback = state.Herdr
	}
	return cmp.Or(o.Mode, e.cfg.Mode, fallback)
}

// profile returns who holds a role.
func (e *Engine) profile(o state.Options, role state.Role) (harness.Profile, error) {
	cast, err := e.cfg.Cast(e.host.Env, o.Agents)
	if err != nil {
		return harness.Profile{}, err
	}
	profile, found := cast[role]
	if !found {
		return profile, fault.New(NoAgent, "no agent is set up for the %s; install one of %s, name a profile with --agent, or use --mode manual",
			role, strings.Join(harness.Names(), ", ")).Try("apnea doctor")
	}
	return profile, nil
}

func (e *Engine) seat(role state.Role, mode state.Mode) harness.Seat {
	return harness.Seat{Role: role, Root: e.root, Self: e.host.Self, Interactive: mode != state.Headless}
}

func withAccess(p harness.Profile, o state.Options) harness.Profile {
	p.Access = cmp.Or(harness.Access(o.Access), p.Access)
	return p
}

// checkCast makes sure that every role's agent can be started, and returns a
// line on each for the user.
func (e *Engine) checkCast(o state.Options) ([]string, error) {
	mode := e.mode(o)
	if mode == state.Manual {
		_, err := e.cfg.Cast(e.host.Env, o.Agents)
		return nil, err
	}
	if _, err := panes.Program(mode, e.host.Env); err != nil {
		return nil, err
	}
	var lines []string
	for _, role := range state.Workers() {
		profile, _, err := e.checkRole(o, role, mode)
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("%s: %s%s", role, profile.Name, e.caveats(profile, mode, o.Over(e.limits()))))
	}
	return lines, nil
}

// checkRole returns who holds a role, and its command with the program's path.
func (e *Engine) checkRole(o state.Options, role state.Role, mode state.Mode) (profile harness.Profile, command harness.Command, err error) {
	if profile, err = e.profile(o, role); err != nil {
		return profile, command, err
	}
	if command, err = withAccess(profile, o).Command(e.seat(role, mode)); err != nil {
		return profile, command, err
	}
	command.Argv[0], err = e.host.Env.Find(e.root, command.Argv[0])
	return profile, command, missingAgent(err, role, profile)
}

func (e *Engine) limits() state.Options {
	return state.Options{MaxCost: e.cfg.MaxCost, MaxTokens: e.cfg.MaxTokens}
}

func (e *Engine) caveats(p harness.Profile, mode state.Mode, limits state.Options) string {
	var caveats string
	if keys := p.Keys(e.host.Env); len(keys) > 0 {
		caveats += "; " + strings.Join(keys, ", ") + " is set and may decide who pays (unset_env removes it)"
	}
	tokens, cost := p.Reports()
	if mode != state.Headless {
		tokens, cost = false, false
	}
	if limits.MaxCost > 0 && !cost {
		caveats += "; it reports no cost, so --max-cost does not count it"
	}
	if limits.MaxTokens > 0 && !tokens {
		caveats += "; it reports no tokens, so --max-tokens does not count it"
	}
	return caveats
}

func missingAgent(err error, role state.Role, p harness.Profile) error {
	if missing, ok := errors.AsType[*proc.MissingError](err); ok {
		return fault.New(AgentMissing, "the %s, %s, cannot start: %v; install it, or choose another agent", role, p.Name, missing).Try("apnea doctor")
	}
	return err
}
