package state

import (
	"cmp"
	"strings"
)

// Run is state.json together with the facts that its schema has no key for.
// A transition either refuses and changes nothing, or returns the Event to
// save with the changed run.
type Run struct {
	// ID is "" for a run that keeps the TypeScript tool's flat layout.
	ID, Slug, Goal string
	Step           Step
	Phase          int
	PhaseCount     *int
	Rounds         map[string]int
	VCS            Backend
	AllowDirty     bool
	LastError      string
	Pending        *Dispatch
	RolePanes      map[Role]RolePane
	// Acquired is nil for a run that never had the key.
	Acquired    []Pane
	PackageRoot string
	// Pinned is the tree under review or approved; see Reviewed.
	Pinned string
	// Package and Review are the phase's package and latest code review.
	Package, Review string
	// Rework is the kind that must be dispatched next, in a new round.
	Rework Kind
	Commit *Intent

	Facts  Facts
	Origin Origin
}

// Origin is what only the file that a run was read from can tell.
type Origin struct {
	Version1 bool
	// ReworkUnknown is set when the file had no required_rework.
	ReworkUnknown bool
}

// Delivery is how a pending task went out. It is "" when an older file does
// not say.
type Delivery string

// The deliveries. Every agent that apnea starts is Interactive.
const (
	ByHand      Delivery = "manual"
	Interactive Delivery = "interactive"
)

// Dispatch is the turn that is under way. Times are Unix milliseconds.
type Dispatch struct {
	Artifact                      string
	Role                          Role
	Delivery                      Delivery
	Pane                          Pane
	StartedAt, Deadline, NudgedAt *int64
	FinalGrace, Extended          bool
}

// RolePane is the pane that a role last used.
type RolePane struct {
	Pane
	// Fingerprint identifies the pane's command; without one it is not reused.
	Fingerprint *string `json:"profile_fingerprint"`
}

// Tree is the working copy at one moment, and the commit under it.
type Tree struct {
	ID   string `json:"tree"`
	Head string `json:"head,omitempty"`
}

func (t Tree) fingerprint() string { return "tree:" + t.ID + "@" + t.Head }

// Reviewed returns the pinned tree, if there is one in a form that compares.
func (r *Run) Reviewed() (Tree, bool) {
	rest, ours := strings.CutPrefix(r.Pinned, "tree:")
	id, head, whole := strings.Cut(rest, "@")
	return Tree{ID: id, Head: head}, ours && whole && IsObjectID(id)
}

// Working reports whether a turn is under way.
func (r *Run) Working() bool { return r.Pending != nil && r.Step.Kind() != "" }

// Key identifies the run to its agents and its side files.
func (r *Run) Key() string { return cmp.Or(r.ID, "flat:"+r.Slug) }

// Gate is the key under which a kind's rounds are counted in this phase.
func (r *Run) Gate(k Kind) string { return gateOf(k, r.Phase) }

func gateOf(k Kind, phase int) string {
	switch k {
	case KindPlan, KindPlanReview:
		return PlanGate
	case KindPR:
		return ""
	default:
		return phaseName(phase) + "/code_review"
	}
}

// Round is a kind's current round.
func (r *Run) Round(k Kind) int { return max(1, r.Rounds[r.Gate(k)]) }

// PhaseRounds is how many rounds a phase has had, at least one.
func (r *Run) PhaseRounds(phase int) int { return max(1, r.Rounds[gateOf(KindCode, phase)]) }

// Current is the kind whose rounds the present step belongs to.
func (r *Run) Current() Kind {
	switch r.Step {
	case Committing:
		return KindCodeReview
	case Done:
		return KindPR
	default:
		return r.Step.Kind()
	}
}

// Seed is what a new run starts from.
type Seed struct {
	ID, Slug, Goal string
	VCS            Backend
	AllowDirty     bool
	Options        Options
	// Dirty holds the stamp of each file that is to stay out of the commits.
	Dirty map[string]string
	// Plan is the user's own plan, if there is one.
	Plan *Result
	// Solo makes the run one coder turn on the goal, with no plan or package.
	Solo bool
}

// Start makes a run. It is still Starting: the intent is saved before the
// branch is made.
func Start(s Seed) (*Run, Event) {
	r := &Run{
		ID: s.ID, Slug: s.Slug, Goal: s.Goal, Step: Planning, Phase: 1, VCS: s.VCS, AllowDirty: s.AllowDirty,
		Rounds: map[string]int{}, RolePanes: map[Role]RolePane{}, Acquired: []Pane{},
		Facts: Facts{Starting: true, Options: s.Options},
	}
	for file, stamp := range s.Dirty {
		r.hold(file, Dirty, stamp)
	}
	if s.Plan != nil {
		r.takePlan(*s.Plan)
	}
	if s.Solo {
		r.Step = Coding
	}
	return r, r.event(EventCreated)
}

// Begin ends the start, with the branch made at base.
func (r *Run) Begin(base Tree) Event {
	r.Facts.Starting, r.Facts.Base = false, base
	e := r.event(EventStarted)
	e.Text = r.Goal
	return e
}

func (r *Run) clearTurn() {
	r.Pending, r.LastError, r.Facts.Attempt = nil, "", Attempt{}
}

func setKey[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
