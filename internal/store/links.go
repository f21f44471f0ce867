package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/state"
	"apnea/internal/text"
)

const ignoreFile = ".gitignore"

// CreateVisible makes .apnea/, and hides it from git and jj before anything else
// is written there.
func (s *Store) CreateVisible() error {
	_, err := s.createVisible()
	return err
}

func (s *Store) createVisible() (*disk.Dir, error) {
	visible, err := s.openVisible()
	if visible == nil && err == nil {
		if err := os.Mkdir(filepath.Join(s.root, state.Folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		visible, err = s.openVisible()
	}
	if visible == nil {
		return nil, errors.Join(fmt.Errorf("cannot make %s in %s", state.Folder, s.root), err)
	}
	return visible, ignoreEverything(visible)
}

func ignoreEverything(visible *disk.Dir) error {
	rules, err := visible.Read(ignoreFile)
	switch {
	case slices.Contains(strings.Split(text.Decode(rules), "\n"), "*"):
		return nil
	case len(rules) > 0:
		// The user's own rules come later, so their exceptions still hold.
		return visible.WriteAtomic(ignoreFile, []byte("*\n"+text.Decode(rules)))
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	// It is written in place, since nothing would hide a temporary file yet.
	if err := visible.WriteNoSync(ignoreFile, []byte("*\n")); err != nil {
		_ = visible.Remove(ignoreFile) // jj would track an empty one.
		return err
	}
	return nil
}

// Relink makes .apnea/ show what the home holds, whatever has been deleted there.
// Nothing is synced, since it can always be done again.
func (l *Locked) Relink() error {
	visible, err := l.createVisible()
	if err != nil {
		return err
	}
	if err := l.keepConfig(visible); err != nil {
		return err
	}
	if err := l.linkEntries(visible, "."); err != nil {
		return fmt.Errorf("link %s to the run's files: %w", state.Folder, err)
	}
	return nil
}

// linkEntries links each entry of one of the home's folders. Where .apnea/ has a
// real folder of that name, as for files that the repository tracks, it goes on
// inside that.
func (l *Locked) linkEntries(visible *disk.Dir, folder string) error {
	entries, err := l.home.List(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") || name == stopFile {
			continue
		}
		err := visible.LinkTo(l.home.Path(name), visibleName(name))
		if errors.Is(err, fs.ErrExist) {
			err = nil
			if entry.IsDir() && isRealFolder(visible, name) {
				err = l.linkEntries(visible, name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isRealFolder(visible *disk.Dir, name string) bool {
	info, err := visible.Lstat(name)
	return err == nil && info.IsDir()
}

// unlink removes the link to a file that has left the home, since a write through
// it would fail or go astray.
func (l *Locked) unlink(name string) error {
	visible, err := l.openVisible()
	if visible == nil || isReal(visible, name) {
		return err
	}
	return removeIfThere(visible, name)
}
