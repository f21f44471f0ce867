package harness

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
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

// herdrPane are the variables by which a client's hooks report to Herdr. A headless
// agent would report as the pane in which apnea runs.
const herdrPane = "HERDR_ENV HERDR_PANE_ID HERDR_TAB_ID HERDR_WORKSPACE_ID"

// Command makes the profile ready for a seat. The user's own command wins over
// a preset.
func (p Profile) Command(s Seat) (Command, error) {
	own := p.ownCommand(s.Interactive)
	client := p.client(own)
	confined := p.WantsSandbox(s.Interactive) && s.Sandbox.Backend() != sandbox.None
	var c Command
	switch {
	case len(own) > 0:
		c.Argv = p.fill(own)
		if confined {
			c.Advice = request{Seat: s}.sandboxAdvice()
		}
	case p.SpeaksACP() && !s.Interactive:
		c = p.acpCommand(request{Seat: s, full: p.Access == Full, confined: confined})
	case client.command != nil:
		c = client.command(request{Seat: s, model: p.Model, provider: p.Provider, effort: p.Effort, full: p.Access == Full, confined: confined})
		c.Advice = strings.TrimSpace(c.Advice + " " + endSoon)
	case p.SpeaksACP():
		return c, fault.New(NoCommand, "profile %q speaks the Agent Client Protocol, which has no screen for the %s; use --mode headless, or give it cmd_interactive", p.Name, s.Role)
	case s.Interactive:
		return c, fault.New(NoCommand, "profile %q cannot seat the %s in a pane: give it cmd_interactive or harness, or use --mode headless", p.Name, s.Role)
	default:
		return c, fault.New(NoCommand, "profile %q cannot run the %s headless: give it cmd_oneshot or harness, or use --mode tmux or --mode herdr", p.Name, s.Role)
	}
	if c.ACP == nil {
		c.Harness = client.name
	}
	c.Set = append(c.Set, "PWD="+s.Root)
	c.Unset = append(strings.Fields(nested), p.UnsetEnv...)
	if !s.Interactive {
		c.Unset = append(c.Unset, strings.Fields(herdrPane)...)
	}
	if confined {
		c.Policy = s.Sandbox.ForAgent(p.needs(client, s)).With(sandbox.Write, c.Folder)
	}
	c.VerifiesOutside = s.Role == state.Coder
	return c, nil
}

// fill puts the profile's values into a user's own command.
func (p Profile) fill(words []string) (argv []string) {
	values := strings.NewReplacer("{model}", p.Model, "{provider}", p.Provider, "{effort}", p.Effort)
	for _, word := range words {
		argv = append(argv, values.Replace(word))
	}
	return argv
}

func (p Profile) ownCommand(interactive bool) []string {
	if interactive {
		return p.Interactive
	}
	return p.OneShot
}

// WantsSandbox reports whether the profile's agent is confined where there is a
// sandbox.
func (p Profile) WantsSandbox(interactive bool) bool {
	return p.Access != Full && (p.Sandbox || len(p.ownCommand(interactive)) == 0)
}

// DescribeCoder tells a planner what a coder with this profile can do, where there
// is a sandbox or where there is none. It is "" if that is not known.
func (p Profile) DescribeCoder(interactive, sandboxed bool) string {
	switch {
	case sandboxed && p.WantsSandbox(interactive):
		return "The coder can run any command, with the same limits as the checks: it can add dependencies, rename files, and run generators and tests. "
	case len(p.ownCommand(interactive)) > 0:
		return ""
	case p.Access == Full:
		return "The coder can run any command. "
	case p.Harness == "codex" && !p.SpeaksACP():
		return "The coder can run commands, but has no network and cannot write outside the working tree, so it cannot add a dependency. "
	}
	return "The coder can edit files and run the phase's checks, but no other program, so it cannot add a dependency or run a generator. "
}

// client is the preset behind one of the profile's commands, if any.
func (p Profile) client(own []string) preset {
	if p.Harness == "" && len(own) > 0 {
		return presetNamed(filepath.Base(own[0]))
	}
	if p.Harness == "" && len(p.ACP) > 0 {
		return presetNamed(filepath.Base(p.ACP[0]))
	}
	return presetNamed(p.Harness)
}

// Fingerprint differs between two seats whose agents are not interchangeable.
func (p Profile) Fingerprint(s Seat) string {
	c, _ := p.Command(s) // A profile with no command has no pane to match.
	described := fmt.Appendf(nil, "%q %q %q %q %q", p.Name, c.Argv, c.Set, c.Rules.Text, p.UnsetEnv)
	if c.Policy != nil {
		policy, _ := json.Marshal(c.Policy) // It holds nothing that cannot be encoded.
		described = append(described, policy...)
	}
	if c.Policy.ShowsCopies() {
		described = append(described, s.TreeVersion...)
	}
	sum := sha256.Sum256(described)
	return hex.EncodeToString(sum[:])
}

// Keys names the API key variables that are set and would reach the agent. A
// program that is no known client might use any of them.
func (p Profile) Keys(env proc.Env) []string {
	names := p.client(slices.Concat(p.OneShot, p.Interactive)).keys
	if names == nil {
		names = strings.Fields(commonKeys)
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return env.Get(name) == "" || slices.Contains(p.UnsetEnv, name)
	})
}

// Reports says which figures the profile's headless output holds. A user's own
// command has them if it asks a known client for JSON.
func (p Profile) Reports() (tokens, cost bool) {
	if p.SpeaksACP() {
		// The protocol makes both optional.
		return false, false
	}
	client := p.client(p.OneShot)
	tokens = client.read != nil && (len(p.OneShot) == 0 ||
		slices.ContainsFunc(p.OneShot[1:], func(word string) bool {
			_, value, _ := strings.Cut(word, "=")
			return slices.Contains([]string{"--json", "json", "stream-json"}, cmp.Or(value, word))
		}))
	return tokens, tokens && client.reportsCost
}

// IsPreset reports whether an interactive agent is started by apnea's own command.
func (c Command) IsPreset() bool { return c.PromptArgs != nil }

// Env returns the agent's environment, given that of whoever starts it.
func (c Command) Env(base proc.Env) proc.Env { return base.Without(c.Unset...).With(c.Set...) }

// First returns an agent's first prompt, with the preset's advice.
func (c Command) First(prompt string) string {
	if c.Advice == "" {
		return prompt
	}
	return strings.TrimRight(prompt, "\n") + "\n" + c.Advice + "\n"
}
