package state

import "apnea/internal/text"

// Unsettled is the code of an EventGuarded whose files are not back as they were.
const Unsettled = "unsettled"

// NotePutBack records that these files of the phase had vanished, and are back.
func (r *Run) NotePutBack(who string, files []string) Event {
	r.Phase.PutBack = union(r.Phase.PutBack, files)
	return r.Remark(EventGuarded, "", "put back the phase's work, which vanished while "+who+" ran: "+text.List(files))
}

// NoteUsersChanges holds files that have got changes of the user's during the run:
// those that have no others, and those that have.
func (r *Run) NoteUsersChanges(whole, mixed []string, stamp Stamper) Event {
	for _, file := range whole {
		r.hold(file, Dirty, stamp(file))
	}
	for _, file := range mixed {
		if r.Held[file].Why != Dirty {
			r.hold(file, Overlap, stamp(file))
		}
	}
	e := r.newEvent(EventHeld)
	e.Paths = union(whole, mixed)
	return e
}

// RestampUsersFiles follows checks or hooks. What they did to a file of the user's,
// as a formatter may, is not the coder's change, and does not bring it into the phase.
func (r *Run) RestampUsersFiles(stamp Stamper) {
	for _, file := range r.HeldAs(Dirty) {
		r.hold(file, Dirty, stamp(file))
	}
}
