package state

import (
	"maps"
	"path"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/text"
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
)

// Hold is such a file. Its stamp stands for its content when last looked at.
type Hold struct {
	Why   Reason `json:"why"`
	Stamp string `json:"stamp"`
}

// Stamper returns the present stamp of a file.
type Stamper func(file string) string

func (r *Run) hold(file string, why Reason, stamp string) {
	setKey(&r.Facts.Held, file, Hold{why, stamp})
}

func (r *Run) release(match func(string, Hold) bool) { maps.DeleteFunc(r.Facts.Held, match) }

// HeldAs lists the files held for any of these reasons.
func (r *Run) HeldAs(reasons ...Reason) []string {
	var files []string
	for file, h := range r.Facts.Held {
		if slices.Contains(reasons, h.Why) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// Omitted reports whether a file stays out of reviews and commits.
func (r *Run) Omitted(file string) bool {
	why := r.Facts.Held[file].Why
	return why == Dirty || why == Byproduct
}

// Telling filters changed paths down to those that make two trees different
// work.
func (r *Run) Telling(changed []string) []string {
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
		return r.Omitted(file) || r.Facts.Held[file].Why == Included
	})
}

// Observe accounts for held files that changed since they were stamped. While
// the coder has the tree, its change makes a by-product part of the phase and
// a dirty file an overlap; at other times the change is the user's own.
func (r *Run) Observe(stamp Stamper) {
	for file, h := range r.Facts.Held {
		now, byCoder := stamp(file), r.Facts.Phase.Exposed
		switch {
		case now == h.Stamp:
		case h.Why == Included, h.Why == Byproduct && byCoder:
			delete(r.Facts.Held, file)
		case h.Why == Dirty && byCoder:
			r.hold(file, Overlap, now)
		default:
			r.hold(file, h.Why, now)
		}
	}
}

// Reconcile keeps a by-product held only while it is gone or among the files
// that the last commit lacks, and makes an overlap of a dirty file that the coder
// has committed.
func (r *Run) Reconcile(fresh, committed []string, stamp Stamper) {
	isFresh, isCommitted := setOf(fresh), setOf(committed)
	for file, h := range r.Facts.Held {
		switch {
		case h.Why == Byproduct && (isCommitted[file] || !isFresh[file] && stamp(file) != ""):
			delete(r.Facts.Held, file)
		case h.Why == Dirty && isCommitted[file] && r.Facts.Phase.Exposed:
			r.hold(file, Overlap, stamp(file))
		}
	}
}

// ReleaseClean forgets the dirty files that the user has since committed or
// restored, so that a later phase may change them.
func (r *Run) ReleaseClean(uncommitted []string) {
	dirty := setOf(uncommitted)
	r.release(func(file string, h Hold) bool { return h.Why == Dirty && !dirty[file] })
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
		r.hold(file, r.Facts.Held[file].Why, stamp(file))
	}
	for _, file := range made {
		if _, held := r.Facts.Held[file]; !held {
			r.hold(file, Byproduct, stamp(file))
		}
	}
	r.releaseIncluded()
	e := r.event(EventHeld)
	e.Paths = r.HeldAs(Byproduct)
	return e
}

func (r *Run) releaseIncluded() {
	r.release(func(file string, h Hold) bool { return h.Why == Byproduct && covers(r.Facts.Phase.Include, file) })
}

// covers reports whether file is one of the paths, or lies under one.
func covers(paths []string, file string) bool {
	return slices.ContainsFunc(paths, func(p string) bool {
		p = path.Clean(p)
		return file == p || strings.HasPrefix(file, p+"/")
	})
}

// Decision settles files that a commit would otherwise stop at.
type Decision struct {
	Include, Exclude []string
	// Changed lists what differs from the phase's base now, Reviewed what did
	// at the review, and Secret which of those look like credentials.
	Changed, Reviewed, Secret []string
	// Committed lists what is on the branch already.
	Committed []string
	Human     bool
}

