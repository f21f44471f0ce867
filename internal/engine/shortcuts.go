package engine

import (
	"slices"

	"apnea/internal/artifact"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

// TakeShortcut saves the turn that Next has named. If the documents that it rests on
// are not as they were, or the user has a word for its agent, Next then names the turn.
func (tx *Tx) TakeShortcut(kind state.Kind) error {
	r := tx.Run
	notes, err := tx.store.Notes(r)
	if err != nil {
		return err
	}
	forPlanner := func(note state.Note) bool { return note.Role == state.Planner }
	switch {
	case kind == state.KindPlanReview:
		tx.record(r.SkipPlanReview())
		return nil
	case slices.ContainsFunc(notes.Live(r), forPlanner):
		r.ForgoShortcut()
		return nil
	case kind == state.KindPackage:
		return tx.takePackageFromPlan()
	}
	return tx.takeDescriptionFromReview()
}

func (tx *Tx) takePackageFromPlan() error {
	r := tx.Run
	plan := tx.project.ReadDocument(state.KindPlan, r.Slot(state.KindPlan))
	sections, section := plan.Parsed.Plan.Phases, r.Planned(r.Phase.Number).Section
	if store.Hash([]byte(plan.Text)) != r.Plan.Hash || section < 1 || section > len(sections) {
		r.ForgoShortcut()
		return nil
	}
	pack := project.ParseDocument(state.KindPackage, sections[section-1].Package(r.ReviewsWholeRun()))
	if !pack.Parses() {
		r.ForgoShortcut()
		return nil
	}
	if err := tx.writeTaken(state.KindPackage, pack.Text); err != nil {
		return err
	}
	result := pack.Result()
	// Front matter reads quotes and # in its own way.
	result.Title = sections[section-1].Title
	tx.record(r.TakePackage(result))
	return nil
}

func (tx *Tx) takeDescriptionFromReview() error {
	r := tx.Run
	description := tx.project.ReadDocument(state.KindCodeReview, r.DescribingReview()).Parsed.Description
	if description == "" {
		r.ForgoShortcut()
		return nil
	}
	if err := tx.workcopy().RequireHistory(tx.ctx); err != nil {
		return err
	}
	description = artifact.WithOpenPoints("---\nstatus: done\n---\n"+description, narrate.OpenPoints(r))
	if err := tx.writeTaken(state.KindPR, description); err != nil {
		return err
	}
	if err := tx.save(r.TakeDescription()); err != nil {
		return err
	}
	return tx.closeDown()
}

// writeTaken writes an artifact in an agent's place, and keeps any other that is there.
func (tx *Tx) writeTaken(kind state.Kind, content string) error {
	file := tx.Run.Slot(kind)
	if old, _ := tx.store.Read(file); string(old) != content {
		if _, err := tx.store.SetAside(file); err != nil {
			return err
		}
	}
	tx.store.SyncBeforeSave(file)
	return tx.store.WriteNoSync(file, []byte(content))
}

// attachShortcuts tells a task which turns it can save, and which were saved.
func (tx *Tx) attachShortcuts(t *artifact.Task) {
	r, saves := tx.Run, tx.engine.policy.Shortcuts
	t.Shortcuts = artifact.Shortcuts{
		PlanHoldsPackages: saves, FromPlan: r.Phase.Package.FromPlan, OutOfDate: r.Cause.OutOfDate,
		PlanUnreviewed: r.Plan.Path != "" && r.Plan.Review == "", AsksForDescription: saves && t.ReviewsWhole && r.Lineage.Merge == nil,
	}
}
