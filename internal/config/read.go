package config

import (
	"slices"

	"apnea/internal/harness"
	"apnea/internal/state"
	"apnea/internal/text"
)

func sharedKeys() []string {
	return []string{"roles", "review_round_cap", "timeouts_ms", "max_cost_usd", "max_tokens", "pane_style", "isolation", "$schema"}
}

// globalKeys name programs or say how they start.
func globalKeys() []string { return []string{"profiles", "hooks", "worktree_setup", "ladder", "mode"} }

// apply lays one file over c.
func (c *Config) apply(name string, data []byte, global bool) error {
	if data == nil {
		return nil
	}
	root, err := parse(name, data)
	if err != nil {
		return err
	}
	src := &source{name: name}
	var references []node
	for _, n := range (node{src: src, value: root.Value}).members(append(globalKeys(), sharedKeys()...)...) {
		switch {
		case !global && slices.Contains(globalKeys(), n.name):
			n.fail("is not allowed in a project's file, which comes with the repository; move it to your global configuration")
		case n.name == "profiles":
			references = append(references, c.readProfiles(n)...)
		case n.name == "roles":
			references = append(references, c.readRoles(n)...)
		default:
			c.readSetting(n, global)
		}
	}
	for _, n := range references {
		c.checkReference(n, global)
	}
	return src.err
}

func (c *Config) readSetting(n node, global bool) {
	switch n.name {
	case "review_round_cap":
		c.Cap = int(n.whole(1, 20))
	case "timeouts_ms":
		for _, m := range n.members(timeoutKeys()...) {
			c.timeouts[m.name] = m.whole(1000, unbounded)
		}
	case "max_cost_usd":
		c.MaxCost = limit(c.MaxCost, n.positive(), global)
	case "max_tokens":
		c.MaxTokens = limit(c.MaxTokens, n.whole(1, unbounded), global)
	case "mode":
		c.Mode = oneOf(n, state.Modes()...)
	case "hooks":
		for _, m := range n.members(HookEvents()...) {
			c.Hooks[m.name] = m.argv()
		}
	case "worktree_setup":
		c.WorktreeSetup = n.argv()
	case "ladder":
		for _, m := range n.members("buffer_target", "executor") {
			if m.name == "executor" {
				c.Ladder.Executor = m.argv()
			} else {
				c.Ladder.BufferTarget = new(int(m.whole(0, 500)))
			}
		}
	case "isolation":
		oneOf(n, "shared_cwd")
	default:
		n.text()
	}
}

// limit lets a project lower the user's limit, and never raise it.
func limit[T int64 | float64](old, given T, global bool) T {
	if global || old == 0 {
		return given
	}
	return min(old, given)
}

// readProfiles returns the values that name other profiles.
func (c *Config) readProfiles(n node) (references []node) {
	for _, entry := range n.members() {
		p := harness.Profile{Name: entry.name}
		for _, m := range entry.members("cmd_interactive", "cmd_oneshot", "harness", "model", "provider", "access", "fallback", "unset_env") {
			switch m.name {
			case "cmd_interactive":
				p.Interactive = m.argv()
			case "cmd_oneshot":
				p.OneShot = m.argv()
			case "harness":
				p.Harness = oneOf(m, harness.Names()...)
			case "model":
				p.Model = m.text()
			case "provider":
				p.Provider = m.text()
			case "access":
				p.Access = oneOf(m, harness.Edit, harness.Full)
			case "fallback":
				p.Fallback, references = m.text(), append(references, m)
			case "unset_env":
				p.UnsetEnv = m.strings()
			}
		}
		if p.Harness == "" && p.Interactive == nil && p.OneShot == nil {
			entry.fail("needs `harness`, `cmd_oneshot` or `cmd_interactive`")
		}
		c.Profiles[entry.name] = p
	}
	return references
}

// readRoles returns the values that name profiles.
func (c *Config) readRoles(n node) (references []node) {
	for _, role := range n.members(string(state.Orchestrator), string(state.Planner), string(state.Reviewer), string(state.Coder)) {
		members := role.members("profile")
		if len(members) == 0 {
			role.fail("needs `profile`")
			continue
		}
		c.Roles[state.Role(role.name)] = members[0].text()
		references = append(references, members[0])
	}
	return references
}

func (c *Config) checkReference(n node, global bool) {
	name := n.text()
	if _, defined := c.Profiles[name]; !global && !defined {
		n.fail("names %q, which is not a profile in your global configuration; define it there, or remove this role", text.Line(name, 60))
	} else if _, err := c.Profile(name); err != nil {
		n.fail("is wrong: %v", err)
	}
}
