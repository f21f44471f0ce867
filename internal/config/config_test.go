package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/config"
	"apnea/internal/fault"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/testenv"
)

const (
	projectName = ".apnea/config.json"
	everything  = `{
  "$schema": "config.schema.json",
  "profiles": {
    "mine": {"cmd_oneshot": ["agent", "{model}", ""], "cmd_interactive": ["agent"], "fallback": "big", "unset_env": ["KEY"]},
    "big": {"harness": "pi", "model": "m", "provider": "p", "access": "full"}
  },
  "roles": {"orchestrator": {"profile": "big"}, "coder": {"profile": "mine"}, "reviewer": {"profile": "codex:x"}},
  "review_round_cap": 20, "timeouts_ms": {"verify": 1e3, "default": 2000},
  "mode": "tmux", "max_cost_usd": 2.5, "max_tokens": 1000,
  "hooks": {"done": ["notify", "s3cret"]}, "worktree_setup": ["make"],
  "ladder": {"buffer_target": 0, "executor": ["srun"]},
  "pane_style": "regular", "isolation": "shared_cwd"
}`
)

// home returns an environment with this global file and these agents on PATH.
func home(t *testing.T, global string, agents ...string) proc.Env {
	t.Helper()
	dir := t.TempDir()
	env := proc.Env{"HOME=" + dir, "PATH=" + dir}
	for _, agent := range agents {
		require.NoError(t, os.WriteFile(filepath.Join(dir, agent), nil, 0o755))
	}
	if global != "" {
		require.NoError(t, os.MkdirAll(filepath.Dir(config.GlobalPath(env)), 0o755))
		require.NoError(t, os.WriteFile(config.GlobalPath(env), []byte(global), 0o644))
	}
	return env
}

func load(t *testing.T, global, project string) *config.Config {
	t.Helper()
	c, err := config.Load(home(t, global), projectName, []byte(project))
	require.NoError(t, err)
	return c
}

func validate(t *testing.T, fragment, doc string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(testenv.Project("schemas", "config.schema.json") + fragment)
	require.NoError(t, err)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(doc))
	require.NoError(t, err)
	return schema.Validate(value)
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	c, err := config.Load(proc.Env{}, projectName, nil)
	require.NoError(t, err)
	assert.Equal(t, 5, c.Cap)
	for key, minutes := range map[string]time.Duration{"planning": 25, "coding": 45, "verify": 15, "finishing": 15} {
		assert.Equal(t, minutes*time.Minute, c.Timeout(key))
	}
	assert.Equal(t, "/x.json", config.GlobalPath(proc.Env{"HOME=/h", "APNEA_CONFIG=/x.json"}))
}

func TestEveryKey(t *testing.T) {
	t.Parallel()
	require.NoError(t, validate(t, "", everything))
	c := load(t, everything, "")
	assert.Equal(t, map[string][]string{"done": {"notify", "s3cret"}}, c.Hooks)
	assert.Equal(t, new(0), c.Ladder.BufferTarget)
	assert.Equal(t, time.Second, c.Timeout("verify"))
	assert.Equal(t, 2*time.Second, c.Timeout("coding"))

	shown, err := json.Marshal(c)
	require.NoError(t, err)
	require.NoError(t, validate(t, "", string(shown)))
	assert.NotContains(t, string(shown), "s3cret")
	again := load(t, string(shown), "")
	assert.Equal(t, c.Profiles, again.Profiles)
	assert.Equal(t, c.Roles, again.Roles)

	for _, preset := range harness.Names() {
		require.NoError(t, validate(t, "", `{"profiles": {"a": {"harness": "`+preset+`"}}}`))
	}
	written := "\uFEFF// mine\r\n" + strings.NewReplacer("\n", "\r\n", `"shared_cwd"`, `"shared_cwd", /* last */`).Replace(everything) + " // end"
	assert.Equal(t, c, load(t, written, "\n"))
}

func TestLoaderAndSchemaRefuseAlike(t *testing.T) {
	t.Parallel()
	for doc, key := range map[string]string{
		`[]`:                                                      "",
		`{"colour": 1}`:                                           "colour",
		`{"Review_Round_Cap": 3}`:                                 "Review_Round_Cap",
		`{"review_round_cap": 0}`:                                 "review_round_cap",
		`{"review_round_cap": 21}`:                                "review_round_cap",
		`{"review_round_cap": 2.5}`:                               "review_round_cap",
		`{"review_round_cap": "3"}`:                               "review_round_cap",
		`{"timeouts_ms": {"verify": 999}}`:                        "timeouts_ms.verify",
		`{"timeouts_ms": {"code": 1000}}`:                         "timeouts_ms.code",
		`{"timeouts_ms": {"coding": 1e30}}`:                       "timeouts_ms.coding",
		`{"mode": "screen"}`:                                      "mode",
		`{"max_cost_usd": 0}`:                                     "max_cost_usd",
		`{"max_tokens": -1}`:                                      "max_tokens",
		`{"isolation": "worktree"}`:                               "isolation",
		`{"hooks": {"finished": ["x"]}}`:                          "hooks.finished",
		`{"hooks": {"done": "x y"}}`:                              "hooks.done",
		`{"worktree_setup": []}`:                                  "worktree_setup",
		`{"ladder": {"executor": [1]}}`:                           "ladder.executor",
		`{"profiles": {"a": {}}}`:                                 "profiles.a",
		`{"profiles": null}`:                                      "profiles",
		`{"roles": {"coder": "pi"}}`:                              "roles.coder",
		`{"roles": {"coder": {}}}`:                                "roles.coder",
		`{"roles": {"tester": {"profile": "pi"}}}`:                "roles.tester",
		`{"profiles": {"a": {"harness": "vi"}}}`:                  "profiles.a.harness",
		`{"profiles": {"a": {"cmd_oneshot": [""]}}}`:              "profiles.a.cmd_oneshot",
		`{"profiles": {"a": {"harness": "pi", "access": "all"}}}`: "profiles.a.access",
	} {
		env := home(t, doc)
		_, err := config.Load(env, projectName, nil)
		require.ErrorContains(t, err, config.GlobalPath(env), doc)
		assert.Equal(t, key, fault.From(err).Key, doc)
		require.Error(t, validate(t, "", doc), doc)
	}
}

