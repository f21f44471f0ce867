package engine

import (
	"errors"
	"path/filepath"
	"slices"

	"apnea/internal/state"
	"apnea/internal/vcs"
	"apnea/internal/workcopy"
)

// includeIgnored takes from --include the paths that were ignored when the run
// began, and lets them into the phase. They then need a review like any new file.
func (tx *Tx) includeIgnored(req *CommitRequest) error {
	keptOut := workcopy.KeptOut(tx.Run, tx.copies.IgnoredAtStart())
	var wanted, others []string
	for i, file := range tx.fromRoot(req.Include) {
		if slices.ContainsFunc(keptOut, func(ignored string) bool { return workcopy.IsOrIsIn(file, ignored) }) {
			wanted = append(wanted, file)
		} else {
			others = append(others, req.Include[i])
		}
	}
	exposed, err := tx.project.Repo().NoLongerIgnored(tx.ctx, wanted)
	if err != nil || len(exposed) == 0 || len(exposed) < len(wanted) {
		// One that is still ignored is refused as any path with no change is.
		return err
	}
	req.Include = others
	tx.record(tx.Run.IncludeIgnored(wanted))
	tx.project.KeepOutIgnored(tx.Run, tx.copies)
	tx.forgetSnapshot()
	return nil
}

// decideFiles applies a commit's --include and --exclude.
func (tx *Tx) decideFiles(req CommitRequest, s vcs.Snapshot, secrets []string) error {
	if len(req.Include)+len(req.Exclude) == 0 {
		return nil
	}
	tracker, base := tx.workcopy(), tx.Run.Phase.Base.ID
	decision := state.Decision{Include: tx.fromRoot(req.Include), Exclude: tx.fromRoot(req.Exclude), Human: req.Person.Human(), Secret: secrets}
	reviewed, _ := tx.Run.Reviewed()
	var errReviewed, errCommitted, errChanged error
	decision.Reviewed, errReviewed = tracker.ChangedPaths(tx.ctx, base, reviewed.ID)
	if errors.Is(errReviewed, vcs.ErrUnknownTree) {
		return nil // The phase goes back to review.
	}
	decision.Committed, errCommitted = tracker.CommittedPaths(tx.ctx, s)
	decision.Changed, errChanged = tracker.ChangedPaths(tx.ctx, base, s.Tree)
	if err := errors.Join(errReviewed, errCommitted, errChanged); err != nil {
		return err
	}
	event, err := tx.Run.DecideFiles(decision, tracker.Stamp)
	if err != nil {
		return err
	}
	return tx.save(event)
}

// fromRoot reads paths as the user's folder has them, and failing that as apnea
// prints them: from the root.
func (tx *Tx) fromRoot(paths []string) []string {
	found := make([]string, len(paths))
	for i, given := range paths {
		found[i] = filepath.Clean(given)
		if !filepath.IsAbs(given) {
			given = filepath.Join(tx.project.Dir, given)
		}
		if inside, err := filepath.Rel(tx.project.Root, given); err == nil && filepath.IsLocal(inside) && tx.workcopy().Stamp(inside) != "" {
			found[i] = inside
		}
	}
	return found
}
