package harness

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/proc"
)

// NoCommand refuses a profile that cannot work in the chosen mode.
const NoCommand fault.Code = "no_command"

// nested are the variables by which a client marks its own children. An agent
// that inherited them would take itself for part of the caller's session.
const nested = `CLAUDECODE AI_AGENT CLAUDE_PID CLAUDE_EFFORT CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_SESSION_ID
	CLAUDE_CODE_SESSION_ATTENDED CLAUDE_CODE_CHILD_SESSION CLAUDE_CODE_CHILD_NOTES_DIR CLAUDE_CODE_EXECPATH
	CLAUDE_CODE_MESSAGING_SOCKET CLAUDE_CODE_MESSAGING_TOKEN CODEX_THREAD_ID CODEX_SESSION_ID CODEX_TOOL_CALL_ID CODEX_CI
	CODEX_SANDBOX_NETWORK_DISABLED GEMINI_CLI GEMINI_CLI_IN_SHELL GEMINI_CLI_NO_RELAUNCH GEMINI_CLI_TRUST_WORKSPACE
	PI_CODING_AGENT OPENCODE OPENCODE_PID AGENT`

// Command makes the profile ready for a seat. The user's own command wins over
// a preset.
func (p Profile) Command(s Seat) (Command, error) {
	own := p.OneShot
	if s.Interactive {
		own = p.Interactive
	}
	var c Command
	switch client := find(p.Harness); {
	case len(own) > 0:
		fill := strings.NewReplacer("{model}", p.Model, "{provider}", p.Provider)
		for _, word := range own {
			c.Argv = append(c.Argv, fill.Replace(word))
		}
		c.Harness = p.client(own).name
	case client.name != "":
		c = client.command(order{Seat: s, model: p.Model, provider: p.Provider, full: p.Access == Full})
		c.Harness, c.Advice = client.name, strings.TrimSpace(c.Advice+" "+endSoon)
	case s.Interactive:
		return c, fault.New(NoCommand, "profile %q cannot seat the %s in a pane: give it cmd_interactive or harness, or use --mode headless", p.Name, s.Role)
	default:
		return c, fault.New(NoCommand, "profile %q cannot run the %s headless: give it cmd_oneshot or harness, or use --mode tmux or --mode herdr", p.Name, s.Role)
	}
	c.Set = append(c.Set, "PWD="+s.Root)
	c.Unset = append(strings.Fields(nested), p.UnsetEnv...)
	return c, nil
}

// client is the preset behind one of the profile's commands, if any.
func (p Profile) client(own []string) preset {
	if p.Harness == "" && len(own) > 0 {
		return find(filepath.Base(own[0]))
	}
	return find(p.Harness)
}

// Fingerprint differs between two seats whose agents are not interchangeable.
func (p Profile) Fingerprint(s Seat) string {
	c, _ := p.Command(s) // A profile with no command has no pane to match.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q", p.Name, c.Argv, c.Set, c.Rules.Text, p.UnsetEnv))
	return hex.EncodeToString(sum[:])
}

// Keys names the API key variables that are set and would reach the agent. A
// program that is no known client might use any of them.
func (p Profile) Keys(env proc.Env) []string {
	names := p.client(slices.Concat(p.OneShot, p.Interactive)).keys
	if names == nil {
		names = []string{
			"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY", "OPENCODE_API_KEY",
			"XAI_API_KEY", "GROQ_API_KEY", "MISTRAL_API_KEY", "DEEPSEEK_API_KEY",
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return env.Get(name) == "" || slices.Contains(p.UnsetEnv, name)
	})
}

// Reports says which figures the profile's headless output holds. A user's own
// command has them if it asks a known client for JSON.
func (p Profile) Reports() (tokens, cost bool) {
	client := p.client(p.OneShot)
	tokens = client.name != "" && (len(p.OneShot) == 0 ||
		slices.ContainsFunc(p.OneShot[1:], func(word string) bool {
			_, value, _ := strings.Cut(word, "=")
			return slices.Contains([]string{"--json", "json", "stream-json"}, cmp.Or(value, word))
		}))
	return tokens, tokens && client.tellsCost
}

// Env returns the agent's environment, given that of whoever starts it.
func (c Command) Env(base proc.Env) proc.Env { return base.Without(c.Unset...).With(c.Set...) }

// First returns an agent's first prompt, with the preset's advice.
func (c Command) First(prompt string) string {
	if c.Advice == "" {
		return prompt
	}
	return strings.TrimRight(prompt, "\n") + "\n" + c.Advice + "\n"
}
