// Package harness knows the agent CLIs: how each is started, and how to read
// what it prints.
package harness

import (
	"time"

	"apnea/internal/acp"
	"apnea/internal/proc"
	"apnea/internal/sandbox"
	"apnea/internal/state"
)

// Access is how much a preset lets its agent do.
type Access string

// The access levels.
const (
	Edit Access = "edit"
	Full Access = "full"
)

// Profile is a way to start an agent: a preset, or the user's own commands.
type Profile struct {
	// Name is what the user calls it: a profile's key, or harness[:model].
	Name        string   `json:"-"`
	Interactive []string `json:"cmd_interactive,omitempty"`
	OneShot     []string `json:"cmd_oneshot,omitempty"`
	ACP         []string `json:"cmd_acp,omitempty"`
	Harness     string   `json:"harness,omitempty"`
	Model       string   `json:"model,omitempty"`
	Provider    string   `json:"provider,omitempty"`
	Access      Access   `json:"access,omitempty"`
	Fallback    string   `json:"fallback,omitempty"`
	UnsetEnv    []string `json:"unset_env,omitempty"`
	// Effort is one of Efforts, and Escalate names the profile that takes over a phase
	// which this one keeps failing.
	Effort   string `json:"effort,omitempty"`
	Escalate string `json:"escalate,omitempty"`
	// Sandbox has the profile's own command confined, as a preset always is.
	Sandbox bool `json:"sandbox,omitempty"`
}

// Seat is where and as whom an agent works.
type Seat struct {
	Role state.Role
	// Root is the repository's root, and Self is apnea's own executable.
	Root, Self string
	// Outbox is the only folder of apnea's that the agent may write to, and
	// Store holds the run's files, which it must be able to read. Both are
	// absolute.
	Outbox, Store string
	Interactive   bool
	// Env is where to look for the agent's program.
	Env proc.Env
	// Sandbox may be nil, and then confines nothing.
	Sandbox *sandbox.Sandbox
	// TreeVersion differs between two turns if the tree may have changed between
	// them. An agent that works on a copy of it cannot take both.
	TreeVersion string
	// Continues is the id of the conversation to continue, or "" for a new one.
	// Conversations is a folder for a client that can keep them apart from the user's.
	Continues, Conversations string
	// Artifact is the file with which a headless agent ends its turn.
	Artifact string
	// CostLeft is what the turn may cost, in US dollars, or 0 if there is no limit.
	CostLeft float64
}

// Command is a profile made ready for one seat.
type Command struct {
	Argv []string `json:"argv"`
	// Set holds KEY=value pairs to add to the environment, and Unset the keys
	// to take out of it.
	Set   []string `json:"set,omitempty"`
	Unset []string `json:"unset,omitempty"`
	// Harness names the preset whose output and screens to expect, if any.
	Harness string `json:"harness,omitempty"`
	// PromptArgs, when set, go between Argv and an interactive agent's first
	// prompt, which otherwise has to be pasted.
	PromptArgs []string `json:"prompt_args,omitzero"`
	// Advice follows the first prompt: what this client must know to get by with
	// its permissions.
	Advice string `json:"advice,omitempty"`
	Rules  Rules  `json:"rules,omitzero"`
	// Folder is one that has to exist, and that the client writes to.
	Folder string `json:"folder,omitempty"`
	// Policy is the sandbox to run in, or nil.
	Policy *sandbox.Policy `json:"policy,omitempty"`
	// ACP is the turn to hold over the agent's standard streams, if it speaks the Agent
	// Client Protocol.
	ACP *acp.Turn `json:"acp,omitempty"`
	// VerifiesOutside asks whoever starts the agent to run `apnea verify` for it,
	// since a sandbox, apnea's or its own, may keep it from writing apnea's files.
	VerifiesOutside bool `json:"verifies_outside,omitempty"`
}

// Rules are permissions for a client that takes them only from a file. Whoever
// starts it writes Text to a name that ends in Suffix, and adds Flag and that
// path to Argv.
type Rules struct {
	Flag   string `json:"flag"`
	Suffix string `json:"suffix"`
	Text   string `json:"text"`
}

// Class is why an attempt failed. It matters only when no artifact was left.
type Class string

// The classes. The zero value is a failure with no known cause, or none.
const (
	Auth        Class = "auth"
	RateLimited Class = "rate_limited"
	Outage      Class = "outage"
	Missing     Class = "missing"
	// Capped is a client that stopped at the limit on cost that it was given.
	Capped Class = "capped"
)

// Passes reports whether the failure is likely to end by itself.
func (c Class) Passes() bool { return c == RateLimited || c == Outage }

// Report is what a client's output says about one attempt.
type Report struct {
	Usage state.Usage `json:"usage,omitzero"`
	// Totals repeats those figures of Usage that count the whole conversation.
	Totals state.Usage `json:"totals,omitzero"`
	// Conversation is the id to continue by, once the model has answered.
	Conversation string `json:"conversation,omitempty"`
	Class        Class  `json:"class,omitempty"`
	// RetryAt is when a rate limit ends, if the client said so.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// LastWords is the agent's final message or error, plain and short.
	LastWords string `json:"last_words,omitempty"`
	// Denied describes each denied permission, with the setting that allows it.
	Denied []string `json:"denied,omitempty"`
}
