package engine

import (
	"context"
	"fmt"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// AddNote adds a text to later tasks, and returns it with its id. Notes have a lock
// of their own, so this works while a driver or the checks have the run.
func (e *Engine) AddNote(ctx context.Context, note state.Note) (state.Note, error) {
	err := e.editNotes(ctx, note.Text, func(notes *state.Notes) error {
		note = notes.Add(note)
		return nil
	})
	return note, err
}

// DropNote removes a note.
func (e *Engine) DropNote(ctx context.Context, id int) error {
	return e.editNotes(ctx, fmt.Sprintf("dropped note %d", id), func(notes *state.Notes) error { return notes.Drop(id) })
}

func (e *Engine) editNotes(ctx context.Context, remark string, edit func(*state.Notes) error) error {
	p := e.Project
	r, err := p.LoadRun()
	if err != nil {
		return err
	}
	if err := p.RefuseAgent(r, "note"); err != nil {
		return err
	}
	if r.Step == state.Done || p.IsPast() {
		return fault.New(RunEnded, "the run %s has ended, so no task would get the note", r.Slug)
	}
	if err := p.Store.EditNotes(ctx, r, edit); err != nil {
		return err
	}
	return p.Store.Remark(r, r.Remark(state.EventNoted, "", remark))
}
