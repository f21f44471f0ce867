package state

import (
	"cmp"
	"strings"
)

// Run is one goal on its way to commits. Its fields are grouped by meaning; only
// the codec (decode.go, encode.go and facts.go) knows which file holds which.
//
// A transition is a method that either refuses and changes nothing, or changes
// the run and returns the Event to save with it. Every other method only reads.
type Run struct {
	// ID is "" for a run that keeps the TypeScript tool's flat layout.
	ID, Slug, Goal string
	// Folder is where in the repository the goal was given, or "" for its root.
	Folder string
	VCS    Backend
	// Starting is set until the run's branch exists.
	Starting bool
	Step     Step

	Lineage Lineage

	Plan   Plan
	Checks ProjectChecks
	// Phases are the finished phases, in order, and Phase is the one in hand.
	Phases []PastPhase
	Phase  Phase
	// Turn is the agent's turn that is under way, if any.
	Turn *Turn
	// Commit is the commit that is under way, if any.
	Commit *Intent

	// Rework is the kind that must be dispatched next, in a new round, and Cause
	// is what it has to answer beyond the latest review.
	Rework    Kind
	Cause     Cause
	LastError string
	// Pinned is the tree under review or approved; see Reviewed.
	Pinned string
	// Rounds has each gate's present round, and Granted the round from which its
	// cap counts.
	Rounds, Granted map[string]int

	AllowDirty bool
	Held       Holds
	Options    Options
	Driving    Driving
	Spent      Usage
	NotesUsed  []int

	// Conversations has the latest that each role's headless agent held.
	Conversations map[Role]Conversation

	RolePanes map[Role]RolePane
	// OpenedPanes is nil for a run whose file never had the key.
	OpenedPanes []Pane
	// BriefsRoot is the folder that holds briefs/.
	BriefsRoot string

	Origin Origin
	// forgone is the step whose shortcut turned out not to be open. It is not saved.
	forgone Step
}

// Origin is what only the file that a run was read from can tell.
type Origin struct {
	Version1 bool
	// ReworkUnknown is set when the file had no required_rework.
	ReworkUnknown bool
}

// Plan is the run's plan, as far as it has got.
type Plan struct {
	// Document is the copy of the plan that was last accepted.
	Document
	// Count is the number of phases, or nil if the plan does not say.
	Count *int
	// Phases lists them, the finished ones too. An older run may have only a Count.
	Phases []PlannedPhase
	// Review is the path of its latest review.
	Review string
	// Unwritten says that plan.md does not hold a person's new plan yet.
	Unwritten bool
	// JustApproved holds from the plan's approval until a package is accepted.
	JustApproved bool
}

// Document is an accepted plan or package. Hash is "" until an older run's
// document has been adopted.
type Document struct {
	Path  string `json:"path"`
	Hash  string `json:"hash"`
	Last  *bool  `json:"last,omitempty"`
	Title string `json:"title,omitempty"`
	// FromPlan marks a package that is the plan's own section.
	FromPlan bool `json:"from_plan,omitempty"`
	// IsGoal marks that of a run with no plan, whose checks are the project's.
	IsGoal bool `json:"is_goal,omitempty"`
	// Problem is set for a package of the TypeScript tool's that cannot be used.
	Problem string `json:"problem,omitempty"`
}

// Cause is what a rework has to answer, beyond the latest review.
type Cause struct {
	// Log is the output of a failed check or hook.
	Log string `json:"log,omitempty"`
	// Note is the text of an amendment.
	Note string `json:"note,omitempty"`
	// Replanned says that the package is redone because the plan changed.
	Replanned bool `json:"replanned,omitempty"`
	// OutOfDate says that it is redone because the coder handed it back.
	OutOfDate bool `json:"out_of_date,omitempty"`
	// Extension is set while a reviewer's request for further phases is answered.
	Extension Extension `json:"extension,omitzero"`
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

// Key identifies the run to its agents and in its side files.
func (r *Run) Key() string { return cmp.Or(r.ID, "flat:"+r.Slug) }

// Counted reports whether the plan says how many phases it has.
func (r *Run) Counted() bool { return r.Plan.Count != nil && *r.Plan.Count > 0 }

// Seed is what a new run starts from.
type Seed struct {
	ID, Slug, Goal string
	Folder         string
	VCS            Backend
	AllowDirty     bool
	Options        Options
	Driving        Driving
	Lineage        Lineage
	// Dirty holds the stamp of each file that is to stay out of the commits.
	Dirty map[string]string
	// Plan is the user's own plan, if there is one.
	Plan   *Result
	Checks []ProjectCheck
	// GoalPackage is set for a run with no plan.
	GoalPackage *Result
	// Solo makes the run one coder turn on the goal, with no plan or package.
	Solo bool
}

// Start makes a run. It is still Starting, because the intent is saved before
// the branch is made.
func Start(seed Seed) (*Run, Event) {
	r := &Run{
		ID: seed.ID, Slug: seed.Slug, Goal: seed.Goal, Folder: seed.Folder,
		VCS: seed.VCS, Starting: true, Step: Planning, Phase: Phase{Number: 1},
		AllowDirty: seed.AllowDirty, Options: seed.Options, Driving: seed.Driving,
		Rounds: map[string]int{}, RolePanes: map[Role]RolePane{}, OpenedPanes: []Pane{},
	}
	r.Lineage = seed.Lineage
	for file, stamp := range seed.Dirty {
		r.hold(file, Dirty, stamp)
	}
	r.Checks.replace(seed.Checks)
	if seed.Plan != nil {
		r.acceptPlan(*seed.Plan)
	}
	if seed.GoalPackage != nil {
		r.takeGoalAsPackage(*seed.GoalPackage)
	}
	if seed.Solo {
		r.Step = Coding
	}
	return r, r.newEvent(EventCreated)
}

// Begin ends the start, once the branch has been made at base.
func (r *Run) Begin(base Tree) Event {
	r.Starting = false
	r.Phase.Base = base
	r.Lineage.From.Commit = base.Head
	e := r.newEvent(EventStarted)
	e.Text = r.Goal
	return e
}

func setKey[M ~map[K]V, K comparable, V any](m *M, key K, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
