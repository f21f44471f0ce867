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

// TrailerLine is the last line of a transaction's commit message.
func TrailerLine(id string) string { return Trailer + ": " + id }
