package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClientKeepsOnlyWhatItLogsInWith(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".codex"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(home, ".codex", "config.toml"), []byte("env_key = \"OWN_KEY\" # mine\r\n"), 0o666))
	needs := func(p Profile, variables ...string) (keeps, paths []string) {
		env := append(proc.Env{"HOME=" + home}, variables...)
		seat := Seat{Role: state.Coder, Sandbox: sandbox.New("", env, sandbox.Settings{Mode: sandbox.Off}, Logins(env))}
		agent := p.needs(p.client(p.OneShot), seat)
		for _, rule := range agent.Rules {
			paths = append(paths, rule.Path[len(home)+1:])
		}
		return agent.Keeps, paths
	}
	assert.Contains(t, Logins(proc.Env{"HOME=" + home}).Variables, "OWN_KEY")

	keeps, paths := needs(Profile{Harness: "claude"}, "CLAUDE_CODE_USE_BEDROCK=0")
	assert.Contains(t, keeps, "ANTHROPIC_API_KEY")
	assert.Contains(t, paths, ".claude/settings.json")
	for _, foreign := range []string{"OPENAI_API_KEY", "OWN_KEY", "AWS_SECRET_ACCESS_KEY", ".aws", ".codex"} {
		assert.NotContains(t, slices.Concat(keeps, paths), foreign)
	}

	keeps, paths = needs(Profile{Harness: "claude"}, "CLAUDE_CODE_USE_BEDROCK=1")
	assert.Subset(t, slices.Concat(keeps, paths), []string{"AWS_SECRET_ACCESS_KEY", ".aws"})
	_, paths = needs(Profile{Harness: "pi", Provider: "amazon-bedrock"})
	assert.Contains(t, paths, ".aws")
	keeps, _ = needs(Profile{Harness: "codex"})
	assert.Contains(t, keeps, "OWN_KEY")

	keeps, paths = needs(Profile{OneShot: []string{"mine"}})
	assert.Contains(t, keeps, "OPENROUTER_API_KEY")
	assert.Empty(t, paths)
}
