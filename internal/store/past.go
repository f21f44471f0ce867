package store

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/state"
)

const abandonedPrefix = StateFile + ".abandoned."

// AbandonedPath returns a new path for an abandoned state.
func AbandonedPath(now time.Time, id string) string {
	return fmt.Sprintf("%s%d.%s", abandonedPrefix, now.UnixMilli(), id)
}

// IsAbandoned reports whether a state file is an abandoned run's.
func IsAbandoned(file string) bool { return strings.HasPrefix(file, abandonedPrefix) }

// Archive puts a finished run's state into the run's own folder. A run with
// the flat layout has no such folder, and gets one named id.
func (l *Locked) Archive(r *state.Run, id string) error {
	return l.Retire(path.Join(state.Folder, "runs", cmp.Or(r.ID, id), "state.json"))
}

// Retire moves state.json to another path, and leaves the checkout with no run.
func (l *Locked) Retire(to string) error {
	name := nameOf(StateFile)
	if _, err := l.SetAside(to); err != nil {
		return err
	}
	if err := l.retireState(name, nameOf(to)); err != nil {
		return err
	}
	return cmp.Or(l.home.Sync(append(l.unsynced, ".")...), l.unlink(name), l.Confirm())
}

// retireState also gets rid of what MoveIn leaves alone, such as a pipe.
func (l *Locked) retireState(name, to string) error {
	dir, err := l.folderWith(name)
	if err != nil {
		return err
	}
	if dir != l.home {
		_, err := dir.SetAside(name)
		return err
	}
	return l.home.Move(name, to)
}

// Past lists the state files of finished and abandoned runs.
func (s *Store) Past() []string {
	var files []string
	for _, name := range s.glob("runs/*/state.json", nameOf(abandonedPrefix)+"*") {
		if !strings.HasSuffix(name, ".audit.json") {
			files = append(files, state.Folder+"/"+name)
		}
	}
	return files
}

// EarlierVersions lists the versions of a file that were set aside, oldest first.
func (s *Store) EarlierVersions(file string) []string {
	var files []string
	for _, name := range s.glob(nameOf(file) + ".bak.*") {
		files = append(files, state.Folder+"/"+name)
	}
	return files
}

// glob lists the names in the home and the real ones in .apnea/ that match.
func (s *Store) glob(patterns ...string) []string {
	visible, _ := s.openVisible() // A folder that cannot be read has nothing to list.
	var names []string
	for _, dir := range []*disk.Dir{s.openHome(), visible} {
		if dir == nil {
			continue
		}
		for _, pattern := range patterns {
			found, _ := fs.Glob(dir.FS(), pattern)
			names = append(names, slices.DeleteFunc(found, func(name string) bool { return dir == visible && !isReal(dir, name) })...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
