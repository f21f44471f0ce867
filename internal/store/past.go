package store

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"apnea/internal/state"
)

const abandonedPrefix = StateFile + ".abandoned."

// AbandonedName returns a new path for an abandoned state.
func AbandonedName(now time.Time, id string) string {
	return fmt.Sprintf("%s%d.%s", abandonedPrefix, now.UnixMilli(), id)
}

// IsAbandoned reports whether a state file is an abandoned run's.
func IsAbandoned(file string) bool { return strings.HasPrefix(file, abandonedPrefix) }

// Archive puts a finished run's state into the run's own folder. A run with
// the flat layout has no such folder, and gets one named id.
func (s *Store) Archive(r *state.Run, id string) error {
	if r.ID != "" {
		id = r.ID
	}
	return s.Retire(path.Join(state.Folder, "runs", id, "state.json"))
}

// Retire moves state.json to another path, and leaves the repository with no
// run.
func (s *Store) Retire(to string) error {
	if _, err := s.Clear(to); err != nil {
		return err
	}
	if err := s.dir.Move(Name(StateFile), Name(to)); err != nil {
		return err
	}
	return s.dir.Sync(".")
}

// Past lists the state files of finished and abandoned runs.
func (s *Store) Past() ([]string, error) {
	dir, err := s.Dir()
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(dir.FS(), "runs/*/state.json")
	if err != nil {
		return nil, err
	}
	abandoned, err := fs.Glob(dir.FS(), Name(abandonedPrefix)+"*")
	var files []string
	for _, name := range append(names, abandoned...) {
		if !strings.HasSuffix(name, ".audit.json") {
			files = append(files, state.Folder+"/"+name)
		}
	}
	return files, err
}