// Decide applies --include and --exclude. Neither may make the commit differ
// from the reviewed change in a file that was not in question.
func (r *Run) Decide(d Decision, stamp Stamper) (Event, error) {
	include, exclude, err := d.resolve(r)
	if err != nil {
		return Event{}, err
	}
	e := r.event(EventHeld)
	for _, file := range include {
		if slices.Contains(d.Secret, file) {
			r.Facts.Phase.Allowed, e.By = union(r.Facts.Phase.Allowed, []string{file}), person
		}
		if why := r.Facts.Held[file].Why; why == Byproduct || why == Included {
			r.hold(file, Included, stamp(file))
		} else {
			delete(r.Facts.Held, file)
		}
	}
	for _, file := range exclude {
		if r.Facts.Held[file].Why != Byproduct {
			r.hold(file, Dirty, stamp(file))
		}
	}
	e.Paths = union(include, exclude)
	return e, nil
}

func (d Decision) resolve(r *Run) (include, exclude []string, err error) {
	known := union(d.Changed, d.Secret)
	for _, p := range slices.Concat(d.Include, d.Exclude) {
		if !slices.ContainsFunc(known, func(file string) bool { return covers([]string{p}, file) }) {
			return nil, nil, badPath(p, "has no uncommitted change; check the path")
		}
	}
	for _, file := range known {
		in, out, why := covers(d.Include, file), covers(d.Exclude, file), r.Facts.Held[file].Why
		switch secret := slices.Contains(d.Secret, file); {
		case in && out:
			return nil, nil, badPath(file, "is named by both --include and --exclude")
		case in && secret && !d.Human:
			return nil, nil, fault.New(SecretFile, "%s looks like a secret, and only a person may commit it; add --i-am-human", file).
				With(fault.Details{Paths: []string{file}})
		case in && why == Dirty && !secret:
			return nil, nil, badPath(file, "is your own work and was not reviewed; commit it yourself")
		case out && why == "" && !secret && slices.Contains(d.Reviewed, file):
			return nil, nil, badPath(file, "was reviewed as part of the phase; remove the change, or use `apnea reject`")
		case out && slices.Contains(d.Committed, file):
			return nil, nil, d.onBranch(file)
		case in:
			include = append(include, file)
		case out:
			exclude = append(exclude, file)
		}
	}
	return include, exclude, nil
}

func (d Decision) onBranch(file string) error {
	code, way := BadPath, commitWith("--include", []string{file})
	if slices.Contains(d.Secret, file) {
		code, way = SecretFile, way+" --i-am-human"
	}
	return fault.New(code, "%s is in a commit that was made during the phase, so it cannot be left out; take it out of that commit, or include it", file).
		With(fault.Details{Paths: []string{file}}).Try(way)
}

func badPath(file, problem string) error {
	return fault.New(BadPath, "%s %s", file, problem).With(fault.Details{Paths: []string{file}})
}

// Undecided refuses a commit that holds a new secret file or mixes the user's
// work with the coder's.
func (r *Run) Undecided(secret []string) error {
	secret = slices.DeleteFunc(slices.Clone(secret), func(file string) bool {
		return r.Omitted(file) || slices.Contains(r.Facts.Phase.Allowed, file)
	})
	if len(secret) > 0 {
		return fault.New(SecretFile, "the phase adds what looks like a secret: %s; leave it out, or commit it as your own decision", text.List(secret)).
			With(fault.Details{Paths: secret}).
			Try(commitWith("--exclude", secret), commitWith("--include", secret)+" --i-am-human")
	}
	if overlap := r.HeldAs(Overlap); len(overlap) > 0 {
		return fault.New(DirtyOverlap, "the coder changed files that hold your own uncommitted work: %s; commit them whole, or leave them out", text.List(overlap)).
			With(fault.Details{Paths: overlap}).
			Try(commitWith("--include", overlap), commitWith("--exclude", overlap))
	}
	return nil
}

func commitWith(flag string, files []string) string {
	words := []string{"apnea", "commit"}
	for _, file := range files {
		words = append(words, flag, file)
	}
	return text.Command(words...)
}
