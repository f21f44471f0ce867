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
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// composeTask gathers what a turn's agent is to be told.
func (tx *Tx) composeTask(d *delivery, note string) error {
	r, p, role := tx.Run, tx.project, d.Kind.Role()
	d.task = artifact.Task{
		Kind: d.Kind, Root: p.Root, Store: tx.store.Home(), ByRealPath: tx.store.HasTrackedFiles(),
		Brief: briefPath(r, role), File: tx.newTaskPath(d.Admission),
		Write: tx.store.OutboxPath(role, d.Artifact),
		Goal:  cmp.Or(r.Goal, r.Slug), Phase: r.Phase.Number, Round: d.Round,
		Verify: p.VerifyCommand(),
	}
	d.handover = state.Handover{Task: d.task.File, Mode: d.Mode, Note: note, Timeout: tx.config.Timeout(string(d.Kind.Step()))}
	if r.Counted() {
		d.task.Phases = *r.Plan.Count
	}
	notes, err := tx.store.Notes(r)
	if err != nil {
		return err
	}
	d.task.Notes, d.handover.OnceNotes = notes.For(r, d.Admission)
	if note != "" {
		d.task.Notes = append(d.task.Notes, note)
	}
	if d.Again {
		d.task.Setback = r.Turn.Ended
	}
	if d.Kind == state.KindPlan || d.Kind == state.KindPlanReview || d.Kind == state.KindPackage {
		d.task.CoderLimits = tx.describeCoder(d.Mode)
	}
	tx.attachContext(&d.task)
	if err := tx.attachRevision(&d.task); err != nil {
		return err
	}
	if err := tx.attachTree(d); err != nil {
		return err
	}
	if err := tx.attachRunContext(d); err != nil {
		return err
	}
	tx.attachShortcuts(&d.task)
	if err := tx.repairBriefs(); err != nil {
		return err
	}
	return tx.writeBriefs(role)
}

func (tx *Tx) newTaskPath(admitted state.Admission) string {
	for ms := time.Now().UnixMilli(); ; ms++ {
		name := fmt.Sprintf("%s-p%d-r%d-%d.md", admitted.Kind, tx.Run.Phase.Number, admitted.Round, ms)
		if file := path.Join(tx.Run.Dir(), "tasks", name); !tx.store.Exists(file) {
			return file
		}
	}
}

// recentCommits is how many finished phases a package's task lists.
const recentCommits = 20

// attachContext names the earlier work that a task builds on or answers.
func (tx *Tx) attachContext(t *artifact.Task) {
	r := tx.Run
	if plan := r.Slot(state.KindPlan); t.Kind != state.KindPlan && tx.store.Exists(plan) {
		t.Plan = plan
	}
	switch t.Kind {
	case state.KindPlan:
		t.Previous = r.Plan.Path
		t.Review = tx.ifRejection(state.KindPlanReview, r.Plan.Review)
		t.Amendment = r.Cause.Note
		t.Commits = r.Commits()
	case state.KindPlanReview:
		t.Review = r.Plan.Review
		t.Amendment = r.Cause.Note
		t.Commits = r.Commits()
	case state.KindPackage:
		t.Previous = r.Phase.Package.Path
		t.Result = r.Phase.Result
		t.Review = tx.ifRejection(state.KindCodeReview, r.Phase.Review)
		t.Amendment = r.Cause.Note
		t.Replanned = r.Cause.Replanned
		t.Commits = r.Commits()[max(0, len(r.Phases)-recentCommits):]
	case state.KindCode:
		t.Package = r.Phase.Package.Path
		t.Previous = r.Phase.Result
		t.Review = tx.ifRejection(state.KindCodeReview, r.Phase.Review)
		t.FailedLog = r.Cause.Log
		if log, forSubject := r.SentBack(); log != "" {
			t.FailedLog = ""
			t.Objection, _ = tx.store.ReadText(log) // The task says what is wanted even without it.
			t.WantsSubject = forSubject
		}
	case state.KindCodeReview:
		t.Package = r.Phase.Package.Path
		t.Result = r.Phase.Result
		t.Review = r.Phase.Review
		t.Reopened = r.Phase.Reopened
		t.VerifyLog = tx.verifyLogOf(t.Round)
	case state.KindPR:
		t.Commits = r.Commits()
	}
}

func (tx *Tx) ifRejection(kind state.Kind, review string) string {
	if tx.project.IsRejection(kind, review) {
		return review
	}
	return ""
}

// verifyLogOf returns the log of the round's checks, or "" if they have not run.
func (tx *Tx) verifyLogOf(round int) string {
	if verified := tx.Run.Phase.Verified; verified.Round == round {
		return verified.Log
	}
	if log := tx.Run.VerifyLog(); tx.store.Exists(log) {
		return log
	}
	return ""
}

// attachTree makes sure that the agent works on the run's branch, and gives a
// reviewer its tree.
func (tx *Tx) attachTree(d *delivery) (err error) {
	r, tracker := tx.Run, tx.workcopy()
	if d.Kind == state.KindCode || d.Kind == state.KindCodeReview {
		if _, err := tx.pinnedPackage(); err != nil && r.Phase.Package.Path != "" {
			return err
		}
		tracker.ObserveHolds()
		d.task.Own = r.HeldAs(state.Dirty)
		d.task.Made = r.HeldAs(state.Byproduct)
	}
	if !d.Kind.IsReview() && r.Phase.Base.ID != "" {
		d.handover.Tree.Head, err = tracker.RequireBranch(tx.ctx)
		return err
	}
	s, err := tx.snapshot()
	if err != nil {
		return err
	}
	d.handover.Tree = workcopy.TreeOf(s)
	if d.Kind != state.KindCodeReview {
		return nil
	}
	d.handover.Secrets, err = tracker.Secrets(tx.ctx, s)
	if err != nil {
		return err
	}
	// The snapshot has ended the hold on any file that the coder committed.
	d.task.Own = r.HeldAs(state.Dirty)
	d.task.Overlap = r.HeldAs(state.Overlap)
	d.task.Made = r.HeldAs(state.Byproduct)
	d.task.Secrets = d.handover.Secrets
	return tx.attachDiffs(&d.task, s.Tree)
}

func (tx *Tx) attachDiffs(t *artifact.Task, tree string) (err error) {
	r := tx.Run
	omit := tx.omittedFromDiffs(t)
	t.Diff = r.RoundFile("phase.diff")
	t.DiffEmpty, err = tx.writeDiff(t.Diff, r.Phase.Base.ID, tree, omit)
	if err != nil || r.Phase.ReviewedTree == "" {
		return err
	}
	// This diff would show a secret that has been taken out since.
	since := r.RoundFile("since-review.diff")
	_, err = tx.writeDiff(since, r.Phase.ReviewedTree, tree, slices.Concat(omit, r.Phase.Secrets))
	if errors.Is(err, vcs.ErrUnknownTree) {
		return nil
	}
	t.Since = since
	return err
}

func (tx *Tx) omittedFromDiffs(t *artifact.Task) []string {
	return slices.Concat(t.Own, t.Made, t.Secrets)
}

func (tx *Tx) writeDiff(file, from, to string, omit []string) (empty bool, err error) {
	f, err := tx.store.Create(file)
	if err != nil {
		return false, err
	}
	defer f.Close()
	tx.store.SyncBeforeSave(file)
	if from != to {
		if err := tx.project.Repo().Diff(tx.ctx, f, from, to, omit); err != nil {
			return false, err
		}
	}
	info, err := f.Stat()
	return err == nil && info.Size() == 0, err
}
