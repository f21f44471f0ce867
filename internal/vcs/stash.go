package vcs

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// Stash is an entry of git's stash.
type Stash struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

func (o *objects) Stashes(ctx context.Context) ([]Stash, error) {
	list := func() ([]Stash, error) {
		out, err := o.git(ctx, call{}, "log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "-z", "--format=%H %gs", "refs/stash", "--")
		var stashes []Stash
		for _, record := range slices.Backward(records(out)) {
			id, message, _ := strings.Cut(record, " ")
			stashes = append(stashes, Stash{ID: id, Message: message})
		}
		return stashes, err
	}
	if exists(o.common, "reftable") {
		return list()
	}
	// The stash is this log, so most calls need no process.
	log := readLine(filepath.Join(o.common, "logs", "refs", "stash"))
	if log == "" {
		return nil, nil
	}
	return o.stashes.get(log, list)
}

func (o *objects) StoreStash(ctx context.Context, s Stash) error {
	_, err := o.git(ctx, call{}, "update-ref", "--create-reflog", "-m", s.Message, "refs/stash", s.ID)
	return err
}

func (o *objects) AppliedFrom(ctx context.Context, s Stash) (whole, mixed []string, err error) {
	if o.lacksObject(ctx, s.ID) {
		return nil, nil, ErrUnknownTree
	}
	// The parents are the commit that it was made on, the index, and any untracked files.
	parents, err := o.gitLine(ctx, call{}, "rev-parse", s.ID+"^@")
	if err != nil {
		return nil, nil, err
	}
	ids := strings.Fields(parents)
	changes := [][2]string{{ids[0], s.ID}}
	if len(ids) > 2 {
		changes = append(changes, [2]string{"", ids[2]})
	}
	versions := map[string]Version{}
	for _, change := range changes {
		entries, err := o.compareCommits(ctx, change[0], change[1])
		if err != nil {
			return nil, nil, err
		}
		for _, e := range entries {
			versions[e.path] = e.to.exported()
		}
	}
	if whole, err = o.Matching(ctx, versions); err != nil {
		return nil, nil, err
	}
	isWhole := setOf(whole)
	for path := range versions {
		if !isWhole[path] && o.hasChange(ctx, ids[0], s.ID, path) {
			mixed = append(mixed, path)
		}
	}
	return whole, mixed, nil
}

func (o *objects) compareCommits(ctx context.Context, from, to string) ([]entry, error) {
	fromTree, err := o.treeOf(ctx, from)
	if err != nil {
		return nil, err
	}
	toTree, err := o.treeOf(ctx, to)
	if err != nil {
		return nil, err
	}
	return o.compare(ctx, fromTree, toTree)
}

// hasChange reports whether a working file has, among others, the change between two
// commits. That is so if the change could be taken out of it.
func (o *objects) hasChange(ctx context.Context, from, to, path string) bool {
	var patch strings.Builder
	if o.writePatch(ctx, &patch, nil, "--unified=0", from, to, "--", ":(literal)"+path) != nil || !strings.Contains(patch.String(), "\n@@") {
		return false
	}
	_, err := o.git(ctx, call{stdin: strings.NewReader(patch.String())}, "apply", "--check", "--reverse", "--unidiff-zero")
	return err == nil
}
