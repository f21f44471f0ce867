package state

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Reason is why a file in the working copy is not simply part of the phase.
type Reason string

// The reasons.
const (
	// Dirty is the user's own work, or a file that was excluded.
	Dirty Reason = "dirty"
	// Overlap is a Dirty file that the coder changed. It is reviewed, and the
	// commit waits for a decision.
	Overlap Reason = "overlap"
	// Byproduct was made by a check.
	Byproduct Reason = "byproduct"
	// Included is a by-product that --include put into the coming commit.
	Included Reason = "included"
	// Rewritten is a tracked file that the checks or hooks change each time they
	// run. The commit waits for a decision, which makes it Byproduct or Included.
	Rewritten Reason = "rewritten"
	// Suspect may be a by-product, and is part of the phase until that is known.
	Suspect Reason = "suspect"
)

// Hold is such a file. Its stamp stands for its content when last looked at.
type Hold struct {
	Why   Reason `json:"why"`
	Stamp string `json:"stamp"`
	// Users is the stamp that an Overlap had while it was the user's alone.
	Users string `json:"users,omitempty"`
	// Restless marks a file that each run of the checks or hooks changes. Such a
	// change means nothing, so the hold lasts for the rest of the run.
	Restless bool `json:"restless,omitempty"`
}

// Stamper returns the present stamp of a file.
type Stamper func(file string) string

func (r *Run) hold(file string, why Reason, stamp string) {
	old := r.Held[file]
	h := Hold{Why: why, Stamp: stamp, Restless: old.Restless}
	if why == Overlap && old.Why == Dirty {
		h.Users = old.Stamp
	} else if why == Overlap {
		h.Users = old.Users
	}
	setKey(&r.Held, file, h)
}

func (r *Run) releaseIf(match func(string, Hold) bool) { maps.DeleteFunc(r.Held, match) }

// HeldAs lists the files held for any of these reasons.
func (r *Run) HeldAs(reasons ...Reason) []string {
	var files []string
	for file, h := range r.Held {
		if slices.Contains(reasons, h.Why) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// IsLeftOut reports whether a file stays out of reviews and commits.
func (r *Run) IsLeftOut(file string) bool {
	why := r.Held[file].Why
	return why == Dirty || why == Byproduct
}

// WithoutHeld drops the changed paths that are no part of the phase's work.
func (r *Run) WithoutHeld(changed []string) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
		return r.IsLeftOut(file) || r.Held[file].Why == Included || r.Held[file].Restless
	})
}

// Observe accounts for held files that changed since they were stamped. While
// the coder has the tree, its change makes a by-product part of the phase and
// a dirty file an overlap; at other times the change is the user's own.
func (r *Run) Observe(stamp Stamper) {
	for file, h := range r.Held {
		now, byCoder := stamp(file), r.Phase.CoderHasTree
		switch {
		case now == h.Stamp:
		case h.Restless:
			r.hold(file, h.Why, now)
		case h.Why == Overlap && now == h.Users && now != "":
			r.hold(file, Dirty, now)
		case h.Why == Included, h.Why == Suspect, h.Why == Byproduct && byCoder:
			delete(r.Held, file)
		case h.Why == Dirty && byCoder:
			r.hold(file, Overlap, now)
		default:
			r.hold(file, h.Why, now)
		}
	}
}

// Reconcile brings the holds into line with the branch, since what is committed
// can no longer be left out. fresh lists the files that the last commit lacks, and
// committed those that commits since the phase's base have touched.
func (r *Run) Reconcile(fresh, committed []string, stamp Stamper) {
	isFresh, isCommitted := setOf(fresh), setOf(committed)
	for file, h := range r.Held {
		switch {
		case h.Why == Byproduct && (isCommitted[file] || !h.Restless && !isFresh[file] && stamp(file) != ""):
			delete(r.Held, file)
		case h.Why == Dirty && isCommitted[file] && r.Phase.CoderHasTree:
			r.hold(file, Overlap, stamp(file))
		}
	}
}

// ReleaseClean forgets the dirty files that the user has since committed or
// restored, so that a later phase may change them.
func (r *Run) ReleaseClean(uncommitted []string) {
	dirty := setOf(uncommitted)
	r.releaseIf(func(file string, h Hold) bool { return h.Why == Dirty && !dirty[file] })
}

func setOf(files []string) map[string]bool {
	set := make(map[string]bool, len(files))
	for _, file := range files {
		set[file] = true
	}
	return set
}

// NoteByproducts holds the files that a check made, and stamps anew those that
// earlier checks made.
func (r *Run) NoteByproducts(made []string, stamp Stamper) Event {
	for _, file := range r.HeldAs(Byproduct, Included) {
		r.hold(file, r.Held[file].Why, stamp(file))
	}
	for _, file := range made {
		if h, held := r.Held[file]; !held || h.Why == Suspect {
			r.hold(file, Byproduct, stamp(file))
		}
	}
	r.releaseIncluded()
	e := r.newEvent(EventHeld)
	e.Paths = r.HeldAs(Byproduct)
	return e
}

func (r *Run) releaseIncluded() {
	for file, h := range r.Held {
		if h.Restless && covers(r.Phase.Include, file) {
			r.hold(file, Included, h.Stamp)
		}
	}
	r.releaseIf(func(file string, h Hold) bool { return h.Why == Byproduct && covers(r.Phase.Include, file) })
}

// covers reports whether file is one of the paths, or lies under one.
func covers(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(p string) bool {
		p = path.Clean(p)
		return file == p || strings.HasPrefix(file, p+"/")
	})
}
