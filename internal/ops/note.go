package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"apnea/internal/fault"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Note is `apnea note`.
func Note() Op[NoteRequest, NoteResult] {
	return define((*Session).note, Doc{
		Use: "note [TEXT...]", Tool: "workflow_note", Short: "Add a text to every later task; works while the run is driven",
		Example: `apnea note "Use the standard library only."
apnea note --role coder --once "The test server listens on port 8081."
apnea note --list
apnea note --drop 2`,
	})
}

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

func (s *Session) note(ctx context.Context, req NoteRequest) (result NoteResult, err error) {
	if err := req.check(); err != nil {
		return result, err
	}
	r, err := s.FirstSeen()
	if err == nil && !req.List {
		err = s.editNotes(ctx, req, &result)
	}
	if err != nil {
		return result, err
	}
	notes, err := s.project.Store.Notes(r)
	result.Notes = notes.Live(r)
	result.Guide = s.guideFor(r)
	result.Message = cmp.Or(result.Message, text.Count(len(result.Notes), "note"))
	for _, note := range result.Notes {
		scope := cmp.Or(string(note.Role), "every role")
		if note.Once {
			scope += ", once"
		}
		result.Lines = append(result.Lines, fmt.Sprintf("%d (%s): %s", note.ID, scope, text.Line(note.Text, 200)))
	}
	return result, err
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

func (s *Session) editNotes(ctx context.Context, req NoteRequest, result *NoteResult) error {
	e, err := s.Engine()
	if err != nil {
		return err
	}
	if req.Drop != nil {
		result.Message = fmt.Sprintf("dropped note %d", *req.Drop)
		return e.DropNote(ctx, *req.Drop)
	}
	added, err := e.AddNote(ctx, state.Note{Text: req.Text, Role: req.Role, Once: req.Once})
	result.ID = added.ID
	result.Message = fmt.Sprintf("added note %d", added.ID)
	return err
}
