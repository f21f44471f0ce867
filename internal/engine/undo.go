package engine

import (
	"cmp"
	"fmt"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Undo takes back the last committed phase. pushed is the last commit that apnea
// pushed, or "".
func Undo(note, pushed string) Change {
	return func(tx *Tx) (state.Event, error) {
		r, repo := tx.Run, tx.project.Repo()
		head, err := tx.headWithNoWork()
		if err != nil {
			return state.Event{}, err
		}
		i, err := r.PhaseToUndo()
		if err != nil {
			return state.Event{}, err
		}
		phase := r.Phases[i]
		commit := cmp.Or(phase.ID, head.Head)
		base, reverted, err := tx.withoutPhase(i, head, pushed)
		if err != nil {
			return state.Event{}, err
		}
		ref, err := repo.Keep(tx.ctx, fmt.Sprintf("undone/%s/phase-%d-%.8s", vcs.Slug(r.Slug), phase.Phase, commit), commit)
		if err != nil {
			return state.Event{}, err
		}
		return r.Undo(i, state.Undone{Ref: ref, Note: note, Reverted: reverted}, head.Head, base), nil
	}
}

// headWithNoWork refuses a phase in hand that has changes, since they build on what
// is to go.
func (tx *Tx) headWithNoWork() (state.Tree, error) {
	r := tx.Run
	if r.Step == state.Done {
		err := tx.CatchUp(true)
		return r.Phase.Base, err
	}
	s, err := tx.snapshot()
	if err != nil {
		return state.Tree{}, err
	}
	tx.workcopy().ObserveHolds()
	changed, err := tx.workcopy().ChangedWork(tx.ctx, r.Phase.Base.ID, s.Tree)
	if len(changed) > 0 && len(r.Phases) > 0 {
		err = fault.Gate(state.GateCleanTree, "phase %d has unfinished work, in %s; let it be committed and take back both, or put the work away first",
			r.Phase.Number, text.List(changed)).With(fault.Details{Paths: changed})
	}
	return state.Tree{ID: s.HeadTree, Head: s.Head}, err
}

// withoutPhase returns the commit that the phase built on, if the branch can just go
// back there. Where others may have the phase, or later commits build on it, it
// builds a revert.
func (tx *Tx) withoutPhase(i int, head state.Tree, pushed string) (base state.Tree, reverted bool, err error) {
	r, repo := tx.Run, tx.project.Repo()
	phase := r.Phases[i]
	isTop := phase.ID == head.Head || phase.Kept && r.TreeAfter(i) == head.ID
	target := phase.BaseCommit
	if target == "" && isTop && !phase.Kept {
		// A root commit has no parent, and is reverted.
		parent, _ := repo.Resolve(tx.ctx, map[state.Backend]string{state.Git: head.Head + "^", state.JJ: head.Head + "- ~ root()"}[r.VCS])
		target = parent.Commit
	}
	reverted = !isTop || !state.IsObjectID(target)
	if !reverted {
		reverted, err = repo.IsShared(tx.ctx, target, head.Head, pushed)
	}
	if err == nil && reverted {
		target, err = tx.buildRevert(i, head.Head)
	}
	if err != nil {
		return base, false, err
	}
	base, err = tx.canMoveTo(target)
	return base, reverted, err
}

func (tx *Tx) buildRevert(i int, head string) (string, error) {
	phase := tx.Run.Phases[i]
	builder, err := tx.project.Repo().Builder(tx.ctx)
	if err != nil {
		return "", err
	}
	message := fmt.Sprintf("Revert \"%s\"\n\nThis reverts commit %s,\nso that its phase can be built again.", phase.Subject, cmp.Or(phase.ID, head))
	revert, err := builder.Revert(tx.ctx, head, phase.Base, tx.Run.TreeAfter(i), message)
	return revert.Commit, err
}
