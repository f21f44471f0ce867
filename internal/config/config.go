// Package config reads the global and the project configuration. Only the
// global file may name a program: a project's file arrives with a clone.
package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// Bad is the refusal of a configuration file.
const Bad fault.Code = "bad_config"

// Config is the two files merged over the defaults.
type Config struct {
	Profiles  map[string]harness.Profile `json:"profiles"`
	Roles     map[state.Role]string      `json:"-"`
	Cap       int                        `json:"review_round_cap"`
	Mode      state.Mode                 `json:"mode,omitempty"`
	MaxCost   float64                    `json:"max_cost_usd,omitempty"`
	MaxTokens int64                      `json:"max_tokens,omitempty"`
	Checks    []string                   `json:"checks,omitempty"`
	// Setup holds the bash commands that prepare a new worktree.
	Setup []string `json:"setup,omitempty"`
	// Branch is a template for a run's branch.
	Branch string `json:"branch,omitempty"`
	// TrustedCommenters may instruct agents though they cannot write to the project.
	TrustedCommenters []string `json:"trusted_commenters,omitempty"`
	// Hooks stay out of the JSON form, which agents read: a webhook's address
	// is a secret.
	Hooks         map[string][]string `json:"-"`
	Sandbox       sandbox.Settings    `json:"sandbox,omitzero"`
	WorktreeSetup []string            `json:"worktree_setup,omitempty"`
	Ladder        struct {
		BufferTarget *int     `json:"buffer_target,omitempty"`
		Executor     []string `json:"executor,omitempty"`
	} `json:"ladder,omitzero"`

	setupScope fileScope
	// timeouts holds only those that a file set, in milliseconds; Timeout adds
	// the defaults.
	timeouts map[string]int64
	// checksSource is the file that Checks came from.
	checksSource state.CheckSource
}

// HookEvents lists the keys of "hooks".
func HookEvents() []string {
	return []string{"started", "dispatched", "accepted", "committed", "needs_human", "done"}
}

func timeoutKeys() []string {
	return []string{"planning", "plan_review", "phase_packaging", "coding", "code_review", "verify", "finishing", "default"}
}

func defaultConfig() *Config {
	return &Config{
		Profiles: map[string]harness.Profile{},
		Roles:    map[state.Role]string{},
		Cap:      5,
		Hooks:    map[string][]string{},
		timeouts: map[string]int64{},
	}
}

// GlobalPath is the user's own file, or "" if the environment has no home.
func GlobalPath(env proc.Env) string {
	if path := env.Get("APNEA_CONFIG"); path != "" {
		return path
	}
	if home := env.Get("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".config", "apnea", "config.json")
	}
	return ""
}

// Load reads the global file, then the project's, which is nil if there is none.
func Load(env proc.Env, projectName string, project []byte) (*Config, error) {
	path := GlobalPath(env)
	global, err := readIfExists(path)
	if err != nil {
		return nil, err
	}
	c := defaultConfig()
	if err := c.applyFile(path, global, globalFile); err != nil {
		return nil, err
	}
	if err := c.applyFile(projectName, project, projectFile); err != nil {
		return nil, err
	}
	return c, nil
}

func readIfExists(path string) ([]byte, error) {
	data, err := disk.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return data, nil
}

// Timeout is the limit for a step, or for "verify": the key's own value, else
// the configured default, else the built-in one.
func (c *Config) Timeout(key string) time.Duration {
	// Deadlines are extended and added to, so leave room below the largest duration.
	const longest = math.MaxInt64 / int64(time.Millisecond) / 4
	if ms := cmp.Or(c.timeouts[key], c.timeouts["default"]); ms > 0 {
		return time.Duration(min(ms, longest)) * time.Millisecond
	}
	switch state.Step(key) {
	case state.Planning:
		return 25 * time.Minute
	case state.Coding:
		return 45 * time.Minute
	default:
		return 15 * time.Minute
	}
}

// Binding is a role's entry in a file.
type Binding struct {
	Profile string `json:"profile"`
}

// Bindings gives roles the shape that they have in a file.
func Bindings(roles map[state.Role]string) map[state.Role]Binding {
	bindings := map[state.Role]Binding{}
	for role, name := range roles {
		bindings[role] = Binding{name}
	}
	return bindings
}

// MarshalJSON writes the settings in force, under the files' keys.
func (c Config) MarshalJSON() ([]byte, error) {
	// The new type has no MarshalJSON, which would otherwise call itself.
	type fields Config
	timeouts := map[string]int64{}
	for _, key := range timeoutKeys() {
		timeouts[key] = c.Timeout(key).Milliseconds()
	}
	return json.Marshal(struct {
		fields
		Roles    map[state.Role]Binding `json:"roles"`
		Timeouts map[string]int64       `json:"timeouts_ms"`
	}{fields(c), Bindings(c.Roles), timeouts})
}
