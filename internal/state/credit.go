package state

// MayCreditCoder reports whether a run of the checks now could stand for the one that
// follows the coder's turn.
func (r *Run) MayCreditCoder() bool { return r.Working() && r.Step == Coding }

// CreditCoder records a run of the checks during the coder's turn. It replaces the
// last, as its log has, and makes nothing due.
func (r *Run) CreditCoder(c Check) Event {
	r.noteVerified(c)
	return r.Verify(c)
}

// NotePreCommitPassed notes the commit that git's pre-commit hook has no objection to.
// It is saved with the next event; without it, the hook only runs again.
func (r *Run) NotePreCommitPassed(a Anchor) {
	r.Phase.PreCommitPassed = Tree{ID: a.Tree, Head: a.Parent}
}
