package engine

import (
	"errors"
	"path"
	"path/filepath"
	"strings"

	"apnea/internal/artifact"
	"apnea/internal/narrate"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// folderOfGoal is the folder that a command was given in, from the repository's
// root. It is "" for the root, and for a folder that is no part of the project.
func folderOfGoal(p *project.Project) string {
	folder, err := filepath.Rel(p.Root, p.Dir)
	top, _, _ := strings.Cut(folder, "/")
	if err != nil || !filepath.IsLocal(folder) || top == "." || top == ".git" || top == ".jj" || top == state.Folder {
		return ""
	}
	return folder
}

// attachRunContext tells a task its place in the run. It follows attachTree.
func (tx *Tx) attachRunContext(d *delivery) error {
	r, t := tx.Run, &d.task
	t.Folder = r.Folder
	t.Planned = r.Planned(r.Phase.Number)
	t.PhasesAsked = r.Cause.Extension.Review
	t.ReviewsWhole = t.Kind == state.KindCodeReview && r.ReviewsWholeRun()
	for _, finding := range r.KeptFindings() {
		t.Findings = append(t.Findings, narrate.Finding(finding))
	}
	if err := tx.attachChecking(t); err != nil {
		return err
	}
	switch {
	case t.ReviewsWhole:
		for _, number := range r.UnbuiltPhases() {
			t.Unbuilt = append(t.Unbuilt, narrate.Phase(r, number))
		}
		return tx.attachRunDiff(t, r.RoundFile("run.diff"), d.handover.Tree.ID)
	case t.Kind == state.KindPR:
		return tx.attachRunDiff(t, path.Join(path.Dir(r.Slot(state.KindPR)), "run.diff"), r.Phase.Base.ID)
	}
	return nil
}

// attachRunDiff writes the change from the run's start up to a tree.
func (tx *Tx) attachRunDiff(t *artifact.Task, file, tree string) error {
	r := tx.Run
	if r.FirstTree() == "" {
		return nil
	}
	_, err := tx.writeDiff(file, r.FirstTree(), tree, tx.omittedFromDiffs(t))
	if errors.Is(err, vcs.ErrUnknownTree) {
		return nil
	}
	t.RunDiff = file
	return err
}

// completeDescription adds to the PR description what its writer may have left out.
func (tx *Tx) completeDescription(file, description string) error {
	completed := artifact.WithOpenPoints(description, narrate.OpenPoints(tx.Run))
	if completed == description {
		return nil
	}
	return tx.store.WriteAtomic(file, []byte(completed))
}
