package state

import "slices"

// NoteRestless holds the files that the checks or hooks change each time they run,
// so that no review is repeated for them. One that the last commit lacks is a
// by-product. Any other waits for a decision at the commit.
func (r *Run) NoteRestless(files, fresh []string, stamp Stamper) Event {
	for _, file := range files {
		why := Rewritten
		switch {
		case covers(r.Phase.Include, file):
			why = Included
		case slices.Contains(fresh, file) && r.Held[file].Why != Overlap:
			why = Byproduct
		}
		setKey(&r.Held, file, Hold{Why: why, Stamp: stamp(file), Restless: true})
	}
	e := r.newEvent(EventHeld)
	e.Paths = files
	return e
}

// RestlessIncluded lists the restless files that go into the commits.
func (r *Run) RestlessIncluded() []string {
	return slices.DeleteFunc(r.HeldAs(Included), func(file string) bool { return !r.Held[file].Restless })
}

// NoteSuspects holds files that appeared during a verify in a turn whose agent
// apnea does not know. They are the coder's unless a later check writes them again.
func (r *Run) NoteSuspects(files []string, stamp Stamper) Event {
	for _, file := range files {
		if _, held := r.Held[file]; !held {
			r.hold(file, Suspect, stamp(file))
		}
	}
	return r.newEvent(EventHeld)
}
