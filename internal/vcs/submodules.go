package vcs

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// submodulesOf maps the path of each submodule in a commit to the commit that it names.
func (o *objects) submodulesOf(ctx context.Context, commit string) (map[string]string, error) {
	if !exists(o.root, ".gitmodules") || !state.IsObjectID(commit) {
		return nil, nil
	}
	out, err := o.git(ctx, call{}, "ls-tree", "-r", "-z", "--full-tree", commit)
	submodules := map[string]string{}
	for _, record := range records(out) {
		if rest, ok := strings.CutPrefix(record, modeGitlink+" commit "); ok {
			id, path, _ := strings.Cut(rest, "\t")
			submodules[path] = id
		}
	}
	return submodules, err
}

// submodule opens the repository that is checked out at a path, if there is one.
func (o *objects) submodule(path string) (*gitRepo, bool) {
	root := filepath.Join(o.root, path)
	if !exists(root, ".git") {
		return nil, false
	}
	return openGit(root, o.env), true
}

// addSubmodules gives a new worktree each submodule that this checkout has. Each
// is a worktree of the checkout's own, so nothing is fetched or stored twice.
func (o *objects) addSubmodules(ctx context.Context, s *scratch, worktree, commit string) error {
	submodules, err := o.submodulesOf(ctx, commit)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(submodules)) {
		source, checkedOut := o.submodule(path)
		if !checkedOut {
			continue
		}
		id := submodules[path]
		target := filepath.Join(worktree, path)
		if source.lacksObject(ctx, id) {
			return fault.New(NoCommit, "the submodule %s lacks commit %.12s; run `git submodule update --recursive`, then the same command again", source.root, id)
		}
		if !exists(target, ".git") {
			if _, err := source.git(ctx, call{hold: s}, "worktree", "add", "--quiet", "--force", "--detach", "--", target, id); err != nil {
				return err
			}
		}
		if err := source.addSubmodules(ctx, s, target, id); err != nil {
			return err
		}
	}
	return nil
}

// unsavedInSubmodules lists the commits that were made in this worktree's
// submodules, and that nothing else holds.
func (o *objects) unsavedInSubmodules(ctx context.Context, commit string) ([]string, error) {
	submodules, err := o.submodulesOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	var unsaved []string
	for _, path := range slices.Sorted(maps.Keys(submodules)) {
		inside, checkedOut := o.submodule(path)
		if !checkedOut {
			continue
		}
		// A submodule that has a store of its own loses its branches with it.
		args := []string{"rev-list", "--all", "--not", "--remotes", "--tags", "--"}
		if inside.dir != inside.common {
			args = []string{"rev-list", "HEAD", "--not", "--branches", "--remotes", "--tags", "main-worktree/HEAD", "--"}
		}
		commits, err := inside.git(ctx, call{}, args...)
		if err != nil {
			return nil, err
		}
		for _, name := range commitNames(commits) {
			unsaved = append(unsaved, name+" of "+path)
		}
	}
	return unsaved, nil
}

// forgetSubmodules drops the records that addSubmodules left in this checkout's
// submodules, once the worktree is gone.
func (o *objects) forgetSubmodules(ctx context.Context, s *scratch, worktree string) error {
	if !exists(o.root, ".gitmodules") {
		return nil
	}
	declared, err := o.declaredSubmodules(ctx)
	if err != nil {
		return err
	}
	for _, path := range declared {
		source, checkedOut := o.submodule(path)
		if !checkedOut || !filepath.IsLocal(path) || source.root == o.root {
			continue
		}
		target := filepath.Join(worktree, path)
		if err := cmp.Or(source.forgetSubmodules(ctx, s, target), source.forgetWorktree(ctx, s, target)); err != nil {
			return err
		}
	}
	return nil
}

// declaredSubmodules lists the paths in .gitmodules.
func (o *objects) declaredSubmodules(ctx context.Context) ([]string, error) {
	out, err := o.git(ctx, call{}, "config", "-z", "--file", ".gitmodules", "--get-regexp", `^submodule\..*\.path$`)
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	var paths []string
	for _, record := range records(out) {
		_, path, _ := strings.Cut(record, "\n")
		paths = append(paths, path)
	}
	return paths, nil
}
