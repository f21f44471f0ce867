package state

import (
	"slices"

	"apnea/internal/fault"
	"apnea/internal/text"
)

// What can be done with a file that a commit stops at. A refusal lists those that
// apply to its paths under Allowed, the best first.
const (
	ChoiceInclude = "include"
	ChoiceExclude = "exclude"
)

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

// DecideFiles applies --include and --exclude. Neither may make the commit differ
// from the reviewed change in a file that was not in question.
func (r *Run) DecideFiles(d Decision, stamp Stamper) (Event, error) {
	include, exclude, err := d.resolve(r)
	if err != nil {
		return Event{}, err
	}
	e := r.newEvent(EventHeld)
	for _, file := range include {
		if slices.Contains(d.Secret, file) {
			r.Phase.AllowedSecrets = union(r.Phase.AllowedSecrets, []string{file})
			e.By = person
		}
		if why := r.Held[file].Why; why == Byproduct || why == Included || why == Rewritten {
			r.hold(file, Included, stamp(file))
		} else {
			delete(r.Held, file)
		}
	}
	for _, file := range exclude {
		if r.Held[file].Restless {
			r.hold(file, Byproduct, stamp(file))
		} else if r.Held[file].Why != Byproduct {
			r.hold(file, Dirty, stamp(file))
		}
	}
	e.Paths = union(include, exclude)
	return e, nil
}

func (d Decision) resolve(r *Run) (include, exclude []string, err error) {
	known := union(slices.Concat(d.Changed, r.HeldAs(Rewritten, Overlap)), d.Secret)
	for _, p := range slices.Concat(d.Include, d.Exclude) {
		if !slices.ContainsFunc(known, func(file string) bool { return covers([]string{p}, file) }) {
			return nil, nil, badPath(p, "has no uncommitted change; check the path")
		}
	}
	for _, file := range known {
		in, out, why := covers(d.Include, file), covers(d.Exclude, file), r.Held[file].Why
		switch secret := slices.Contains(d.Secret, file); {
		case in && out:
			return nil, nil, badPath(file, "is named by both --include and --exclude")
		case in && secret && !d.Human:
			return nil, nil, fault.New(SecretFile, "%s looks like a secret, and only a person may commit it; add --i-am-human", file).
				With(fault.Details{Paths: []string{file}})
		case in && why == Dirty && !secret:
			return nil, nil, badPath(file, "is your own work and was not reviewed; commit it yourself")
		case out && why == "" && !secret && slices.Contains(d.Reviewed, file):
			return nil, nil, badPath(file, "was reviewed as part of the phase; remove the change, or reject the phase")
		case out && slices.Contains(d.Committed, file):
			return nil, nil, d.refuseCommitted(file)
		case in:
			include = append(include, file)
		case out:
			exclude = append(exclude, file)
		}
	}
	return include, exclude, nil
}

func (d Decision) refuseCommitted(file string) error {
	code := BadPath
	if slices.Contains(d.Secret, file) {
		code = SecretFile
	}
	return fault.New(code, "%s is in a commit that was made during the phase, so it cannot be left out; take it out of that commit, or include it", file).
		With(fault.Details{Paths: []string{file}, Allowed: []string{ChoiceInclude}})
}

func badPath(file, problem string) error {
	return fault.New(BadPath, "%s %s", file, problem).With(fault.Details{Paths: []string{file}})
}

// RequireDecided refuses a commit that holds a new secret file or mixes the user's
// work with the coder's.
func (r *Run) RequireDecided(secret []string) error {
	secret = r.undecidedSecrets(secret)
	if len(secret) > 0 {
		return fault.New(SecretFile, "the phase adds what looks like a secret: %s; leave it out, or commit it as your own decision", text.List(secret)).
			With(fault.Details{Paths: secret, Allowed: []string{ChoiceExclude, ChoiceInclude}})
	}
	if overlap := r.HeldAs(Overlap); len(overlap) > 0 {
		return fault.New(DirtyOverlap, "the coder changed files that hold your own uncommitted work: %s; leave them out, or commit them whole", text.List(overlap)).
			With(fault.Details{Paths: overlap, Allowed: []string{ChoiceExclude, ChoiceInclude}})
	}
	if rewritten := r.HeldAs(Rewritten); len(rewritten) > 0 {
		return fault.New(RestlessFile, "the checks or hooks change or unstage these files each time they run: %s; for the rest of the run, commit them as they come out, or leave them out", text.List(rewritten)).
			With(fault.Details{Paths: rewritten, Allowed: []string{ChoiceInclude, ChoiceExclude}})
	}
	return nil
}

func (r *Run) undecidedSecrets(secrets []string) []string {
	return slices.DeleteFunc(slices.Clone(secrets), func(file string) bool {
		return r.IsLeftOut(file) || slices.Contains(r.Phase.AllowedSecrets, file)
	})
}

// IncludeIgnored lets a path into the phase that was ignored when the run began.
func (r *Run) IncludeIgnored(paths []string) Event {
	r.Phase.Include = union(r.Phase.Include, paths)
	e := r.newEvent(EventHeld)
	e.Paths = paths
	return e
}
