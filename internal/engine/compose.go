package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// compose gathers what a turn's agent is to be told.
func (tx *txn) compose(turn state.Turn, d dispatching) (artifact.Task, state.Handover, error) {
	r := tx.run
	handover := state.Handover{Mode: d.Mode, Note: d.Note, Correction: d.correction, Timeout: tx.cfg.Timeout(string(turn.Kind.Step()))}
	task := artifact.Task{
		Kind: turn.Kind, Root: tx.root, Brief: briefPath(r, turn.Kind.Role()), Write: turn.Artifact,
		File: tx.taskPath(turn),
		Goal: cmp.Or(r.Goal, r.Slug), Phase: r.Phase, Round: turn.Round,
		Verify: text.Command(tx.host.Env.Shortest("apnea", tx.host.Self), "verify"),
	}
	if r.Counted() {
		task.Phases = *r.PhaseCount
	}
	notes, err := tx.store.Notes(r)
	if err != nil {
		return task, handover, err
	}
	if task.Notes, handover.Notes = notes.For(r, turn); d.Note != "" {
		task.Notes = append(task.Notes, d.Note)
	}
	if end := r.Facts.Attempt.Ended; turn.Again && end != nil {
		task.Setback = end.Advice()
	}
	tx.cite(&task)
	if err := tx.lookAtTree(&task, &handover, d.tree); err != nil {
		return task, handover, err
	}
	if _, err := tx.repairBriefs(); err != nil {
		return task, handover, err
	}
	return task, handover, tx.writeBriefs(turn.Kind.Role())
}

func (tx *txn) taskPath(turn state.Turn) string {
	for ms := time.Now().UnixMilli(); ; ms++ {
		name := fmt.Sprintf("%s-p%d-r%d-%d.md", turn.Kind, tx.run.Phase, turn.Round, ms)
		if file := path.Join(tx.run.Dir(), "tasks", name); !tx.store.Exists(file) {
			return file
		}
	}
}

// cite names the earlier work that a task builds on or answers.
func (tx *txn) cite(t *artifact.Task) {
	r, facts := tx.run, tx.run.Facts
	if plan := r.Slot(state.KindPlan); t.Kind != state.KindPlan && tx.store.Exists(plan) {
		t.Plan = plan
	}
	switch t.Kind {
	case state.KindPlan:
		t.Previous, t.Amendment, t.Commits = facts.Plan.Path, facts.Cause.Note, facts.Commits
		if tx.rejects(state.KindPlanReview, facts.PlanReview) {
			t.Review = facts.PlanReview
		}
	case state.KindPlanReview:
		t.Review, t.Amendment, t.Commits = facts.PlanReview, facts.Cause.Note, facts.Commits
	case state.KindPackage:
		t.Previous, t.Result, t.Amendment, t.Replanned = r.Package, facts.Phase.Result, facts.Cause.Note, facts.Cause.Replanned
		t.Review, t.Commits = tx.openReview(), facts.Commits[max(0, len(facts.Commits)-20):]
	case state.KindCode:
		t.Package, t.Previous, t.Review, t.FailedLog = r.Package, facts.Phase.Result, tx.openReview(), facts.Cause.Log
	case state.KindCodeReview:
		t.Package, t.Result, t.Review, t.Reopened = r.Package, facts.Phase.Result, r.Review, facts.Phase.Reopened
		if facts.Phase.Verified.Round == t.Round {
			t.VerifyLog = facts.Phase.Verified.Log
		} else if log := r.VerifyLog(); tx.store.Exists(log) {
			t.VerifyLog = log
		}
	case state.KindPR:
		t.Commits = facts.Commits
	}
}

func (tx *txn) openReview() string {
	if tx.rejects(state.KindCodeReview, tx.run.Review) {
		return tx.run.Review
	}
	return ""
}

// lookAtTree makes sure that the agent works on the run's branch, and gives a
// reviewer its tree.
func (tx *txn) lookAtTree(t *artifact.Task, h *state.Handover, s *vcs.Snapshot) (err error) {
	r := tx.run
	if t.Kind == state.KindCode || t.Kind == state.KindCodeReview {
		if _, err := tx.pinnedPackage(); err != nil && r.Package != "" {
			return err
		}
		r.Observe(tx.stamp)
		t.Own, t.Made = r.HeldAs(state.Dirty), r.HeldAs(state.Byproduct)
	}
	if !t.Kind.IsReview() && r.Facts.Base.ID != "" {
		h.Tree.Head, err = tx.requireBranch()
		return err
	}
	if s == nil {
		taken, err := tx.snapshot()
		if err != nil {
			return err
		}
		s = &taken
	}
	if h.Tree = treeOf(*s); t.Kind != state.KindCodeReview {
		return nil
	}
	if h.Secrets, err = tx.secrets(tx.ctx, r.Facts.Base, *s); err != nil {
		return err
	}
	// The snapshot ends the hold on any file that the coder has committed.
	t.Own, t.Overlap, t.Made, t.Secrets = r.HeldAs(state.Dirty), r.HeldAs(state.Overlap), r.HeldAs(state.Byproduct), h.Secrets
	return tx.saveDiffs(t, s.Tree)
}

func (tx *txn) saveDiffs(t *artifact.Task, tree string) (err error) {
	r := tx.run
	omit := slices.Concat(t.Own, t.Made, t.Secrets, r.Facts.Phase.Secrets)
	t.Diff = r.RoundFile("phase.diff")
	if t.DiffEmpty, err = tx.saveDiff(t.Diff, r.Facts.Base.ID, tree, omit); err != nil || r.Facts.Phase.Reviewed == "" {
		return err
	}
	since := r.RoundFile("since-review.diff")
	if _, err = tx.saveDiff(since, r.Facts.Phase.Reviewed, tree, omit); errors.Is(err, vcs.ErrUnknownTree) {
		return nil
	}
	t.Since = since
	return err
}

func (tx *txn) saveDiff(file, from, to string, omit []string) (empty bool, err error) {
	f, err := tx.store.Create(file)
	if err != nil {
		return false, err
	}
	defer f.Close()
	if from != to {
		if err := tx.vcs().Diff(tx.ctx, f, from, to, omit); err != nil {
			return false, err
		}
	}
	info, err := f.Stat()
	return err == nil && info.Size() == 0, err
}
