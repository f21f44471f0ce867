package engine

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"apnea/internal/artifact"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// CatchUp puts the working copy on a finished run's branch, and has the run build on
// that as it is now. It comes before whatever reopens the run.
func (tx *Tx) CatchUp(allowDirty bool) error {
	r, repo, branch := tx.Run, tx.project.Repo(), project.Branch(tx.Run)
	if err := requireBranchExists(tx.ctx, repo, r); err != nil {
		return err
	}
	s, err := repo.Snapshot(tx.ctx, "")
	if err != nil {
		return err
	}
	ownChanges, err := tx.ownChanges(s, allowDirty)
	if err != nil {
		return err
	}
	if !isOnBranch(tx.ctx, repo, r) {
		if s, err = tx.switchToBranch(); err != nil {
			return err
		}
	}
	if err := repo.Advance(tx.ctx, branch, s); err != nil {
		return err
	}
	if err := tx.followRewrite(workcopy.BaseOf(s)); err != nil {
		return err
	}
	r.CatchUp(workcopy.BaseOf(s), ownChanges)
	return nil
}

func (tx *Tx) switchToBranch() (vcs.Snapshot, error) {
	repo, branch := tx.project.Repo(), project.Branch(tx.Run)
	tip, err := repo.Tip(tx.ctx, branch)
	if err != nil {
		return vcs.Snapshot{}, err
	}
	if _, err := repo.CanMove(tx.ctx, "", tip); err != nil {
		return vcs.Snapshot{}, err
	}
	if err := repo.EnterAt(tx.ctx, branch, tip); err != nil {
		return vcs.Snapshot{}, err
	}
	return repo.Snapshot(tx.ctx, branch)
}

// ownChanges returns the stamps of the uncommitted files that the checks did not make.
func (tx *Tx) ownChanges(s vcs.Snapshot, allowDirty bool) (map[string]string, error) {
	tracker := tx.workcopy()
	dirty, err := tracker.ChangedPaths(tx.ctx, s.HeadTree, s.Tree)
	if err != nil {
		return nil, err
	}
	dirty = slices.DeleteFunc(dirty, func(file string) bool { return tx.Run.Held[file].Why == state.Byproduct })
	setUp := tx.store.Exists(setUpMark)
	if len(dirty) > 0 && !allowDirty && !tx.Run.AllowDirty && !setUp {
		return nil, fault.Gate(state.GateCleanTree, "there are uncommitted changes: %s; commit them, put them away, or keep them out with `apnea revise --allow-dirty`", text.List(dirty)).
			With(fault.Details{Paths: dirty})
	}
	stamps := map[string]string{}
	for _, file := range dirty {
		stamps[file] = tracker.Stamp(file)
		tx.Run.AllowDirty = true
	}
	return stamps, nil
}

// followRewrite finds the phases' commits again if base does not build on them.
func (tx *Tx) followRewrite(base state.Tree) error {
	kept, err := tx.project.Repo().Descends(tx.ctx, tx.Run.Phase.Base.Head, base.Head)
	if err != nil || kept {
		return err
	}
	return tx.findSuccessors(base)
}

// findSuccessors has the run build on a rewritten branch.
func (tx *Tx) findSuccessors(base state.Tree) (err error) {
	r, repo := tx.Run, tx.project.Repo()
	successors := r.Commits()
	for i, commit := range successors {
		successors[i], err = repo.Successor(tx.ctx, r.Phase.Base.Head, base.Head, commit)
		if err != nil {
			return err
		}
	}
	tx.record(r.Rebase(base, successors))
	return nil
}

// Request is what a revision is to do.
type Request struct {
	Title, Text string
	// Threads and Checks are as in state.Revision.
	Threads, Checks []string
}

// IsUnderWay reports whether the run is at work on this very request.
func (req Request) IsUnderWay(r *state.Run) bool {
	return r.Step != state.Done && r.LatestRevision().Request.Hash == store.Hash([]byte(req.Text))
}

// Revise reopens a finished run, at its plan.
func (tx *Tx) Revise(req Request) error {
	r := tx.Run
	file := path.Join(r.Dir(), "artifacts", fmt.Sprintf("revision-%d.md", len(r.Lineage.Revisions)+1))
	if err := tx.store.WriteWithBackup(file, req.Text); err != nil {
		return err
	}
	document := state.Document{Path: file, Hash: store.Hash([]byte(req.Text)), Title: text.Line(req.Title, 200)}
	event, err := r.Revise(state.Revision{Request: document, Threads: req.Threads, Checks: req.Checks}, artifact.RevisionNote)
	if err != nil {
		return err
	}
	return tx.save(event)
}

