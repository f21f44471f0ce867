package vcs

import (
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/state"
)

// objects is the git object store that both back ends have, and all that can be
// done with it alone.
type objects struct {
	root string
	env  proc.Env
	// where points git at the store, where it would not find it from root.
	where []string
	// common holds objects and refs; private is apnea's scratch folder.
	common, private string

	trees   memo[string, string]
	diffs   memo[[2]string, []entry]
	written memo[digest, string]
	stashes memo[string, []Stash]
	descent memo[[2]string, bool]
	// textPatches treat every file as text.
	patches, textPatches memo[[2]string, string]

	settingsCache settingsCache
	keptOut       *keptOut
	signingLimit  time.Duration
}

// noIndex keeps a command that needs no index from reading a large one.
func (o *objects) noIndex() call { return call{index: filepath.Join(o.private, "none")} }

func isZero(id string) bool { return strings.Trim(id, "0") == "" }

func loosePath(id string) string { return path.Join("objects", id[:2], id[2:]) }

// treeOf returns a commit's tree, and the empty tree for "".
func (o *objects) treeOf(ctx context.Context, commit string) (string, error) {
	return o.trees.get(commit, func() (string, error) {
		if commit == "" {
			return o.gitLine(ctx, call{}, "hash-object", "-t", "tree", "--stdin")
		}
		if tree := o.looseTree(commit); state.IsObjectID(tree) {
			return tree, nil
		}
		return o.gitLine(ctx, call{}, "rev-parse", "--verify", commit+"^{tree}")
	})
}

// looseTree saves a process for a recent commit, which is a file of its own.
func (o *objects) looseTree(commit string) string {
	f, err := os.Open(filepath.Join(o.common, loosePath(commit)))
	if err != nil {
		return ""
	}
	defer f.Close()
	r, err := zlib.NewReader(f)
	if err != nil {
		return ""
	}
	start, _ := io.ReadAll(io.LimitReader(r, 100))
	_, rest, _ := strings.Cut(string(start), "\x00tree ")
	tree, _, _ := strings.Cut(rest, "\n")
	return tree
}

// lacksObject reports whether an object is provably missing.
func (o *objects) lacksObject(ctx context.Context, id string) bool {
	if !state.IsObjectID(id) {
		return true
	}
	_, err := o.git(ctx, call{}, "cat-file", "-e", id)
	return exitedWith(err, 1)
}

// flush syncs those of the named files in the store that exist, and their
// folders. git syncs no folder, and jj does not sync objects at all.
func (o *objects) flush(names ...string) error {
	dir, err := disk.Open(o.common)
	if err != nil {
		return err
	}
	defer dir.Close()
	var all []string
	for _, name := range names {
		if dir.Exists(name) {
			all = append(all, name, path.Dir(name))
		}
	}
	slices.Sort(all)
	for batch := range slices.Chunk(slices.Compact(all), 32) {
		if err := dir.Sync(batch...); err != nil {
			return fmt.Errorf("sync the repository: %w", err)
		}
	}
	return nil
}

func (o *objects) AddedBetween(ctx context.Context, base, head string) ([]string, error) {
	paths, err := o.everAdded(ctx, base, head)
	return slices.DeleteFunc(paths, isOwn), err
}

func (o *objects) everAdded(ctx context.Context, base, head string) ([]string, error) {
	if base == head || head == "" {
		return nil, nil
	}
	commits, err := o.commitsBetween(ctx, base, head)
	if err != nil {
		return nil, err
	}
	c := o.noIndex()
	c.stdin = strings.NewReader(commits)
	args := []string{"diff-tree", "--stdin", "-r", "-z", "-c", "--root", "--no-commit-id", "--no-renames", "--name-only", "--diff-filter=A"}
	out, err := o.git(ctx, c, args...)
	paths := records(out)
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// untrackedFiles lists the files that are neither ignored nor in the call's index. A
// nested repository is one name that ends with a slash.
func (o *objects) untrackedFiles(ctx context.Context, c call) ([]string, error) {
	var err error
	if c.env, err = o.ignoringKeptOut(ctx); err != nil {
		return nil, err
	}
	out, err := o.git(ctx, c, "ls-files", "-z", "--others", "--exclude-standard", "--exclude=/.jj", "--exclude=/.apnea")
	return slices.DeleteFunc(records(out), func(name string) bool { return isOwn(name) || o.keptOut.rootOf(path.Clean(name)) != "" }), err
}

// refuseSubmoduleEdits looks into each of the given submodules that is checked
// out. A commit can hold none of what it finds.
func (o *objects) refuseSubmoduleEdits(ctx context.Context, submodules []string) error {
	var edited []string
	for _, sub := range submodules {
		inside, checkedOut := o.submodule(sub)
		if !checkedOut {
			continue
		}
		paths, err := inside.status(ctx)
		if err != nil {
			return err
		}
		for _, name := range paths {
			edited = append(edited, path.Join(sub, name))
		}
	}
	return refusePaths(SubmoduleEdit, edited, "%s changed inside a submodule, where this repository cannot commit it; commit it there, or undo it")
}

// status lists what `git status` shows, outside .apnea. It writes nothing.
func (o *objects) status(ctx context.Context) ([]string, error) { return o.statusWith(ctx, "normal") }

// statusWith takes a value of --untracked-files.
func (o *objects) statusWith(ctx context.Context, untracked string) ([]string, error) {
	out, err := o.git(ctx, call{}, "status", "--porcelain", "-z", "--no-renames", "--untracked-files="+untracked, "--ignore-submodules=none")
	var paths []string
	for _, record := range records(out) {
		if name := record[min(len(record), len("XY ")):]; !isOwn(name) {
			paths = append(paths, name)
		}
	}
	return paths, err
}
