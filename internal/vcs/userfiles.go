package vcs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Version is what a tree or the index holds at a path, as "MODE ID". It is empty
// for no file.
type Version string

func (v version) exported() Version {
	if v.mode == modeAbsent {
		return ""
	}
	return Version(v.mode + " " + v.id)
}

// entriesFor turns versions into entries that lead to them. idLength is needed to
// spell a deletion.
func entriesFor(versions map[string]Version, idLength int) []entry {
	var entries []entry
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		to := version{modeAbsent, strings.Repeat("0", idLength)}
		if mode, id, present := strings.Cut(string(versions[path]), " "); present {
			to = version{mode, id}
		}
		entries = append(entries, entry{path: path, to: to})
	}
	return entries
}

func (o *objects) ignored(ctx context.Context, c call) ([]string, error) {
	out, err := o.git(ctx, c, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=all")
	var paths []string
	for _, record := range records(out) {
		if path, ok := strings.CutPrefix(record, "!! "); ok && !isOwn(path) && !strings.HasPrefix(path, ".jj/") {
			paths = append(paths, path)
		}
	}
	return paths, err
}

func (g *gitRepo) Ignored(ctx context.Context, _ string) ([]string, error) {
	return g.ignored(ctx, call{})
}

// Ignored gives git an index of the tree, since jj keeps none that git can read.
func (j *jjRepo) Ignored(ctx context.Context, tree string) (paths []string, err error) {
	err = j.withScratch(ctx, func(s *scratch) error {
		if _, err := j.git(ctx, s.onIndex(), "read-tree", cmp.Or(tree, "--empty")); err != nil {
			return err
		}
		paths, err = j.ignored(ctx, s.onIndex())
		return err
	})
	return paths, err
}

func (g *gitRepo) HiddenEdits(ctx context.Context) ([]string, error) {
	facts, err := g.examineIndex(ctx)
	if err != nil {
		return nil, err
	}
	// A sparse checkout flags the files that it leaves out.
	maps.DeleteFunc(facts.flagged, func(path string, _ Version) bool { return !exists(g.root, path) })
	unchanged, err := g.Matching(ctx, facts.flagged)
	for _, path := range unchanged {
		delete(facts.flagged, path)
	}
	return slices.Sorted(maps.Keys(facts.flagged)), err
}

// HiddenEdits finds none, since jj has no such flags.
func (j *jjRepo) HiddenEdits(context.Context) ([]string, error) { return nil, nil }

// LastCommit stands for the commit that git has checked out.
const LastCommit = "HEAD"

func (g *gitRepo) Versions(ctx context.Context, tree string, paths []string) (_ map[string]Version, err error) {
	if tree == LastCommit {
		if _, tree, err = g.checkedOut(ctx); err != nil {
			return nil, err
		}
	}
	return g.objects.Versions(ctx, tree, paths)
}

func (o *objects) Versions(ctx context.Context, tree string, paths []string) (map[string]Version, error) {
	versions := make(map[string]Version, len(paths))
	for _, path := range paths {
		versions[path] = ""
	}
	if tree == "" || len(paths) == 0 {
		return versions, nil
	}
	out, err := o.git(ctx, call{}, "ls-tree", "-r", "-z", "--full-tree", tree)
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		if _, wanted := versions[path]; wanted {
			fields := strings.Fields(about)
			versions[path] = version{fields[0], fields[len(fields)-1]}.exported()
		}
	}
	return versions, err
}

func (o *objects) Matching(ctx context.Context, versions map[string]Version) (matching []string, err error) {
	files := map[string]Version{}
	for path, v := range versions {
		if v != "" {
			files[path] = v
		} else if !exists(o.root, path) {
			matching = append(matching, path)
		}
	}
	if len(files) == 0 {
		return matching, nil
	}
	err = o.withScratch(ctx, func(s *scratch) error {
		if err := o.setEntries(ctx, s.onIndex(), entriesFor(files, 0), after); err != nil {
			return err
		}
		out, err := o.git(ctx, s.onIndex(), "ls-files", "-z", "--modified")
		for _, path := range records(out) {
			delete(files, path)
		}
		return err
	})
	return slices.AppendSeq(matching, maps.Keys(files)), err
}

func (o *objects) CheckOut(ctx context.Context, versions map[string]Version) error {
	files := map[string]Version{}
	for path, v := range versions {
		if v != "" {
			files[path] = v
		} else if err := os.Remove(filepath.Join(o.root, path)); err != nil && exists(o.root, path) {
			return fmt.Errorf("put back the deletion of %s: %w", path, err)
		}
	}
	if len(files) == 0 {
		return nil
	}
	return o.withScratch(ctx, func(s *scratch) error {
		if err := o.setEntries(ctx, s.onIndex(), entriesFor(files, 0), after); err != nil {
			return err
		}
		_, err := o.git(ctx, s.onIndex(), "checkout-index", "--force", "--all")
		return err
	})
}

func (g *gitRepo) IndexStamp() string {
	info, err := os.Stat(g.index())
	if err != nil {
		return "none"
	}
	// git replaces the file with each change, so the inode changes too.
	return fmt.Sprint(info.ModTime().UnixNano(), info.Size(), info.Sys().(*syscall.Stat_t).Ino)
}

func (g *gitRepo) headTree(ctx context.Context) (string, error) {
	_, head, err := g.checkedOut(ctx)
	if err != nil {
		return "", err
	}
	return g.treeOf(ctx, head)
}

func (g *gitRepo) Staged(ctx context.Context) (map[string]Version, error) {
	tree, err := g.headTree(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := g.rawEntries(ctx, call{}, "diff-index", "--cached", "--ita-invisible-in-index", "--diff-filter=u", tree)
	staged := map[string]Version{}
	for _, e := range entries {
		staged[e.path] = e.to.exported()
	}
	return staged, err
}

func (g *gitRepo) Stage(ctx context.Context, versions map[string]Version) error {
	tree, err := g.headTree(ctx)
	if err != nil {
		return err
	}
	entries := slices.DeleteFunc(entriesFor(versions, len(tree)), func(e entry) bool {
		// An entry whose content git has pruned would break the next commit.
		return e.to.mode != modeAbsent && e.to.mode != modeGitlink && !exists(g.common, loosePath(e.to.id)) && g.lacksObject(ctx, e.to.id)
	})
	return g.withScratch(ctx, func(s *scratch) error {
		if err := g.awaitIndex(ctx); err != nil {
			return err
		}
		return g.setEntries(ctx, call{hold: s}, entries, after)
	})
}

// jj has no index.
func (j *jjRepo) IndexStamp() string                                 { return "" }
func (j *jjRepo) Staged(context.Context) (map[string]Version, error) { return nil, nil }
func (j *jjRepo) Stage(context.Context, map[string]Version) error    { return nil }
