package engine

import (
	"cmp"
	"os"
	"slices"
	"time"

	"apnea/internal/artifact"
	"apnea/internal/evidence"
	"apnea/internal/state"
	"apnea/internal/verify"
)

// attachChecking tells a task of the checks, and a reviewer of the evidence. It
// follows attachTree.
func (tx *Tx) attachChecking(t *artifact.Task) (err error) {
	r := tx.Run
	t.ProjectChecks = r.Checks.List
	t.ChecksSettled = r.Checks.Settled
	if len(r.Checks.List) > 0 && tx.store.Exists(r.ProjectCheckLog()) {
		t.FirstTryLog = r.ProjectCheckLog()
	}
	switch t.Kind {
	case state.KindPlan, state.KindPackage:
		t.Bash = tx.bashVersion()
		t.OldBash = !verify.IsModernBash(t.Bash)
	case state.KindCode:
		t.Swallowed = tx.swallowedSource()
		// A file's time lags the clock by up to a tick of the kernel's.
		const clockTick = 10 * time.Millisecond
		r.Phase.Evidence.CodingSince = cmp.Or(r.Phase.Evidence.CodingSince, time.Now().Add(-clockTick).UnixMilli())
	case state.KindCodeReview:
		t.Swallowed = tx.swallowedSource()
		r.Phase.Evidence.Swallowed = t.Swallowed
		t.WithoutSource = r.Phase.Evidence.WithoutSource
		t.Report, err = tx.inspectDiff(t.Diff)
	case state.KindPR:
		for _, past := range r.Phases[max(0, len(r.Phases)-recentCommits):] {
			if past.VerifyLog != "" {
				t.PhaseLogs = append(t.PhaseLogs, past.VerifyLog)
			}
		}
	case state.KindPlanReview:
	}
	return err
}

// bashVersion asks bash once in a run.
func (tx *Tx) bashVersion() string {
	checks := &tx.Run.Checks
	if checks.Bash != "" {
		return checks.Bash
	}
	if bash, err := verify.FindBash(tx.ctx, tx.project.Env); err == nil {
		checks.Bash = verify.BashVersion(tx.ctx, tx.project.Env, bash)
	}
	return checks.Bash
}

// swallowedSource lists the phase's new source that git ignores.
func (tx *Tx) swallowedSource() []string {
	since := tx.Run.Phase.Evidence.CodingSince
	if since == 0 {
		return nil
	}
	files, err := tx.workcopy().SwallowedSource(tx.ctx, time.UnixMilli(since))
	if err != nil {
		// Where the repository cannot be written, the last review's list has to do.
		return tx.Run.Phase.Evidence.Swallowed
	}
	return files
}

func (tx *Tx) inspectDiff(diff string) (evidence.Report, error) {
	// A package that cannot be used is refused where its checks are run.
	checks, _ := tx.packageChecks()
	patch, err := os.Open(tx.store.RealPath(diff))
	if err != nil {
		return evidence.Report{}, err
	}
	defer patch.Close()
	return evidence.Inspect(patch, slices.Concat(checks, state.CommandsOf(tx.Run.Checks.List)))
}

// runWithoutSource runs the phase's own checks with its tests and without its source
// changes, if it has both. How they come out gates nothing.
func (tx *Tx) runWithoutSource() (ran bool, err error) {
	r := tx.Run
	tree, err := tx.treeWithoutSource()
	if err != nil {
		return false, err
	}
	if known := r.Phase.Evidence.WithoutSource; known.Tree == tree.ID && known.Package == r.Phase.Package.Hash {
		return false, nil
	}
	r.NoteContrast(state.Contrast{}, 0)
	if tree.ID == "" {
		return false, nil
	}
	blocks, unusable := tx.packageChecks()
	if unusable != nil {
		return false, nil
	}
	if err := tx.save(); err != nil {
		return false, err
	}
	tx.engine.Notice("phase %d: running the checks without its source changes", r.Phase.Number)
	// A test of a hang hangs without the fix, so it gets little more time than it took with it.
	const shortest, slowdown = 2 * time.Minute, 5
	job := checkJob{
		blocks: blocks, log: r.RoundFile("without-source.log"), tree: tree,
		timeout: max(shortest, slowdown*time.Duration(r.Phase.Verified.Millis)*time.Millisecond),
	}
	began := time.Now()
	outcome, err := tx.runCheckJob(job)
	tx.forgetSnapshot()
	if tx.ctx.Err() != nil || tx.breach != nil {
		return true, err
	}
	contrast := state.Contrast{Tree: tree.ID, Package: r.Phase.Package.Hash, Log: job.log}
	switch {
	case err != nil:
		tx.engine.warn("the checks could not be run without the phase's source changes: " + err.Error())
	case outcome.Passed:
		contrast.Outcome = state.Passed
	case !outcome.TimedOut():
		contrast.Outcome = state.Failed
	}
	r.NoteContrast(contrast, time.Since(began).Milliseconds())
	return true, nil
}

// treeWithoutSource is the commit's tree with the phase's source as it was. Its ID is
// "" unless the phase changed both tests and source.
func (tx *Tx) treeWithoutSource() (state.Tree, error) {
	tracker := tx.workcopy()
	tracker.ObserveHolds()
	s, err := tx.snapshot()
	if err != nil {
		return state.Tree{}, err
	}
	base := tx.Run.Phase.Base
	changed, err := tracker.ChangedWork(tx.ctx, base.ID, s.Tree)
	source := evidence.SourceBesideTests(changed)
	if err != nil || len(source) == 0 {
		return state.Tree{}, err
	}
	whole, err := tracker.CommitTree(tx.ctx, s)
	if err != nil {
		return state.Tree{}, err
	}
	tree, err := tracker.Repo.Revert(tx.ctx, whole, base.ID, source)
	return state.Tree{ID: tree, Head: base.Head}, err
}
