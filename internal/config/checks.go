package config

import (
	"fmt"
	"strings"

	"apnea/internal/jsonc"
	"apnea/internal/script"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Together these bound what every save of a run has to write.
const (
	mostChecks        = 100
	longestCheckBytes = 16 << 10
)

// CleanChecks returns commands as they are run, or why they cannot be project checks.
func CleanChecks(commands []string) ([]string, error) {
	if len(commands) > mostChecks {
		return nil, fmt.Errorf("has more than the limit of %d commands", mostChecks)
	}
	var cleaned []string
	for _, command := range commands {
		command = strings.TrimSpace(text.Decode([]byte(command)))
		switch {
		case len(command) > longestCheckBytes:
			return nil, fmt.Errorf("has a command longer than the limit of 16 KiB; put %q in a script", text.Line(command, 40))
		case text.Plain(command) != command:
			// A person who confirms a command has to see all of it.
			return nil, fmt.Errorf("has a control character in %q; write it as an escape, such as $'\\e'", text.Line(command, 40))
		}
		if err := script.Check(command); err != nil {
			return nil, fmt.Errorf("has %q, which cannot run, since %w", text.Line(command, 60), err)
		}
		cleaned = append(cleaned, command)
	}
	return cleaned, nil
}

func (c *Config) readChecks(setting jsonc.Value, scope fileScope) {
	checks, err := CleanChecks(setting.Strings())
	if err != nil {
		setting.Refuse("%v", err)
	}
	c.Checks = checks
	c.checksSource = state.FromGlobal
	if scope == projectFile {
		c.checksSource = state.FromProject
	}
}

// ProjectChecks returns the configured checks, as a run starts with them.
func (c *Config) ProjectChecks() []state.ProjectCheck {
	return state.ChecksFrom(c.checksSource, c.Checks)
}
