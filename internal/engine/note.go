package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
)

// NoteRequest adds, lists or drops a note.
type NoteRequest struct {
	Text string     `json:"text,omitempty" arg:"TEXT..." help:"what later tasks are to be told"`
	Role state.Role `json:"role,omitempty" flag:"role" help:"only for the planner, coder or reviewer"`
	Once bool       `json:"once,omitempty" flag:"once" help:"only for the next task"`
	List bool       `json:"list,omitempty" flag:"list" help:"show the notes"`
	Drop *int       `json:"drop,omitempty" flag:"drop" help:"remove the note with this number"`
}

// NoteResult holds the notes that later tasks will get.
type NoteResult struct {
	reply.Summary `json:"-"`
	ID            int          `json:"id,omitempty"`
	Notes         []state.Note `json:"notes"`
}

// Note works while a driver or a verify has the run.
func (e *Engine) Note(ctx context.Context, req NoteRequest) (NoteResult, error) {
	if err := req.check(); err != nil {
		return NoteResult{}, err
	}
	saved, err := e.existing()
	if err != nil {
		return NoteResult{}, err
	}
	r, result := saved.Run, NoteResult{}
	if !req.List {
		if result.ID, result.Message, err = e.editNotes(ctx, r, req); err != nil {
			return result, err
		}
	}
	notes, err := e.store.Notes(r)
	if err != nil {
		return result, err
	}
	result.Notes, result.Guide = notes.Live(r), e.Guide()
	result.Message = cmp.Or(result.Message, text.Count(len(result.Notes), "note"))
	for _, note := range result.Notes {
		scope := cmp.Or(string(note.Role), "every role")
		if note.Once {
			scope += ", once"
		}
		result.Lines = append(result.Lines, fmt.Sprintf("%d (%s): %s", note.ID, scope, text.Line(note.Text, 200)))
	}
	return result, nil
}

func (req *NoteRequest) check() (err error) {
	switch {
	case req.Role != "" && !slices.Contains(state.Workers(), req.Role):
		return fault.New(fault.Usage, "--role is planner, coder or reviewer, not %q", req.Role)
	case req.List && req.Drop != nil, (req.List || req.Drop != nil) && req.Text != "":
		return fault.New(fault.Usage, "give only one of a text, --list and --drop")
	case !req.List && req.Drop == nil:
		req.Text, err = checkText("note", req.Text)
	}
	return err
}

func (e *Engine) editNotes(ctx context.Context, r *state.Run, req NoteRequest) (id int, message string, err error) {
	if err := e.refuseAgent(r, "note"); err != nil {
		return 0, "", err
	}
	if r.Step == state.Done || e.stateFile != store.StateFile {
		return 0, "", fault.New(RunEnded, "the run %s has ended, so no task would get the note", r.Slug)
	}
	if err := e.store.Init(); err != nil {
		return 0, "", err
	}
	err = e.store.EditNotes(ctx, r, func(notes *state.Notes) error {
		if req.Drop != nil {
			message = fmt.Sprintf("dropped note %d", *req.Drop)
			return notes.Drop(*req.Drop)
		}
		id = notes.Add(state.Note{Text: req.Text, Role: req.Role, Once: req.Once}).ID
		message = fmt.Sprintf("added note %d", id)
		return nil
	})
	if err != nil {
		return 0, "", err
	}
	return id, message, e.store.Remark(r, r.Tell(state.EventNoted, "", cmp.Or(req.Text, message)))
}
