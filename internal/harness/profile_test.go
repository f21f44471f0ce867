package harness

import (
	"fmt"
	"strings"
	"testing"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPresetsBypassNothingAndNameNoModelByDefault(t *testing.T) {
	t.Parallel()
	for _, name := range Names() {
		for _, interactive := range []bool{false, true} {
			prints := map[string]bool{}
			for _, role := range []state.Role{state.Coder, state.Reviewer} {
				seat := Seat{Role: role, Root: "/repo", Self: "/opt/apnea", Outbox: "/repo/.apnea/outbox/" + string(role), Store: "/store", Interactive: interactive}
				c, err := Profile{Harness: name}.Command(seat)
				require.NoError(t, err)
				assert.Equal(t, name, c.Argv[0])
				assert.Equal(t, interactive, c.PromptArgs != nil)
				assert.NotRegexp(t, `(?i)danger|bypass|yolo|--model| -m `, strings.Join(c.Argv, " "))
				if role == state.Coder && name != "codex" { // Its sandbox lets it run anything.
					assert.Contains(t, fmt.Sprint(c), "/opt/apnea verify")
				}
				named, err := Profile{Harness: name, Model: "big"}.Command(seat)
				require.NoError(t, err)
				assert.Contains(t, named.Argv, "big")
				prints[Profile{Harness: name}.Fingerprint(seat)] = true
				prints[Profile{Harness: name, Model: "big"}.Fingerprint(seat)] = true
				assert.NotEqual(t, Profile{Harness: name}.Fingerprint(seat), Profile{Harness: name, Access: Full}.Fingerprint(seat))
			}
			assert.Len(t, prints, 4, name)
		}
	}
}

func TestAUsersOwnCommand(t *testing.T) {
	t.Parallel()
	p := Profile{
		OneShot: []string{"/opt/claude", "-m={provider}/{model}", "--output-format=json"}, Model: "$(x) {provider}", Provider: "p",
		UnsetEnv: []string{"ANTHROPIC_API_KEY"},
	}
	c, err := p.Command(Seat{Root: "/repo"})
	require.NoError(t, err)
	assert.Equal(t, []string{"/opt/claude", "-m=p/$(x) {provider}", "--output-format=json"}, c.Argv)
	assert.Equal(t, "claude", c.Harness)
	assert.Equal(t, "prompt", c.First("prompt"))
	env := proc.Env{"PWD=/old", "CLAUDECODE=1", "ANTHROPIC_API_KEY=k", "ANTHROPIC_AUTH_TOKEN=t", "OPENAI_API_KEY=o"}
	assert.Equal(t, proc.Env{"ANTHROPIC_AUTH_TOKEN=t", "OPENAI_API_KEY=o", "PWD=/repo"}, c.Env(env))
	assert.Equal(t, []string{"ANTHROPIC_AUTH_TOKEN"}, p.Keys(env))
	tokens, cost := p.Reports()
	assert.True(t, tokens && cost)
	tokens, cost = Profile{OneShot: []string{"claude", "-p"}}.Reports()
	assert.False(t, tokens || cost)

	_, err = p.Command(Seat{Interactive: true})
	assert.True(t, fault.Is(err, NoCommand))
}

func TestOnlyAnAgentInAPaneKeepsHerdrsVariables(t *testing.T) {
	t.Parallel()
	for interactive, want := range map[bool]string{true: "w1:p1", false: ""} {
		c, err := Profile{Harness: "claude"}.Command(Seat{Interactive: interactive})
		require.NoError(t, err)
		assert.Equal(t, want, c.Env([]string{"HERDR_PANE_ID=w1:p1"}).Get("HERDR_PANE_ID"))
	}
}
