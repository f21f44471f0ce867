package state

import (
	"slices"

	"apnea/internal/fault"
)

// Note is a text of the user's that goes into tasks.
type Note struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
	// Role is "" for every role.
	Role Role `json:"role,omitempty"`
	Once bool `json:"once,omitempty"`
}

// Notes are a run's notes. They are kept apart from it, so that one can be
// added while a long operation has the run.
type Notes struct {
	LastID int    `json:"last_id"`
	All    []Note `json:"notes"`
}

// Add gives the note its id, which is never reused.
func (n *Notes) Add(note Note) Note {
	n.LastID++
	note.ID = n.LastID
	n.All = append(n.All, note)
	return note
}

// Drop removes a note.
func (n *Notes) Drop(id int) error {
	i := slices.IndexFunc(n.All, func(note Note) bool { return note.ID == id })
	if i < 0 {
		return fault.New(UnknownNote, "there is no note %d", id)
	}
	n.All = slices.Delete(n.All, i, i+1)
	return nil
}

// Live lists the notes that some later task will get.
func (n *Notes) Live(r *Run) []Note {
	return slices.DeleteFunc(append([]Note{}, n.All...), func(note Note) bool { return slices.Contains(r.NotesUsed, note.ID) })
}

// For returns the texts that go into a turn's task, and the ids of those that
// it uses up. A redelivery repeats what its first delivery had.
func (n *Notes) For(r *Run, t Admission) (texts []string, once []int) {
	for _, note := range n.All {
		repeated := t.Again && slices.Contains(r.Attempt().OnceNotes, note.ID)
		if note.Role != "" && note.Role != t.Kind.Role() || slices.Contains(r.NotesUsed, note.ID) && !repeated {
			continue
		}
		texts = append(texts, note.Text)
		if note.Once {
			once = append(once, note.ID)
		}
	}
	return texts, once
}
