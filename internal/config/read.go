package config

import (
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/jsonc"
	"apnea/internal/state"
	"apnea/internal/text"
)

// fileScope says whose file is being read, and so how far it is trusted.
type fileScope int

const (
	globalFile fileScope = iota
	projectFile
)

// sharedKeys lists the top-level keys that both files may have.
func sharedKeys() []string {
	return []string{"roles", "review_round_cap", "timeouts_ms", "max_cost_usd", "max_tokens", "checks", "sandbox", "branch", SetupKey, "pane_style", "isolation", "$schema"}
}

// globalKeys lists the top-level keys that name programs or say how they start.
// A project's file may not have them.
func globalKeys() []string {
	return []string{"profiles", "hooks", "worktree_setup", "trusted_commenters", "ladder", "mode"}
}

// applyFile lays the settings of one file over c. Nil data means that there is
// no such file.
func (c *Config) applyFile(name string, data []byte, scope fileScope) error {
	if data == nil {
		return nil
	}
	root, err := jsonc.Dialect{HandWritten: true, UniqueKeys: true}.Read(blankAsEmptyObject(data))
	if err != nil {
		return refuseSyntax(name, err)
	}
	// A profile may be named before it is defined, so names are checked last.
	var profileNames []jsonc.Value
	for _, setting := range root.Members(append(globalKeys(), sharedKeys()...)...) {
		switch {
		case scope == projectFile && slices.Contains(globalKeys(), setting.Name):
			setting.Refuse("is not allowed in a project's file, which comes with the repository; move it to your global configuration")
		case setting.Name == "profiles":
			profileNames = append(profileNames, c.readProfiles(setting)...)
		case setting.Name == "roles":
			profileNames = append(profileNames, c.readRoles(setting)...)
		default:
			c.readSetting(setting, scope)
		}
	}
	for _, profileName := range profileNames {
		c.checkProfileName(profileName, scope)
	}
	if mistake := root.Mistake(); mistake != nil {
		return fault.New(Bad, "%s: %v", name, mistake).With(fault.Details{File: name, Key: mistake.Key})
	}
	return nil
}

func blankAsEmptyObject(data []byte) []byte {
	if strings.TrimSpace(text.Decode(data)) == "" {
		return []byte("{}")
	}
	return data
}

func refuseSyntax(name string, cause error) error {
	return fault.New(Bad, "%s %v; correct it, or replace it with `apnea setup --force`", name, cause).With(fault.Details{File: name})
}

func (c *Config) readSetting(setting jsonc.Value, scope fileScope) {
	switch setting.Name {
	case "review_round_cap":
		c.Cap = int(setting.Whole(1, 20))
	case "timeouts_ms":
		for _, timeout := range setting.Members(timeoutKeys()...) {
			c.timeouts[timeout.Name] = timeout.Whole(1000, jsonc.MaxWhole)
		}
	case "max_cost_usd":
		c.MaxCost = mergeLimit(c.MaxCost, readPositive(setting), scope)
	case "max_tokens":
		c.MaxTokens = mergeLimit(c.MaxTokens, setting.Whole(1, jsonc.MaxWhole), scope)
	case "checks":
		c.readChecks(setting, scope)
	case "mode":
		c.Mode = jsonc.OneOf(setting, state.Modes()...)
	case "hooks":
		for _, hook := range setting.Members(HookEvents()...) {
			c.Hooks[hook.Name] = readCommand(hook)
		}
	case SetupKey:
		c.readSetup(setting, scope)
	case "branch":
		c.Branch = readBranch(setting)
	case "trusted_commenters":
		c.TrustedCommenters = setting.Strings()
	case "worktree_setup":
		c.WorktreeSetup = readCommand(setting)
	case "sandbox":
		c.readSandbox(setting, scope)
	case "ladder":
		c.readLadder(setting)
	case "isolation":
		jsonc.OneOf(setting, "shared_cwd")
	case "pane_style", "$schema":
		// These are accepted, and have no effect.
		readText(setting)
	}
}

