package store

import (
	"cmp"
	"errors"
	"os"
	"path"
	"syscall"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
)

// Revive makes a past run the present one of this checkout, which must have none.
// Its files are in from, which may be this store. After each step the run is still
// found whole, as a past run of one checkout or the other.
func (l *Locked) Revive(from *Store, stateFile string, r *state.Run) error {
	archived := nameOf(path.Join(r.Dir(), "state.json"))
	source, err := from.folderWith(nameOf(stateFile))
	if err != nil {
		return err
	}
	if nameOf(stateFile) != archived {
		if err := source.Move(nameOf(stateFile), archived); err != nil {
			return err
		}
	}
	if source.Name() != l.home.Name() {
		if err := l.moveFolderIn(source, nameOf(r.Dir())); err != nil {
			return err
		}
	}
	return l.home.Move(archived, nameOf(StateFile))
}

func (l *Locked) moveFolderIn(source *disk.Dir, name string) error {
	if err := l.home.MakeDir(path.Dir(name)); err != nil {
		return err
	}
	err := os.Rename(source.Path(name), l.home.Path(name))
	if errors.Is(err, syscall.EXDEV) {
		return fault.New(fault.BadFile, "the run's files are on another file system; move %s to %s, and run the same command again", source.Path(name), l.home.Path(name))
	}
	if err != nil {
		return err
	}
	return cmp.Or(l.home.Sync(path.Dir(name)), source.Sync(path.Dir(name)))
}

// OpenRunFolder opens a run's own folder, for files that its state does not rely on
// and that have a lock of their own. The caller closes it.
func (s *Store) OpenRunFolder(r *state.Run) (*disk.Dir, error) {
	dir, err := s.runFolder()
	if err != nil {
		return nil, err
	}
	return disk.Create(dir.Path(nameOf(r.Dir())))
}
