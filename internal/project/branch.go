package project

import (
	"cmp"

	"apnea/internal/state"
	"apnea/internal/vcs"
)

// Branch is the name of a run's branch or bookmark.
func Branch(r *state.Run) string {
	if name := cmp.Or(r.Lineage.Branch, BranchFor(r.Slug)); vcs.ValidBranch(name) == nil {
		return name
	}
	return BranchFor(vcs.Slug(r.Slug))
}

// BranchFor is the branch that goes with a slug by default.
func BranchFor(slug string) string { return "apnea/" + slug }