// attachRevision tells a task what has been asked since the run was first done.
func (tx *Tx) attachRevision(t *artifact.Task) error {
	lineage := tx.Run.Lineage
	if undone := lineage.Undone; undone != nil && undone.Phase == t.Phase && t.Kind != state.KindPR {
		t.Notes = append(t.Notes, artifact.UndoneNote(*undone))
	}
	if lineage.Merge != nil {
		t.Notes = append(t.Notes, artifact.MergeNote)
	}
	if len(lineage.Revisions) == 0 {
		return nil
	}
	var earlier []string
	for _, revision := range lineage.Revisions[:len(lineage.Revisions)-1] {
		earlier = append(earlier, filepath.Join(t.Root, revision.Request.Path))
	}
	request, err := tx.store.ReadText(tx.Run.LatestRevision().Request.Path)
	t.Goal = artifact.RevisedGoal(t.Goal, request, earlier)
	return err
}

// Incoming is a commit that a finished run's branch is to have.
type Incoming struct {
	Commit string
	// Name says where it is from, such as origin/main.
	Name string
	// IsBase says that it is on the branch that the run is to be merged into.
	IsBase bool
	// Replaces says that it takes the place of the branch's commits, all of which
	// were pushed, and have been rewritten there.
	Replaces bool
}

// TakeIn moves the branch up to the commit if it can. Otherwise it opens a phase
// that merges it, since even a merge with no conflict is a tree that nobody has
// checked.
func (tx *Tx) TakeIn(in Incoming) error {
	r, repo := tx.Run, tx.project.Repo()
	head := r.Phase.Base.Head
	isAhead, err := repo.Descends(tx.ctx, head, in.Commit)
	if err != nil {
		return err
	}
	if !isAhead && !in.Replaces {
		return tx.beginMerge(in)
	}
	to, err := tx.canMoveTo(in.Commit)
	if err != nil {
		return err
	}
	if !isAhead {
		ref, err := repo.Keep(tx.ctx, fmt.Sprintf("replaced/%s/%.12s", vcs.Slug(r.Slug), head), head)
		if err != nil {
			return err
		}
		tx.engine.Notice("%s was rewritten; what the branch had is kept as %s", in.Name, ref)
	}
	if err := tx.followRewrite(to); err != nil {
		return err
	}
	tx.record(r.TakeIn(head, to, in.Name))
	return tx.finishMoves()
}

func (tx *Tx) beginMerge(in Incoming) error {
	r, repo := tx.Run, tx.project.Repo()
	builder, err := repo.Builder(tx.ctx)
	if err != nil {
		return err
	}
	title := fmt.Sprintf("Merge branch '%s' into %s", in.Name, project.Branch(r))
	merge := state.Merge{Parents: []string{r.Phase.Base.Head, in.Commit}}
	marked, err := builder.Merge(tx.ctx, merge.Parents[0], in.Commit, title)
	if err != nil {
		return err
	}
	if _, err := tx.canMoveTo(marked.Commit); err != nil {
		return err
	}
	if in.IsBase {
		merge.BaseTree = marked.TheirTree
	}
	changed, err := tx.workcopy().ChangedPaths(tx.ctx, r.Phase.Base.ID, marked.Tree)
	if err != nil {
		return err
	}
	var conflicts []artifact.Conflict
	for _, file := range marked.Conflicts {
		conflicts = append(conflicts, artifact.Conflict{Path: file, Untouched: !slices.Contains(changed, file)})
	}
	pack := project.ParseDocument(state.KindPackage, artifact.MergePackage(title, in.Name, in.Commit, conflicts, tx.latestChecks()))
	event, err := r.BeginMerge(merge, treeOfBuilt(marked), pack.Result())
	if err != nil {
		return err
	}
	if err := tx.store.WriteWithBackup(event.Artifact, pack.Text); err != nil {
		return err
	}
	tx.record(event)
	return tx.finishMoves()
}

// latestChecks returns the checks of the last phase that was no merge. Those of
// earlier phases may be out of date.
func (tx *Tx) latestChecks() []string {
	for _, phase := range slices.Backward(tx.Run.Phases) {
		if pinned := phase.Package; !phase.IsMerge && pinned.Path != "" {
			if pack := tx.project.ReadDocument(state.KindPackage, pinned.Path); store.Hash([]byte(pack.Text)) == pinned.Hash {
				return pack.Parsed.Checks
			}
		}
	}
	return nil
}
