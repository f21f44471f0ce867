package vcs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
)

const longestKeptPatch = 256 << 10

// patchFlags make a patch that no setting of the user's changes.
func patchFlags() []string {
	return []string{"-p", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none"}
}

func (o *objects) Diff(ctx context.Context, w io.Writer, from, to string, omit []string) error {
	entries, err := o.compare(ctx, from, to)
	taken, left := divide(entries, omit)
	if err != nil || len(taken) == 0 {
		return err
	}
	if to, err = o.treeWithout(ctx, to, left); err != nil {
		return err
	}
	if patch, known := o.patches.peek([2]string{from, to}); known {
		_, err := io.WriteString(w, patch)
		return err
	}
	return o.writePatch(ctx, w, nil, from, to, "--")
}

func (o *objects) writePatch(ctx context.Context, w io.Writer, stdin io.Reader, args ...string) error {
	c := o.noIndex()
	c.stdin = stdin
	c.stdout = w
	_, err := o.git(ctx, c, slices.Concat([]string{"-c", "core.quotePath=false", "diff-tree", "-M"}, patchFlags(), args)...)
	return err
}

// rawAndPatch collects a diff's list of files and then its patch. It stops git
// if the patch is too long to be worth keeping.
type rawAndPatch struct {
	output []byte
	// patchAt is where the patch begins, and zero until the list has ended.
	patchAt int
	tooLong bool
}

func (d *rawAndPatch) Write(p []byte) (int, error) {
	searchFrom := max(0, len(d.output)-1)
	d.output = append(d.output, p...)
	if end := bytes.Index(d.output[searchFrom:], []byte{0, 0}); d.patchAt == 0 && end >= 0 {
		d.patchAt = searchFrom + end + 2
	}
	if d.patchAt > 0 && len(d.output)-d.patchAt > longestKeptPatch {
		d.tooLong = true
		return 0, errors.New("the patch is too long to keep")
	}
	return len(p), nil
}

func (o *objects) rememberDiff(from, to string, diff *rawAndPatch) error {
	entries, err := parseRaw(string(diff.output[:diff.patchAt]))
	if err != nil {
		return err
	}
	o.diffs.put([2]string{from, to}, entries)
	// The patch was made with no search for renames, which Diff has to show.
	adds := slices.ContainsFunc(entries, func(e entry) bool { return e.from.mode == modeAbsent })
	deletes := slices.ContainsFunc(entries, func(e entry) bool { return e.to.mode == modeAbsent })
	if !diff.tooLong && (!adds || !deletes) {
		o.patches.put([2]string{from, to}, string(diff.output[diff.patchAt:]))
	}
	return nil
}
