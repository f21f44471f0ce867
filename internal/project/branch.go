package project

import (
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// Branch is the name of a run's branch or bookmark.
func Branch(r *state.Run) string {
	if name := BranchFor(r.Slug); vcs.ValidBranch(name) == nil {
		return name
	}
	return BranchFor(vcs.Slug(r.Slug))
}

// BranchFor is the branch that goes with a slug.
func BranchFor(slug string) string { return "apnea/" + slug }