// mergeLimit lets a project lower the user's limit, and never raise it.
func mergeLimit[N int64 | float64](current, given N, scope fileScope) N {
	if scope == globalFile || current == 0 {
		return given
	}
	return min(current, given)
}

func (c *Config) readLadder(section jsonc.Value) {
	for _, member := range section.Members("buffer_target", "executor") {
		switch member.Name {
		case "buffer_target":
			c.Ladder.BufferTarget = new(int(member.Whole(0, 500)))
		case "executor":
			c.Ladder.Executor = readCommand(member)
		}
	}
}

// readProfiles returns the values that name other profiles, to be checked.
func (c *Config) readProfiles(section jsonc.Value) (profileNames []jsonc.Value) {
	for _, entry := range section.Members() {
		profile := harness.Profile{Name: entry.Name}
		optsOut := false
		for _, member := range entry.Members("cmd_interactive", "cmd_oneshot", "cmd_acp", "harness", "model", "provider", "access", "fallback", "effort", "escalate", "unset_env", "sandbox") {
			switch member.Name {
			case "cmd_interactive":
				profile.Interactive = readCommand(member)
			case "cmd_oneshot":
				profile.OneShot = readCommand(member)
			case "cmd_acp":
				profile.ACP = readCommand(member)
			case "harness":
				profile.Harness = jsonc.OneOf(member, harness.KnownNames()...)
			case "model":
				profile.Model = readText(member)
			case "provider":
				profile.Provider = readText(member)
			case "access":
				profile.Access = jsonc.OneOf(member, harness.Edit, harness.Full)
			case "fallback":
				profile.Fallback = readText(member)
				profileNames = append(profileNames, member)
			case "effort":
				profile.Effort = jsonc.OneOf(member, harness.Efforts()...)
			case "escalate":
				profile.Escalate = readText(member)
				profileNames = append(profileNames, member)
			case "unset_env":
				profile.UnsetEnv = readStrings(member)
			case "sandbox":
				profile.Sandbox = member.Bool()
				optsOut = !profile.Sandbox
			}
		}
		if profile.Harness == "" && profile.Interactive == nil && profile.OneShot == nil && profile.ACP == nil {
			entry.Refuse("needs `harness`, `cmd_oneshot`, `cmd_acp` or `cmd_interactive`")
		}
		if profile.OneShot != nil && profile.ACP != nil {
			entry.Refuse("has both `cmd_oneshot` and `cmd_acp` for its headless turns; remove one of them")
		}
		if optsOut && profile.Access != harness.Full && profile.Interactive == nil && profile.OneShot == nil {
			entry.Refuse(`is a preset or an ACP agent, which is always confined; to lift that, give it "access": "full"`)
		}
		if profile.Sandbox && profile.Access == harness.Full {
			entry.Refuse("asks for a sandbox and for full access, which has none; remove one of them")
		}
		c.Profiles[entry.Name] = profile
	}
	return profileNames
}

// readRoles returns the values that name profiles, to be checked.
func (c *Config) readRoles(section jsonc.Value) (profileNames []jsonc.Value) {
	for _, role := range section.Members(string(state.Orchestrator), string(state.Planner), string(state.Reviewer), string(state.Coder)) {
		members := role.Members("profile")
		if len(members) == 0 {
			role.Refuse("needs `profile`")
			continue
		}
		c.Roles[state.Role(role.Name)] = readText(members[0])
		profileNames = append(profileNames, members[0])
	}
	return profileNames
}

// checkProfileName refuses a name that resolves to nothing. A project may name
// only the profiles that the user defined: no preset, and no model of its own.
func (c *Config) checkProfileName(value jsonc.Value, scope fileScope) {
	name := readText(value)
	if _, defined := c.Profiles[name]; scope == projectFile && !defined {
		value.Refuse("names %q, which is not a profile in your global configuration; define it there, or remove this role", text.Line(name, 60))
		return
	}
	if _, err := c.Profile(name); err != nil {
		value.Refuse("is wrong: %v", err)
	}
}
