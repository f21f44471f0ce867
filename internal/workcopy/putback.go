package workcopy

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"apnea/internal/backup"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// PutBackVanished restores the phase's changes that were in an earlier tree and
// have been deleted or undone since, as by `git clean` or `git stash`. That
// overwrites only what a commit holds. It returns their paths.
func (t Tracker) PutBackVanished(ctx context.Context, before string, after vcs.Snapshot) ([]string, error) {
	changed, err := t.ChangedPaths(ctx, before, after.Tree)
	// The user's files have copies of their own.
	changed = slices.DeleteFunc(changed, func(file string) bool {
		held := t.Run.Held[file]
		return t.Run.IsLeftOut(file) || held.Why == state.Overlap || held.Restless
	})
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	deleted, err := t.AddedPaths(ctx, after.Tree, before)
	if err != nil {
		return nil, err
	}
	isDeleted := memberOf(deleted)
	var vanished []string
	for _, committed := range []string{t.Run.Phase.Base.ID, after.HeadTree} {
		workBefore, errBefore := t.ChangedPaths(ctx, committed, before)
		workAfter, errAfter := t.ChangedPaths(ctx, committed, after.Tree)
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return nil, err
		}
		wasWork, isWork := memberOf(workBefore), memberOf(workAfter)
		for _, file := range changed {
			if wasWork(file) && (!isWork(file) || isDeleted(file)) && !t.isInTheWay(file) {
				vanished = append(vanished, file)
			}
		}
	}
	slices.Sort(vanished)
	vanished = slices.Compact(vanished)
	versions, err := t.Repo.Versions(ctx, before, vanished)
	if err != nil {
		return nil, err
	}
	return vanished, t.Repo.CheckOut(ctx, versions)
}

// isInTheWay reports whether a folder has taken the file's place, or a file that of
// one of its folders. git would delete either to make room.
func (t Tracker) isInTheWay(file string) bool {
	for path := file; path != "."; path = filepath.Dir(path) {
		if info, err := os.Lstat(filepath.Join(t.Root, path)); err == nil {
			return info.IsDir() == (path == file)
		}
	}
	return false
}

// GuardCodersFiles runs work during the coder's turn, and puts back the coder's
// changes that vanish meanwhile. Unless some do, it writes only to a temporary
// folder, since the repository may be read-only then.
func (t Tracker) GuardCodersFiles(ctx context.Context, tempDir string, work func()) ([]string, error) {
	changed, err := t.Repo.Uncommitted(ctx)
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp(tempDir, "apnea-copies")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	changed = slices.DeleteFunc(changed, t.Run.IsLeftOut)
	return backup.Around(ctx, t.Root, folder, t.Repo, t.Run.Phase.Base.ID, changed, work)
}

// WrittenAt returns when each of the files was last written.
func (t Tracker) WrittenAt(files []string) map[string]time.Time {
	times := map[string]time.Time{}
	for _, file := range files {
		if info, err := os.Lstat(filepath.Join(t.Root, file)); err == nil {
			times[file] = info.ModTime()
		}
	}
	return times
}

// WrittenSince lists the files that have been written again since WrittenAt.
func (t Tracker) WrittenSince(times map[string]time.Time) []string {
	var files []string
	for file, then := range times {
		if now, present := t.WrittenAt([]string{file})[file]; present && !now.Equal(then) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// KeptOut picks, of what was ignored when the run began, what stays out of its
// commits: all that the coder or a person has not named as needed.
func KeptOut(r *state.Run, ignoredAtStart []string) []string {
	return slices.DeleteFunc(slices.Clone(ignoredAtStart), func(ignored string) bool {
		return slices.ContainsFunc(r.Phase.Include, func(named string) bool { return IsOrIsIn(named, ignored) })
	})
}

// IsOrIsIn reports whether a path is the given file or folder, or lies in it.
func IsOrIsIn(path, fileOrFolder string) bool {
	return strings.HasPrefix(filepath.Clean(path)+"/", filepath.Clean(fileOrFolder)+"/")
}
