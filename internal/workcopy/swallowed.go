package workcopy

import (
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/evidence"
)

const (
	// mostSwallowed is more new files than a coder writes into one folder, and
	// mostSearched more entries than a folder of source has.
	mostSwallowed = 100
	mostSearched  = 5_000
)

// SwallowedSource lists the source files written since a moment that an ignore
// pattern keeps out of every commit, as `lib/` does src/lib/util.sh.
func (t Tracker) SwallowedSource(ctx context.Context, since time.Time) ([]string, error) {
	ignored, err := t.Repo.Ignored(ctx, t.Run.Phase.Base.ID)
	if err != nil || len(ignored) == 0 {
		return nil, err
	}
	dir, err := disk.Open(t.Root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	var swallowed []string
	for _, name := range ignored {
		if evidence.MayHoldSource(path.Dir(name)) {
			swallowed = append(swallowed, newSourceIn(dir, strings.TrimSuffix(name, "/"), since)...)
		}
	}
	return swallowed, nil
}

func newSourceIn(root *disk.Dir, ignored string, since time.Time) []string {
	// Data and templates count only in a folder that has swallowed code too.
	var found []string
	searched := 0
	_ = fs.WalkDir(root.FS(), ignored, func(file string, entry fs.DirEntry, err error) error {
		searched++
		switch {
		case searched > mostSearched || len(found) > mostSwallowed:
			found = nil
			return fs.SkipAll
		case err != nil, entry.IsDir() && !mayHoldSource(root, file):
			return fs.SkipDir
		case entry.Type().IsRegular() && !isScratch(file) && writtenSince(entry, since) && !isBuildOutput(root, ignored, file):
			found = append(found, file)
		}
		return nil
	})
	if !slices.ContainsFunc(found, evidence.IsCode) {
		return nil
	}
	return found
}

func isScratch(file string) bool {
	return slices.Contains([]string{".log", ".map", ".tmp", ".swp", ".DS_Store"}, path.Ext(file))
}

func mayHoldSource(root *disk.Dir, folder string) bool {
	return evidence.MayHoldSource(folder) && !holdsDependencies(root, folder) &&
		!root.Exists(path.Join(folder, "CACHEDIR.TAG")) && !root.Exists(path.Join(folder, "CMakeCache.txt"))
}

func writtenSince(entry fs.DirEntry, since time.Time) bool {
	info, err := entry.Info()
	return err == nil && !info.ModTime().Before(since)
}

// isBuildOutput recognises a file that says so, and one that was compiled from a
// file beside it, or from its twin in a neighbouring src.
func isBuildOutput(root *disk.Dir, ignored, file string) bool {
	stem := strings.TrimSuffix(file, path.Ext(file))
	twin := path.Join(path.Dir(ignored), "src", strings.TrimPrefix(stem, ignored))
	for _, source := range []string{stem + ".ts", stem + ".tsx", stem + ".pyx", twin + ".ts", twin + ".tsx", twin + ".jsx", twin + path.Ext(file)} {
		if source != file && root.Exists(source) {
			return true
		}
	}
	opened, err := root.Open(file)
	if err != nil {
		return true
	}
	defer opened.Close()
	start, _ := io.ReadAll(io.LimitReader(opened, 1024)) // What cannot be read has no mark.
	return evidence.LooksGenerated(file, string(start))
}
