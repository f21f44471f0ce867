package vcs

import (
	"context"
	"maps"
	"slices"
	"strings"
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

func (g *gitRepo) HiddenEdits(ctx context.Context) ([]string, error) {
	odd, err := g.oddities(ctx)
	if err != nil {
		return nil, err
	}
	// A sparse checkout flags the files that it leaves out.
	maps.DeleteFunc(odd.flagged, func(path string, _ Version) bool { return !exists(g.root, path) })
	unchanged, err := g.Matching(ctx, odd.flagged)
	for _, path := range unchanged {
		delete(odd.flagged, path)
	}
	return slices.Sorted(maps.Keys(odd.flagged)), err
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
