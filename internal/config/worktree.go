package config

import "apnea/internal/jsonc"

// SetupKey is the key of the commands that prepare a new worktree.
const SetupKey = "setup"

func (c *Config) readSetup(setting jsonc.Value, scope fileScope) {
	commands, err := CleanChecks(setting.Strings())
	if err != nil {
		setting.Refuse("%v", err)
	}
	c.Setup = commands
	c.setupScope = scope
}

// SetupFromRepository returns the commands of `setup`, unless they are the user's own.
func (c *Config) SetupFromRepository() []string {
	if c.setupScope == globalFile {
		return nil
	}
	return c.Setup
}

// SetsUpWorktrees reports whether anything runs in a new worktree.
func (c *Config) SetsUpWorktrees() bool { return len(c.WorktreeSetup)+len(c.Setup) > 0 }
