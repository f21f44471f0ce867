package config_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/config"
)

func TestSetupKeepsWhatIsThere(t *testing.T) {
	t.Parallel()
	env := home(t, "", "claude", "codex")
	const old = "// mine\n{\n  \"profiles\": {\n    \"claude\": {\"cmd_oneshot\": [\"claude\", \"-p\"]}, // tuned\n  }\n}\n"
	edit, _, err := config.SetupGlobal(env, "f", []byte(old), true)
	require.NoError(t, err)
	assert.Equal(t, `// mine
{
  "profiles": {
    "claude": {"cmd_oneshot": ["claude", "-p"]}, // tuned
    "codex": {"harness": "codex"}
  },
  "roles": {
    "planner": {"profile": "claude"},
    "coder": {"profile": "claude"},
    "reviewer": {"profile": "codex"}
  }
}
`, string(edit.Data))
	assert.False(t, edit.Malformed)

	again, c, err := config.SetupGlobal(env, "f", edit.Data, false)
	require.NoError(t, err)
	assert.Nil(t, again.Data)

	project, err := c.SetupProject("p", []byte(`{"roles": {"coder": {"profile": "codex"}}}`), false)
	require.NoError(t, err)
	assert.NotContains(t, string(project.Data), "harness")
	assert.Equal(t, "codex", load(t, string(edit.Data), string(project.Data)).Roles["coder"])
	assert.Contains(t, string(project.Data), "planner")
}

func TestSetupReplacesAMalformedFileOnlyByForce(t *testing.T) {
	t.Parallel()
	env := home(t, "", "pi")
	_, _, err := config.SetupGlobal(env, "f", []byte("{"), false)
	require.ErrorContains(t, err, "--force")
	edit, _, err := config.SetupGlobal(env, "f", []byte("{"), true)
	require.NoError(t, err)
	assert.True(t, edit.Malformed)
	assert.Equal(t, "pi", load(t, string(edit.Data), "").Roles["reviewer"])
}

func TestWithPrimer(t *testing.T) {
	t.Parallel()
	const section = "<!-- apnea:begin -->\nnew\n<!-- apnea:end -->\n"
	for old, want := range map[string]string{
		"":           section,
		"# Mine":     "# Mine\n\n" + section,
		"# Mine\r\n": "# Mine\r\n\r\n" + strings.ReplaceAll(section, "\n", "\r\n"),
		"a\n<!--apnea:begin (managed)-->\nold\n<!-- apnea:end -->\nb": "a\n" + section + "b",
	} {
		got, err := config.WithPrimer("AGENTS.md", old, "new\n")
		require.NoError(t, err)
		assert.Equal(t, want, got)
		again, err := config.WithPrimer("AGENTS.md", got, "new\n")
		require.NoError(t, err)
		assert.Equal(t, want, again)
	}
	_, err := config.WithPrimer("AGENTS.md", "<!-- apnea:begin -->\nmy own text", "new")
	require.ErrorContains(t, err, "correct the markers")
}
