package state

import (
	"cmp"
	"slices"
	"time"
)

// Turn is one task in an agent's hands, from its dispatch until its artifact is
// accepted. Times are Unix milliseconds.
type Turn struct {
	Artifact                      string
	Role                          Role
	Delivery                      Delivery
	Pane                          Pane
	StartedAt, Deadline, NudgedAt *int64
	FinalGrace, Extended          bool
	Attempt
}

// Attempt is the latest delivery of a turn. It is zero for a turn that the
// TypeScript tool dispatched.
type Attempt struct {
	Task  string `json:"task,omitempty"`
	Agent string `json:"agent,omitempty"`
	Mode  Mode   `json:"mode,omitempty"`
	// OnceNotes are the ids of the once-only notes in the task, and Note is the
	// dispatch's own. A redelivery repeats both.
	OnceNotes []int  `json:"notes,omitempty"`
	Note      string `json:"note,omitempty"`
	// Head is the commit on which the PR description's turn began. No review
	// follows that turn, so it may add no commit.
	Head string `json:"head,omitempty"`
	// Conversation is as it stood when the attempt went out, with what that was given.
	Conversation Conversation `json:"conversation,omitzero"`
	// Corrections counts how often the agent was told to mend its artifact.
	Corrections int      `json:"corrections,omitempty"`
	Setbacks    Setbacks `json:"setbacks,omitzero"`
	Ended       *Ending  `json:"ended,omitempty"`
}

// Delivery is how a task went out. It is "" when an older file does not say.
type Delivery string

// The deliveries. Every agent that apnea starts is Interactive.
const (
	ByHand      Delivery = "manual"
	Interactive Delivery = "interactive"
)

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

// Pane names a place where an agent runs. The id carries the back end:
// "proc:<id>", "tmux:%7", or a bare id for Herdr.
type Pane struct {
	ID    string `json:"pane_id"`
	Label string `json:"label"`
}

// RolePane is the pane that a role last used.
type RolePane struct {
	Pane
	// Fingerprint identifies the pane's command; without one it is not reused.
	Fingerprint *string `json:"profile_fingerprint"`
}

// Working reports whether a turn is under way.
func (r *Run) Working() bool { return r.Turn != nil && r.Step.Kind() != "" }

// HasAgent reports whether a turn is under way whose agent has a pane.
func (r *Run) HasAgent() bool { return r.Working() && r.Turn.Pane.ID != "" }

// Attempt returns the attempt that is under way, which is zero if there is none.
func (r *Run) Attempt() Attempt {
	if r.Turn == nil {
		return Attempt{}
	}
	return r.Turn.Attempt
}

// Handover is how an admitted turn goes out.
type Handover struct {
	Task, Agent string
	Mode        Mode
	// Pane is zero for manual delivery. Fingerprint is set for a pane that
	// stays open after the turn.
	Pane        Pane
	Fingerprint string
	Now         time.Time
	Timeout     time.Duration
	// Tree is the working copy that a reviewer is given, and Secrets the files
	// that were kept out of its diff. Other roles need only Tree.Head.
	Tree    Tree
	Secrets []string
	// Conversation, OnceNotes and Note are as in Attempt.
	Conversation Conversation
	OnceNotes    []int
	Note         string
}

// Dispatch records an admitted turn.
func (r *Run) Dispatch(admitted Admission, h Handover) Event {
	kind := admitted.Kind
	r.Phase.FailedRounds = r.failedRounds()
	r.Turn = r.newTurn(admitted, h)
	r.Step = kind.Step()
	r.Rework = ""
	r.LastError = ""
	r.Pinned = ""
	r.Driving.Unattended = admitted.Unattended
	if gate := r.Gate(kind); gate != "" {
		r.Rounds[gate] = admitted.Round
	}
	r.rememberPane(kind.Role(), h)
	r.NotesUsed = union(r.NotesUsed, h.OnceNotes)
	if kind.IsReview() {
		r.pinTree(h.Tree, kind)
		r.Phase.Secrets = union(r.Phase.Secrets, h.Secrets)
	}
	if kind == KindCode {
		r.Phase.CoderHasTree = true
	}
	e := r.newEvent(EventDispatched)
	e.Kind = kind
	e.Agent = h.Agent
	e.Task = h.Task
	e.Artifact = admitted.Artifact
	return e
}

func (r *Run) newTurn(admitted Admission, h Handover) *Turn {
	turn := &Turn{
		Artifact: admitted.Artifact, Role: admitted.Kind.Role(), Delivery: ByHand, Pane: h.Pane,
		StartedAt: new(h.Now.UnixMilli()), Deadline: new(h.Now.Add(h.Timeout).UnixMilli()),
		Attempt: Attempt{Task: h.Task, Agent: h.Agent, Mode: h.Mode, OnceNotes: h.OnceNotes, Note: h.Note, Conversation: h.Conversation},
	}
	if h.Pane.ID != "" {
		turn.Delivery = Interactive
	}
	if admitted.Kind == KindPR {
		turn.Head = h.Tree.Head
	}
	if admitted.Again {
		turn.Setbacks = r.Turn.Setbacks
	}
	if admitted.Correction {
		turn.Corrections = r.Turn.Corrections + 1
	}
	return turn
}

func (r *Run) rememberPane(role Role, h Handover) {
	if h.Fingerprint == "" {
		return
	}
	r.RolePanes[role] = RolePane{Pane: h.Pane, Fingerprint: &h.Fingerprint}
	if !slices.Contains(r.OpenedPanes, h.Pane) {
		r.OpenedPanes = append(r.OpenedPanes, h.Pane)
	}
}

func (r *Run) pinTree(t Tree, review Kind) {
	r.Pinned = t.fingerprint()
	if review == KindCodeReview {
		r.Phase.LastTree = t.ID
		r.Phase.CoderHasTree = false
	}
}

func (r *Run) clearTurn() {
	r.Turn = nil
	r.LastError = ""
}

func union[T cmp.Ordered](a, b []T) []T {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// Began is when the turn went out. It is the zero of Unix time if that is unknown.
func (t *Turn) Began() time.Time { return time.UnixMilli(*cmp.Or(t.StartedAt, new(int64(0)))) }
