package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/text"
)

// UnknownProfile is the refusal of a name that is neither a profile nor a preset.
const UnknownProfile fault.Code = "unknown_profile"

// Names lists the profiles, then the presets that no profile shadows.
func (c *Config) Names() []string {
	names := slices.Sorted(maps.Keys(c.Profiles))
	for _, preset := range harness.KnownNames() {
		if _, shadowed := c.Profiles[preset]; !shadowed {
			names = append(names, preset)
		}
	}
	return names
}

// Profile resolves a profile's name, or harness[:model][@provider] where harness
// is a profile or a preset.
func (c *Config) Profile(name string) (harness.Profile, error) {
	profile, found := c.findProfile(name)
	if !found {
		return harness.Profile{}, fault.New(UnknownProfile, "there is no profile or preset %q; choose from %s, or define it under `profiles`",
			text.Line(name, 60), text.List(c.Names())).With(fault.Details{Allowed: c.Names()})
	}
	profile.Name = name
	return profile, nil
}

func (c *Config) findProfile(name string) (harness.Profile, bool) {
	if profile, found := c.Profiles[name]; found {
		return profile, true
	}
	base, model, provider := state.SplitAgentName(name)
	if profile, found := c.Profiles[base]; found {
		profile.Model = cmp.Or(model, profile.Model)
		profile.Provider = cmp.Or(provider, profile.Provider)
		return profile, true
	}
	return harness.Profile{Harness: base, Model: model, Provider: provider}, slices.Contains(harness.KnownNames(), base)
}

// Cast gives each working role a profile: the chosen one, else the configured
// one, else an agent on PATH, with a reviewer other than the coder if there is
// a choice. A role with no agent at all is absent.
func (c *Config) Cast(env proc.Env, chosen map[state.Role]string) (map[state.Role]harness.Profile, error) {
	cast := map[state.Role]harness.Profile{}
	var unassigned []state.Role
	for _, role := range state.Workers() {
		name := cmp.Or(chosen[role], c.Roles[role])
		if name == "" {
			unassigned = append(unassigned, role)
			continue
		}
		p, err := c.Profile(name)
		if err != nil {
			return nil, err
		}
		cast[role] = p
	}
	if len(unassigned) == 0 {
		return cast, nil
	}
	installed := harness.Installed(env)
	if len(installed) == 0 {
		return cast, nil
	}
	counterpart := map[state.Role]state.Role{state.Coder: state.Reviewer, state.Reviewer: state.Coder}
	for _, role := range unassigned {
		avoid := clientName(cast[counterpart[role]])
		other := slices.IndexFunc(installed, func(name string) bool { return name != avoid })
		p, err := c.Profile(installed[max(other, 0)])
		if err != nil {
			return nil, err
		}
		cast[role] = p
	}
	return cast, nil
}

// clientName returns the name of the program that a profile starts.
func clientName(p harness.Profile) string {
	if argv := slices.Concat(p.OneShot, p.ACP, p.Interactive); p.Harness == "" && len(argv) > 0 {
		return filepath.Base(argv[0])
	}
	return p.Harness
}
