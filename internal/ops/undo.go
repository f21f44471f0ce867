package ops

import (
	"cmp"
	"context"

	"apnea/internal/engine"
	"apnea/internal/forge"
	"apnea/internal/reply"
)

// Undo is `apnea undo`.
func Undo() Op[UndoRequest, UndoResult] {
	return define((*Session).undo, Doc{
		Use: "undo", Short: "Take back the last committed phase, so that the next run builds it again",
		Long:    "The commit is kept under a ref. One that was pushed, or that later commits build on, is reverted instead.",
		Example: "apnea undo\napnea undo --note \"use the existing cache\" && apnea run",
	})
}

// UndoRequest takes back a phase.
type UndoRequest struct {
	Note string `json:"-" flag:"note" help:"what the agents are to do differently"`
	Human
}

// UndoResult is a phase that is to be built again.
type UndoResult struct {
	reply.Summary `json:"-"`
	Phase         int    `json:"phase_index"`
	Commit        string `json:"commit,omitempty"`
	Ref           string `json:"ref"`
	Reverted      bool   `json:"reverted"`
}

func (s *Session) undo(ctx context.Context, req UndoRequest) (result UndoResult, err error) {
	if req.Note != "" {
		req.Note, err = checkText("note", req.Note)
	}
	if err != nil {
		return result, err
	}
	seen, err := s.FirstSeen()
	if err != nil {
		return result, err
	}
	if err := cmp.Or(s.project.RefuseAgent(seen, "undo"), s.requireHuman(req.Human, "undo")); err != nil {
		return result, err
	}
	_, pushed, err := forge.Known(s.project, seen)
	if err != nil {
		return result, err
	}
	e, err := s.Engine()
	if err != nil {
		return result, err
	}
	if err := e.Revive(ctx, "undo", false); err != nil {
		return result, err
	}
	terms := engine.Steering{Command: "undo", Person: s.vouching(req.Human), FinishedPhases: len(seen.Phases)}
	r, event, err := e.Steer(ctx, terms, engine.Undo(req.Note, pushed))
	if err != nil {
		return result, err
	}
	undone := r.Lineage.Undone
	result = UndoResult{Phase: undone.Phase, Commit: event.Commit, Ref: undone.Ref, Reverted: undone.Reverted}
	verb := "took back"
	if undone.Reverted {
		verb = "reverted"
	}
	result.Summary = s.summary(r, "%s phase %d: %s", verb, undone.Phase, event.Text)
	return result, nil
}