func TestRefusalsBeyondTheSchema(t *testing.T) {
	t.Parallel()
	for doc, why := range map[string]string{
		"{\n\"mode\": }":                                          "line 2",
		`{"mode": "tmux", "mode": "manual"}`:                      "given twice",
		`{"maxTokens": 1}`:                                        "write `max_tokens`",
		`{"roles": {"coder": {"profile": "ghost"}}}`:              "`roles.coder.profile` is wrong",
		`{"profiles": {"a": {"harness": "pi", "fallback": "b"}}}`: "`profiles.a.fallback` is wrong",
		strings.Repeat("[", 8<<20):                                "more than",
	} {
		_, err := config.Load(home(t, doc), projectName, nil)
		require.ErrorContains(t, err, why)
		assert.True(t, fault.Is(err, config.Bad))
	}
}

func TestAProjectNamesNoProgram(t *testing.T) {
	t.Parallel()
	env := home(t, everything)
	for _, doc := range []string{
		`{"profiles": {}}`, `{"hooks": {"done": ["x"]}}`, `{"worktree_setup": ["x"]}`, `{"ladder": {}}`, `{"mode": "tmux"}`,
		`{"Hooks": {}}`, `{"roles": {"coder": {"profile": "mine", "cmd_oneshot": ["x"]}}}`,
	} {
		_, err := config.Load(env, projectName, []byte(doc))
		require.ErrorContains(t, err, projectName, doc)
		require.Error(t, validate(t, "#/$defs/project", doc), doc)
	}
	for _, name := range []string{"claude", "mine:--flag"} {
		_, err := config.Load(env, projectName, []byte(`{"roles": {"coder": {"profile": "`+name+`"}}}`))
		require.ErrorContains(t, err, "not a profile in your global configuration")
	}
}

func TestAProjectMayOnlyLowerLimits(t *testing.T) {
	t.Parallel()
	const project = `{"max_cost_usd": 99, "max_tokens": 10, "review_round_cap": 2, "roles": {"coder": {"profile": "big"}}, "timeouts_ms": {"coding": 5000}}`
	require.NoError(t, validate(t, "#/$defs/project", project))
	c := load(t, everything, project)
	assert.InDelta(t, 2.5, c.MaxCost, 0)
	assert.EqualValues(t, 10, c.MaxTokens)
	assert.Equal(t, 2, c.Cap)
	assert.Equal(t, map[state.Role]string{state.Orchestrator: "big", state.Coder: "big", state.Reviewer: "codex:x"}, c.Roles)
	assert.Equal(t, 5*time.Second, c.Timeout("coding"))
	assert.Equal(t, time.Second, c.Timeout("verify"))
}

func TestProfileNames(t *testing.T) {
	t.Parallel()
	c := load(t, everything, "")
	for name, want := range map[string]harness.Profile{
		"claude":        {Harness: "claude"},
		"pi:llama3:70b": {Harness: "pi", Model: "llama3:70b"},
		"big:other":     {Harness: "pi", Model: "other", Provider: "p", Access: harness.Full},
	} {
		want.Name = name
		got, err := c.Profile(name)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := c.Profile("ghost:m")
	require.ErrorContains(t, err, "big, mine, claude")
}

func TestCast(t *testing.T) {
	t.Parallel()
	names := func(global string, chosen map[state.Role]string, agents ...string) string {
		cast, err := load(t, global, "").Cast(home(t, "", agents...), chosen)
		require.NoError(t, err)
		return cast[state.Planner].Name + "," + cast[state.Coder].Name + "," + cast[state.Reviewer].Name
	}
	assert.Equal(t, ",,", names("", nil))
	assert.Equal(t, "pi,pi,pi", names("", nil, "pi"))
	assert.Equal(t, "claude,claude,codex", names("", nil, "claude", "codex"))
	assert.Equal(t, "claude,codex:m,claude", names("", map[state.Role]string{state.Coder: "codex:m"}, "claude", "codex"))
	assert.Equal(t, "claude,codex,claude", names("", map[state.Role]string{state.Reviewer: "claude"}, "claude", "codex"))
	assert.Equal(t, ",mine,big", names(everything, map[state.Role]string{state.Reviewer: "big"}))
}
