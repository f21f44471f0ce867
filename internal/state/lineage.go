package state

// Lineage is how a run's branch relates to other commits, and what was asked of
// the run after it was first done. It is saved as it is.
type Lineage struct {
	// Branch is "" in an older run, whose branch is named after its slug.
	Branch string `json:"branch,omitempty"`
	From   Source `json:"from,omitzero"`
	// Closes is the URL of the issue that the goal came from.
	Closes    string     `json:"closes,omitempty"`
	Revisions []Revision `json:"revisions,omitempty"`
	// MergedTree is the tree of the base branch when it was last merged in.
	MergedTree string `json:"merged_tree,omitempty"`

	// Move, Merge and Undone are set while they are under way.
	Move   *Move   `json:"move,omitempty"`
	Merge  *Merge  `json:"merge,omitempty"`
	Undone *Undone `json:"undone,omitempty"`
}

// Source is what a run builds on.
type Source struct {
	// Branch is "" if the commit was not reached by a branch.
	Branch string `json:"branch,omitempty"`
	Commit string `json:"commit,omitempty"`
	// Chosen says that it need not be what was checked out.
	Chosen bool `json:"chosen,omitempty"`
}

// Move is a change of the branch to another commit that is decided, and may or may
// not have been made. The rest of the run is as it will be afterwards.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Discard says that the commits which it leaves behind have been replaced.
	Discard bool `json:"discard,omitempty"`
}

// Moved records that the branch is where the move was to take it.
func (r *Run) Moved() Event {
	r.Lineage.Move = nil
	return r.newEvent(EventAdopted)
}

// moveTo makes another commit the base, and asks for the branch to follow.
func (r *Run) moveTo(from string, to Tree) {
	r.Phase.Base = to
	r.Lineage.Move = &Move{From: from, To: to.Head}
}

// CatchUp makes a finished run build on its branch as it is now. ownChanges holds
// the stamps of the user's uncommitted files.
func (r *Run) CatchUp(base Tree, ownChanges map[string]string) {
	r.Phase.Base = base
	r.releaseIf(func(_ string, h Hold) bool { return h.Why != Byproduct })
	for file, stamp := range ownChanges {
		r.hold(file, Dirty, stamp)
	}
}

// TakeIn moves a finished run to a commit that others have put on its branch.
func (r *Run) TakeIn(head string, to Tree, from string) Event {
	r.moveTo(head, to)
	e := r.newEvent(EventAdopted)
	e.Commit = to.Head
	e.Text = "took in the commits of " + from
	return e
}

// FirstTree is the tree that the whole run is a change to, or "" if no phase is
// finished.
func (r *Run) FirstTree() string {
	if merge := r.Lineage.Merge; merge != nil && merge.BaseTree != "" {
		return merge.BaseTree
	}
	if r.Lineage.MergedTree != "" || len(r.Phases) == 0 {
		return r.Lineage.MergedTree
	}
	return r.Phases[0].Base
}

// TreeAfter is the tree with which the ith finished phase ended.
func (r *Run) TreeAfter(i int) string {
	switch {
	case r.Phases[i].Tree != "":
		return r.Phases[i].Tree
	case i+1 < len(r.Phases):
		return r.Phases[i+1].Base
	}
	return r.Phase.Base.ID
}
