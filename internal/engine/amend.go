package engine

import (
	"context"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// AmendGoalRequest replaces the goal.
type AmendGoalRequest struct {
	Goal string `json:"-" arg:"TEXT..."`
	File string `json:"-" flag:"file" help:"read the goal from this file"`
	Human
}

// AmendGoal replaces the goal, and keeps the old one in the history.
func (e *Engine) AmendGoal(ctx context.Context, req AmendGoalRequest) (SteerResult, error) {
	goal, err := e.readGoal(StartRequest{Goal: req.Goal, GoalFile: req.File})
	if err != nil {
		return SteerResult{}, err
	}
	return e.steer(ctx, "amend", req.Human, func(tx *txn) (state.Event, error) { return tx.run.AmendGoal(goal) })
}

// AmendRequest changes the plan or the package. With neither a note nor a file,
// the document is taken as it now is on disk.
type AmendRequest struct {
	Kind state.Kind `json:"-"`
	Note string     `json:"-" flag:"note" help:"have the planner make this change"`
	File string     `json:"-" flag:"file" help:"use this file, and call no planner"`
	Human
}

// Amend changes the plan or the current phase's package.
func (e *Engine) Amend(ctx context.Context, req AmendRequest) (SteerResult, error) {
	if req.Note != "" && req.File != "" {
		return SteerResult{}, fault.New(fault.Usage, "--note has the planner write the text, and --file or --edit supplies it; give only one")
	}
	if req.Note != "" {
		note, err := checkText("--note", req.Note)
		if err != nil {
			return SteerResult{}, err
		}
		return e.steer(ctx, "amend", req.Human, func(tx *txn) (state.Event, error) { return tx.run.Amend(req.Kind, note) })
	}
	if err := e.needHuman(req.Human, "amend"); err != nil {
		return SteerResult{}, err
	}
	d, err := e.supplied(req)
	if err != nil {
		return SteerResult{}, err
	}
	return e.steer(ctx, "amend", req.Human, func(tx *txn) (state.Event, error) {
		event, err := tx.run.Supply(req.Kind, d.result())
		if err != nil {
			return event, err
		}
		return event, tx.store.Keep(event.Artifact, d.text)
	})
}

// payPlan puts a person's plan into plan.md. That follows the save, or a kill
// could leave the run going on under a plan that nobody reviewed.
func (tx *txn) payPlan() error {
	r := tx.run
	if !r.Facts.PlanOwed {
		return nil
	}
	plan, err := tx.store.Text(r.Facts.Plan.Path)
	if err != nil {
		return err
	}
	if err := tx.writePlan(plan); err != nil {
		return err
	}
	return tx.save(r.PlanWritten())
}

func (e *Engine) supplied(req AmendRequest) (document, error) {
	if req.File != "" {
		return e.personsDocument(req.Kind, req.File)
	}
	content, err := e.Draft(req.Kind)
	if err != nil {
		return document{}, err
	}
	if content == "" {
		return document{}, fault.New(fault.Usage, "there is no %s on disk to take; give --note, --file or --edit", req.Kind)
	}
	return byPerson(req.Kind, "the "+string(req.Kind), content)
}

// Draft returns the present plan or package, or "" if there is none yet.
func (e *Engine) Draft(kind state.Kind) (string, error) {
	saved, err := e.existing()
	if err != nil {
		return "", err
	}
	r := saved.Run
	if kind == state.KindPackage {
		return e.inspect(kind, r.Package).text, nil
	}
	if plan := e.inspect(kind, r.Slot(kind)); plan.exists {
		return plan.text, nil
	}
	return e.inspect(kind, r.Facts.Plan.Path).text, nil
}
