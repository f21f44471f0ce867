package vcs

import (
	"context"
	"path"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
)

func (j *jjRepo) Snapshot(ctx context.Context, branch string) (snap Snapshot, err error) {
	if exists(j.root, ".git") {
		dir, _ := gitDirs(j.root)
		if err := refuseUnderway(dir); err != nil {
			return snap, err
		}
	}
	err = j.withScratch(ctx, func(s *scratch) error {
		var working revision
		var present []string
		err := runConcurrently(
			func() (err error) { working, err = j.onBranch(ctx, s, branch); return err },
			func() (err error) { present, err = j.Untracked(ctx); return err },
		)
		if err != nil {
			return err
		}
		if working.conflict {
			return j.refuseConflict(ctx)
		}
		if working, err = j.untrackKeptOut(ctx, s, branch, working); err != nil {
			return err
		}
		j.seen.put(working.id, working)
		snap, err = j.snapshotOf(ctx, s, working, present)
		return err
	})
	return snap, err
}

// untrackKeptOut takes out of @ the kept-out files that an agent's own jj command
// has put there, and returns @ as it then is.
func (j *jjRepo) untrackKeptOut(ctx context.Context, s *scratch, branch string, working revision) (revision, error) {
	if !j.keptOut.isSet() {
		return working, nil
	}
	entries, err := j.changesOf(ctx, s, working)
	tracked := j.keptOut.addedIn(entries)
	if err != nil || len(tracked) == 0 {
		return working, err
	}
	if err := j.untrack(ctx, s, tracked); err != nil {
		return working, err
	}
	return j.onBranch(ctx, s, branch)
}

// changesOf lists what a commit changes.
func (j *jjRepo) changesOf(ctx context.Context, s *scratch, r revision) ([]entry, error) {
	base, tree, err := j.treesOf(ctx, s, r)
	if err != nil {
		return nil, err
	}
	return j.compare(ctx, base, tree)
}

// snapshotOf turns @ into a snapshot whose objects are durable.
func (j *jjRepo) snapshotOf(ctx context.Context, s *scratch, working revision, present []string) (Snapshot, error) {
	snap := Snapshot{Head: working.head(), Working: working.id}
	base, tree, err := j.treesOf(ctx, s, working)
	if err != nil {
		return snap, err
	}
	var entries []entry
	err = runConcurrently(
		func() error { return j.refuseSkipped(ctx, tree, present) },
		func() (err error) { entries, err = j.compare(ctx, base, tree); return err },
		func() error { return j.flushTree(ctx, base, tree) },
		func() error { return j.flush(loosePath(working.id)) },
	)
	if err != nil {
		return snap, err
	}
	forced := j.keptOut.addedIn(entries)
	_, left := divide(entries, pathsOf(forced))
	snap.HeadTree = base
	snap.Tree, err = j.undoEntries(ctx, s, tree, left)
	return snap, err
}

func (j *jjRepo) refuseConflict(ctx context.Context) error {
	const template = `self.conflicted_files().map(|f| f.path() ++ "\0").join("")`
	out, _ := j.jj(ctx, nil, "log", noSnapshot, "--no-graph", "-r", "@ | @-", "-T", template)
	paths := records(out)
	slices.Sort(paths)
	if err := refuseConflicts(slices.Compact(paths)); err != nil {
		return err
	}
	return fault.New(Conflict, "@ or its parent has a conflict; resolve it first")
}

// treesOf returns the tree that a commit starts from, and its own.
func (j *jjRepo) treesOf(ctx context.Context, s *scratch, r revision) (base, tree string, err error) {
	if tree, err = j.treeOf(ctx, r.id); err != nil || r.empty {
		return tree, tree, err
	}
	if len(r.parents) < 2 {
		base, err = j.treeOf(ctx, strings.Join(r.parents, ""))
	} else {
		base, err = j.trees.get(r.id+"-", func() (string, error) { return j.mergedParents(ctx, s, r, tree) })
	}
	return base, tree, err
}

// mergedParents finds the tree from which a merge starts, of which jj shows no
// id. git's merge may differ from jj's, so it only supplies the earlier content
// of the paths that jj says the commit changes.
func (j *jjRepo) mergedParents(ctx context.Context, s *scratch, r revision, tree string) (string, error) {
	var merged string
	left := r.parents[0]
	for _, right := range r.parents[1:] {
		out, err := j.git(ctx, j.noIndex(), "merge-tree", "--write-tree", "--allow-unrelated-histories", left, right)
		merged, _, _ = strings.Cut(out, "\n")
		if !state.IsObjectID(merged) {
			return "", err
		}
		left, err = j.gitLine(ctx, call{}, "-c", "user.name=apnea", "-c", "user.email=apnea", "commit-tree", "-m", "merge", "-p", left, "-p", right, merged)
		if err != nil {
			return "", err
		}
	}
	out, err := j.jj(ctx, s, "diff", noSnapshot, "-r", "commit_id("+r.id+")", "-T", `self.source().path() ++ "\0" ++ self.path() ++ "\0"`)
	if err != nil {
		return "", err
	}
	entries, err := j.compare(ctx, merged, tree)
	if err != nil {
		return "", err
	}
	changed := setOf(records(out))
	return j.undoEntries(ctx, s, tree, slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !changed[e.path] }))
}

// flushTree makes the objects durable that tree has and base has not.
func (j *jjRepo) flushTree(ctx context.Context, base, tree string) error {
	if base == tree {
		return nil
	}
	_, err := j.flushed.get(tree, func() (bool, error) {
		entries, err := j.rawDiff(ctx, base, tree, "-t")
		if err != nil {
			return false, err
		}
		names := []string{loosePath(tree)}
		for _, e := range entries {
			names = append(names, loosePath(e.to.id))
		}
		return true, j.flush(names...)
	})
	return err
}

// refuseSkipped names the files that are present and not ignored, and that jj
// left out all the same.
func (j *jjRepo) refuseSkipped(ctx context.Context, tree string, present []string) error {
	modes, err := j.files.get(tree, func() (map[string]string, error) { return j.listTree(ctx, tree) })
	if err != nil {
		return err
	}
	var submodules, nested, skipped []string
	for _, name := range present {
		name, folder := strings.CutSuffix(name, "/")
		switch mode, known := modes[name]; {
		case mode == modeGitlink:
			submodules = append(submodules, name)
		case known || !exists(j.root, name):
		case folder:
			nested = append(nested, name)
		case strings.Contains(name, "/.jj/"):
			outer, _, _ := strings.Cut(name, "/.jj/")
			nested = append(nested, path.Clean(outer))
		default:
			skipped = append(skipped, name)
		}
	}
	if err := refuseNested(slices.Compact(nested)); err != nil {
		return err
	}
	if len(skipped) > 0 {
		return refusePaths(SkippedFile, skipped, "jj left %s out of its snapshot, as too large or not tracked; ignore or remove it, or add it with `jj file track --include-ignored`")
	}
	return j.refuseSubmoduleEdits(ctx, submodules)
}

// listTree maps each path in a tree to its mode.
func (j *jjRepo) listTree(ctx context.Context, tree string) (map[string]string, error) {
	out, err := j.git(ctx, call{}, "ls-tree", "-r", "-z", "--full-tree", tree)
	modes := map[string]string{}
	for _, record := range records(out) {
		about, name, _ := strings.Cut(record, "\t")
		modes[name], _, _ = strings.Cut(about, " ")
	}
	return modes, err
}
