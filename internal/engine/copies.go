package engine

import (
	"cmp"
	"context"
	"path"
	"slices"

	"apnea/internal/backup"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// openCopies reads the list of the user's files, and ends work that a kill or a
// person's decision has cut short.
func (tx *Tx) openCopies() (err error) {
	tx.copies, err = tx.project.Copies(tx.Run)
	if err != nil || tx.Run.Working() {
		return err
	}
	return tx.endWork()
}

// startCopies lists the user's files for a new run.
func (tx *Tx) startCopies(s vcs.Snapshot) (err error) {
	if tx.copies, err = tx.project.Copies(tx.Run); err != nil {
		return err
	}
	changed, err := tx.workcopy().ChangedWork(tx.ctx, s.HeadTree, s.Tree)
	if err != nil {
		return err
	}
	tx.engine.knowsUsersFiles = true
	if err := tx.copies.Start(tx.ctx, s.Tree, changed); err != nil {
		return err
	}
	tx.project.KeepOutIgnored(tx.Run, tx.copies)
	return nil
}

// beginWork renews the copies of the user's files before an agent, a check or a
// hook gets the working copy.
func (tx *Tx) beginWork(work backup.Work) error {
	if err := tx.endWork(); err != nil {
		return err
	}
	r := tx.Run
	if !tx.copies.Started() {
		// An older apnea began the run, or it had ended and goes on again.
		if err := tx.copies.Start(tx.ctx, r.Phase.Base.ID, nil); err != nil {
			return err
		}
		tx.project.KeepOutIgnored(r, tx.copies)
	}
	dirty := r.HeldAs(state.Dirty, state.Overlap)
	if len(dirty) > 0 || tx.copies.HasDirtyFiles() {
		work.Committed = r.Phase.Base.ID
		if head, err := tx.project.Repo().Head(tx.ctx, project.Branch(r)); err == nil && state.IsObjectID(head) {
			work.Committed = head
		}
	}
	work.SharesStash = vcs.LinkedFolder(tx.project.Root, r.VCS) != ""
	return tx.copies.Begin(tx.ctx, work, dirty)
}

// beginTurn is beginWork for an agent. Only the coder may delete the phase's work,
// so for any other the tree is noted.
func (tx *Tx) beginTurn(d *delivery) error {
	role := d.Kind.Role()
	work := backup.Work{Who: "the " + string(role), Coder: role == state.Coder, Tree: d.handover.Tree}
	if err := tx.endWork(); err != nil {
		return err
	}
	if !work.Coder && work.Tree.ID == "" && tx.Run.MayHaveCode() {
		// A tree that cannot be recorded is no reason to hold back a planner.
		s, _ := tx.snapshot()
		work.Tree = workcopy.TreeOf(s)
	}
	if !tx.engine.knowsUsersFiles {
		tx.engine.knowsUsersFiles = true
		if err := tx.copies.FindNewFiles(tx.ctx, tx.Run.Phase.Base.ID); err != nil {
			return err
		}
		tx.project.KeepOutIgnored(tx.Run, tx.copies)
	}
	return tx.beginWork(work)
}

// endWork puts back the user's files that have vanished since beginWork. An
// interrupt does not stop it: that is when it matters most.
func (tx *Tx) endWork() error {
	restored, err := tx.copies.End(context.WithoutCancel(tx.ctx), backup.Listener{
		Tell: tx.tell,
		Claim: func(whole, mixed []string) error {
			return tx.saveIfOpen(tx.Run.NoteUsersChanges(whole, mixed, tx.workcopy().Stamp))
		},
	})
	if restored {
		tx.forgetSnapshot()
	}
	return err
}

// saveIfOpen saves a transition, unless the run is only being abandoned.
func (tx *Tx) saveIfOpen(event state.Event) error {
	if tx.saved == nil {
		return nil
	}
	return tx.save(event)
}

// endTurn puts back what the turn's agent has made vanish.
func (tx *Tx) endTurn() error {
	work, begun := tx.copies.AtWork()
	if !begun {
		return nil
	}
	tx.forgetSnapshot()
	if err := tx.putBackPhaseAfterTurn(work); err != nil {
		return err
	}
	return tx.endWork()
}

func (tx *Tx) putBackPhaseAfterTurn(work backup.Work) error {
	if work.Coder || work.Tree.ID == "" {
		return nil
	}
	// A tree that cannot be recorded, or that has new commits, is refused later.
	s, err := tx.snapshot()
	if err != nil || s.Head != work.Tree.Head {
		return nil
	}
	return tx.putBackPhase(work.Who, work.Tree.ID)
}

// putBackPhase restores the phase's changes that have vanished since an earlier tree.
func (tx *Tx) putBackPhase(who, before string) error {
	after, err := tx.snapshot()
	if err != nil {
		return err
	}
	putBack, err := tx.workcopy().PutBackVanished(tx.ctx, before, after)
	if len(putBack) > 0 {
		tx.forgetSnapshot()
		tx.tellPutBack(who, putBack)
	}
	return err
}

func (tx *Tx) tellPutBack(who string, files []string) {
	files = slices.DeleteFunc(files, func(file string) bool { return slices.Contains(tx.Run.Phase.PutBack, file) })
	if len(files) == 0 {
		return
	}
	event := tx.Run.NotePutBack(who, files)
	tx.record(event)
	if tx.engine.observer.OnEvent == nil {
		tx.engine.alert(event.Text)
	}
}

// tell says something that the user must not miss, at once and in the run's history.
func (tx *Tx) tell(notice backup.Notice) {
	event := tx.Run.Remark(state.EventGuarded, "", notice.Text)
	if notice.Unsettled {
		event.Code = state.Unsettled
	}
	tx.engine.alert(notice.Text)
	_ = tx.store.Remark(tx.Run, event) // It has been told either way.
}

// discardCopies deletes the copies of a run that has ended.
func (tx *Tx) discardCopies() (err error) {
	if tx.copies == nil {
		if tx.copies, err = tx.project.Copies(tx.Run); err != nil {
			return err
		}
	}
	if err := tx.endWork(); err != nil {
		return err
	}
	return tx.copies.Discard()
}

// warnOfUnignored names what was ignored at the start, and what the user's own next
// `git add` would take now that the phase has changed the rules.
func (tx *Tx) warnOfUnignored(s vcs.Snapshot) error {
	keptOut := workcopy.KeptOut(tx.Run, tx.copies.IgnoredAtStart())
	if len(keptOut) == 0 {
		return nil
	}
	changed, err := tx.workcopy().ChangedPaths(tx.ctx, tx.Run.Phase.Base.ID, s.Tree)
	if err != nil || !slices.ContainsFunc(changed, func(file string) bool { return path.Base(file) == ".gitignore" }) {
		return err
	}
	exposed, err := tx.project.Repo().NoLongerIgnored(tx.ctx, keptOut)
	if len(exposed) > 0 {
		line := "ignored when the run began, and no longer: " + text.List(exposed) + "; apnea leaves them out of its commits, but your own next commit may take them"
		tx.tell(backup.Notice{Text: line, Unsettled: true})
	}
	return cmp.Or(err, tx.ctx.Err())
}
