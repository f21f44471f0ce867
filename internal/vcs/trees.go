package vcs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"

	"apnea/internal/state"
)

const (
	modeAbsent  = "000000"
	modeGitlink = "160000"
)

// version is what a tree holds at a path.
type version struct{ mode, id string }

// entry is a path that differs between two trees.
type entry struct {
	path     string
	from, to version
}

// compare lists the files that differ. Callers must not change the result.
func (o *objects) compare(ctx context.Context, from, to string) ([]entry, error) {
	if from == to {
		return nil, nil
	}
	return o.diffs.get([2]string{from, to}, func() ([]entry, error) {
		return o.rawDiff(ctx, from, to, "-r")
	})
}

func (o *objects) rawDiff(ctx context.Context, from, to, depth string) ([]entry, error) {
	if !state.IsObjectID(from) || !state.IsObjectID(to) {
		return nil, ErrUnknownTree
	}
	entries, err := o.rawEntries(ctx, o.noIndex(), "diff-tree", depth, from, to)
	if err != nil && (o.lacksObject(ctx, from) || o.lacksObject(ctx, to)) {
		return nil, ErrUnknownTree
	}
	return entries, err
}

// rawEntries runs one of git's diff commands, and reads its raw format.
func (o *objects) rawEntries(ctx context.Context, c call, command string, args ...string) ([]entry, error) {
	flags := []string{command, "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none"}
	out, err := o.git(ctx, c, slices.Concat(flags, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	return parseRaw(out)
}

func parseRaw(out string) ([]entry, error) {
	var entries []entry
	for pair := range slices.Chunk(records(out), 2) {
		f := strings.Fields(strings.TrimPrefix(pair[0], ":"))
		if len(pair) != 2 || len(f) != 5 {
			return nil, fmt.Errorf("read a diff of git's: unexpected %q", pair[0])
		}
		entries = append(entries, entry{path: pair[1], from: version{f[0], f[2]}, to: version{f[1], f[3]}})
	}
	return entries, nil
}

// divide parts the entries into those that a commit takes, and those that are
// in .apnea or omitted.
func divide(entries []entry, omit []string) (taken, left []entry) {
	omitted := setOf(omit)
	for _, e := range entries {
		if omitted[e.path] || isOwn(e.path) {
			left = append(left, e)
		} else {
			taken = append(taken, e)
		}
	}
	return taken, left
}

func setOf(paths []string) map[string]bool {
	set := make(map[string]bool, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

func pathsOf(entries []entry) []string {
	var paths []string
	for _, e := range entries {
		paths = append(paths, e.path)
	}
	return paths
}

func (o *objects) Changes(ctx context.Context, from, to string) ([]Change, error) {
	entries, err := o.compare(ctx, from, to)
	var changes []Change
	for _, e := range entries {
		if !isOwn(e.path) {
			changes = append(changes, Change{Path: e.path, Added: e.from.mode == modeAbsent})
		}
	}
	return changes, err
}

// treeWithout is without for a caller that does not hold the scratch folder.
func (o *objects) treeWithout(ctx context.Context, tree string, undo []entry) (string, error) {
	if len(undo) == 0 {
		return tree, nil
	}
	err := o.withScratch(ctx, func(s *scratch) (err error) {
		tree, err = o.undoEntries(ctx, s, tree, undo)
		return err
	})
	return tree, err
}

// undoEntries returns the tree with the entries undone.
func (o *objects) undoEntries(ctx context.Context, s *scratch, tree string, undo []entry) (string, error) {
	if len(undo) == 0 {
		return tree, nil
	}
	return o.writeOnce(sha256.Sum256(append(indexInfo(undo, before), tree...)), func() (string, error) {
		s.removeFiles()
		if _, err := o.git(ctx, s.onIndex(), "-c", "core.sparseCheckout=false", "read-tree", tree); err != nil {
			return "", err
		}
		if err := o.setEntries(ctx, s.onIndex(), undo, before); err != nil {
			return "", err
		}
		return o.gitLine(ctx, s.onIndex(), "write-tree")
	})
}

type digest = [sha256.Size]byte

// writeOnce skips writing a tree from the same input again, unless git may have
// pruned it since.
func (o *objects) writeOnce(input digest, write func() (string, error)) (string, error) {
	if tree, ok := o.written.peek(input); ok && exists(o.common, loosePath(tree)) {
		return tree, nil
	}
	tree, err := write()
	if err == nil {
		o.written.put(input, tree)
	}
	return tree, err
}

func before(e entry) version { return e.from }
func after(e entry) version  { return e.to }

func indexInfo(entries []entry, side func(entry) version) []byte {
	var list bytes.Buffer
	for _, e := range entries {
		fmt.Fprintf(&list, "%s %s\t%s\x00", side(e).mode, side(e).id, e.path)
	}
	return list.Bytes()
}

// setEntries puts one side of each entry into an index. Unlike pathspecs, this
// takes any name literally, and any number of them in linear time.
func (o *objects) setEntries(ctx context.Context, c call, entries []entry, side func(entry) version) error {
	input, err := c.hold.writeInput(indexInfo(entries, side))
	if err != nil {
		return err
	}
	f, err := os.Open(input)
	if err != nil {
		return err
	}
	defer f.Close()
	c.stdin = f
	args := []string{"update-index", "-z", "--index-info"}
	if c.index == "" {
		args = append([]string{"-c", "core.fsync=index"}, args...)
	}
	_, err = o.git(ctx, c, args...)
	return err
}
