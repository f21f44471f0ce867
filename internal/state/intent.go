package state

// Backend is a version control system.
type Backend string

// The back ends.
const (
	Git Backend = "git"
	JJ  Backend = "jj"
)

// Trailer is the key of the line by which a commit is recognised.
const Trailer = "Apnea-Transaction"

// Intent is pending_commit: a commit that is decided, and may or may not have
// been made.
type Intent struct {
	ID    string `json:"id"`
	Phase int    `json:"phase_index"`
	// Message is whole: it ends with a blank line and the trailer.
	Message   string `json:"message"`
	Last      bool   `json:"no_remaining_phases"`
	VerifyLog string `json:"verify_log"`
	Anchor
}

// Anchor is what a back end needs to make a commit exactly once.
type Anchor struct {
	Backend Backend `json:"backend"`

	// For git. Branch is a full ref; Parent is the zero id for a root commit.
	Branch string `json:"branch,omitempty"`
	Parent string `json:"parent_commit,omitempty"`
	Tree   string `json:"tree_id,omitempty"`

	// For jj.
	Change      string `json:"change_id,omitempty"`
	Fingerprint string `json:"content_fingerprint,omitempty"`
}

// Usage is what agents consumed. Cost is an estimate, in US dollars.
type Usage struct {
	Tokens int64   `json:"tokens,omitempty"`
	Cost   float64 `json:"cost_usd,omitempty"`
	Millis int64   `json:"ms,omitempty"`
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Tokens + v.Tokens, u.Cost + v.Cost, u.Millis + v.Millis}
}

// Pane names a place where an agent runs. The id carries the back end:
// "proc:<id>", "tmux:%7", or a bare id for Herdr.
type Pane struct {
	ID    string `json:"pane_id"`
	Label string `json:"label"`
}

// Mode is how a task reaches its agent.
type Mode string

// The modes.
const (
	Headless Mode = "headless"
	Herdr    Mode = "herdr"
	Tmux     Mode = "tmux"
	Manual   Mode = "manual"
)

// Modes lists every mode.
func Modes() []Mode { return []Mode{Headless, Herdr, Tmux, Manual} }

// TrailerLine is the last line of a transaction's commit message.
func TrailerLine(id string) string { return Trailer + ": " + id }
