package vcs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

func (g *gitRepo) Snapshot(ctx context.Context, branch string) (snap Snapshot, err error) {
	err = g.withScratch(ctx, func(s *scratch) error {
		if snap.Head, err = g.Head(ctx, branch); err != nil {
			return err
		}
		var facts indexFacts
		var staged digest
		err := runConcurrently(
			func() (err error) {
				if facts, err = g.examineIndex(ctx); err != nil {
					return err
				}
				if err := refuseConflicts(facts.conflicts); err != nil {
					return err
				}
				snap.HeadTree, err = g.treeOf(ctx, snap.Head)
				return err
			},
			func() (err error) { staged, err = g.addAll(ctx, s); return err },
		)
		if err != nil {
			return err
		}
		if snap.Tree, err = g.writeOnce(staged, func() (string, error) { return g.writeTree(ctx, s, snap.HeadTree) }); err != nil {
			return err
		}
		entries, err := g.compare(ctx, snap.HeadTree, snap.Tree)
		if err != nil {
			return err
		}
		taken, left := divide(entries, pathsOf(g.keptOut.addedIn(entries)))
		if err := g.checkGitlinks(ctx, facts.submodules, taken); err != nil {
			return err
		}
		snap.Tree, err = g.undoEntries(ctx, s, snap.Tree, left)
		return err
	})
	return snap, err
}

// addAll runs `git add -A` on the scratch index, and returns its digest. It
// always starts from the user's index: an earlier snapshot's would keep files
// ignored since.
func (g *gitRepo) addAll(ctx context.Context, s *scratch) (digest, error) {
	if err := s.borrowIndex(g.index()); err != nil {
		return digest{}, err
	}
	c := s.onIndex()
	var err error
	if c.env, err = g.ignoringKeptOut(ctx); err != nil {
		return digest{}, err
	}
	if _, err := g.git(ctx, c, "add", "--all", "--sparse", "--no-ignore-errors", "--no-warn-embedded-repo"); err != nil {
		// git cannot add a repository that has no commit.
		others, _ := g.untrackedFiles(ctx, call{})
		return digest{}, cmp.Or(refuseNested(nestedRepositories(others)), err)
	}
	data, err := os.ReadFile(s.index())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return digest{}, fmt.Errorf("read the scratch index: %w", err)
	}
	return sha256.Sum256(data), nil
}

// writeTree writes the scratch index as a tree, and meanwhile finds out how that
// differs from base. A small patch comes at no extra cost, and the review and the
// search for secrets will ask for it.
func (g *gitRepo) writeTree(ctx context.Context, s *scratch, base string) (tree string, err error) {
	var diff rawAndPatch
	err = runConcurrently(
		func() (err error) { tree, err = g.gitLine(ctx, s.onIndex(), "write-tree"); return err },
		func() error {
			c := s.onIndex()
			c.stdout = &diff
			command := []string{"-c", "core.quotePath=false", "diff-index", "--cached", "--ita-invisible-in-index", "--no-renames", "--no-abbrev", "-z", "--raw"}
			_, err := g.git(ctx, c, slices.Concat(command, patchFlags(), []string{base, "--"})...)
			if diff.tooLong {
				return nil
			}
			return err
		},
	)
	if err != nil {
		return "", err
	}
	return tree, g.rememberDiff(base, tree, &diff)
}

// nestedRepositories picks the nested repositories from a list of others.
func nestedRepositories(others []string) []string {
	var names []string
	for _, path := range others {
		if name, ok := strings.CutSuffix(path, "/"); ok {
			names = append(names, name)
		}
	}
	return names
}

// checkGitlinks refuses a repository within this one, unless it is a declared
// submodule with no edits.
func (g *gitRepo) checkGitlinks(ctx context.Context, links []string, changes []entry) error {
	for _, e := range changes {
		if e.to.mode == modeGitlink && !slices.Contains(links, e.path) {
			links = append(links, e.path)
		}
	}
	links = slices.DeleteFunc(links, func(path string) bool { return !exists(g.root, path, ".git") })
	if len(links) == 0 {
		return nil
	}
	declared, err := g.declaredSubmodules(ctx)
	if err != nil {
		return err
	}
	undeclared := slices.DeleteFunc(slices.Clone(links), func(path string) bool { return slices.Contains(declared, path) })
	if err := refuseNested(undeclared); err != nil {
		return err
	}
	return g.refuseSubmoduleEdits(ctx, links)
}
