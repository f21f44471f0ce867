package project

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// Codes of refusals about who does the work.
const (
	NoAgent      fault.Code = "no_agent"
	AgentMissing fault.Code = "agent_missing"
)

// Roster says who holds each role, and how that agent is started.
type Roster struct {
	Config  *config.Config
	Env     proc.Env
	Options state.Options
	// Seat returns where a role would work.
	Seat    func(state.Role, state.Mode) harness.Seat
	Sandbox *sandbox.Sandbox
}

// Roster returns the roster under a run's options.
func (p *Project) Roster(cfg *config.Config, options state.Options) Roster {
	return Roster{Config: cfg, Env: p.Env, Options: options, Seat: p.seat, Sandbox: p.Sandbox(cfg, options, "")}
}

func (p *Project) seat(role state.Role, mode state.Mode) harness.Seat {
	return harness.Seat{
		Role: role, Root: p.Root, Self: p.Self, Env: p.Env, Outbox: p.Store.Outbox(role), Store: p.Store.Home(), Interactive: mode != state.Headless,
	}
}

// Profile returns who holds a role.
func (r Roster) Profile(role state.Role) (harness.Profile, error) {
	cast, err := r.Config.Cast(r.Env, r.Options.Agents)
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

// WithAccess returns a profile with the access that the run's options give it.
func (r Roster) WithAccess(profile harness.Profile) harness.Profile {
	profile.Access = cmp.Or(harness.Access(r.Options.Access), profile.Access)
	return profile
}

// Check makes sure that every role's agent can be started, and returns a line on
// each, and one on the sandbox, for the user.
func (r Roster) Check(mode state.Mode) ([]string, error) {
	lines, err := r.checkRoles(mode)
	if err != nil {
		return nil, err
	}
	return append(lines, "sandbox: "+r.Sandbox.Describe()), RequireSandbox(r.Sandbox, r.Config, r.Options)
}

func (r Roster) checkRoles(mode state.Mode) ([]string, error) {
	if mode == state.Manual {
		_, err := r.Config.Cast(r.Env, r.Options.Agents)
		return nil, err
	}
	if _, err := panes.Program(mode, r.Env); err != nil {
		return nil, err
	}
	var lines []string
	for _, role := range state.Workers() {
		profile, _, err := r.CheckRole(role, mode)
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("%s: %s%s", role, profile.Name, r.Caveats(profile, mode)))
		if role == state.Coder && profile.Escalate != "" {
			line, err := r.checkSuccessor(profile.Escalate, mode)
			if err != nil {
				return nil, err
			}
			lines = append(lines, line)
		}
	}
	return lines, nil
}

// checkSuccessor makes sure of the profile that takes over from the coder now, since it
// would otherwise be found missing two paid rounds into a phase.
func (r Roster) checkSuccessor(name string, mode state.Mode) (line string, err error) {
	r.Options = state.Options{Agents: map[state.Role]string{state.Coder: name}}.Over(r.Options)
	profile, _, err := r.CheckRole(state.Coder, mode)
	return "coder after two failed rounds: " + name + r.Caveats(profile, mode), err
}

// CheckRole returns who holds a role, and its command with the program's path.
func (r Roster) CheckRole(role state.Role, mode state.Mode) (harness.Profile, harness.Command, error) {
	profile, err := r.Profile(role)
	if err != nil {
		return profile, harness.Command{}, err
	}
	seat := r.Seat(role, mode)
	command, err := r.WithAccess(profile).Command(seat)
	if err != nil {
		return profile, command, err
	}
	command.Argv[0], err = r.Env.Find(seat.Root, command.Argv[0])
	return profile, command, ExplainMissing(err, role, profile)
}

// Caveats is what a user should know about who pays for an agent, and which
// limits cannot count it. Each one begins with a semicolon.
func (r Roster) Caveats(profile harness.Profile, mode state.Mode) string {
	var caveats string
	if keys := profile.Keys(r.Env); len(keys) > 0 {
		caveats += "; " + strings.Join(keys, ", ") + " is set and may decide who pays (unset_env removes it)"
	}
	if profile.SpeaksACP() && (cmp.Or(r.Options.MaxCost, r.Config.MaxCost) > 0 || cmp.Or(r.Options.MaxTokens, r.Config.MaxTokens) > 0) {
		return caveats + "; the limits count only the cost and tokens that it chooses to report"
	}
	if profile.IgnoresEffort(mode != state.Headless) {
		caveats += "; its effort cannot be passed to it, so set that in the client"
	}
	tokens, cost := profile.Reports()
	if cmp.Or(r.Options.MaxCost, r.Config.MaxCost) > 0 && (!cost || mode != state.Headless) {
		caveats += "; it reports no cost, so --max-cost does not count it"
	}
	if cmp.Or(r.Options.MaxTokens, r.Config.MaxTokens) > 0 && (!tokens || mode != state.Headless) {
		caveats += "; it reports no tokens, so --max-tokens does not count it"
	}
	return caveats
}

// ExplainMissing turns the error for a program that is not there into a refusal.
func ExplainMissing(err error, role state.Role, profile harness.Profile) error {
	if missing, ok := errors.AsType[*proc.MissingError](err); ok {
		return fault.New(AgentMissing, "the %s, %s, cannot start: %v; install it, or choose another agent", role, profile.Name, missing).Try("apnea doctor")
	}
	return err
}
