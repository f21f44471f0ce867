// Package store knows where a checkout's files live, and keeps them: the state,
// its side files, the journal and the locks.
//
// A run names a file by a path under .apnea/. The file itself is in the
// checkout's home, a folder under apnea/ in git's common directory, and .apnea/
// holds only links to it. Real files do turn up in .apnea/: an older apnea kept
// everything there, and an agent may write there after the links were deleted.
// They are read where they lie until the next holder of the lock moves them in.
package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// The documented files at the top of .apnea/.
const (
	StateFile  = state.Folder + "/state.json"
	ConfigFile = state.Folder + "/config.json"
)

// Store is one checkout's files, which need not exist yet. Changing a run takes
// a Locked.
type Store struct {
	// root is the checkout. It is "" for one that has been removed.
	root string
	// homePath is "" for a linked checkout that has never held a run.
	homePath string
	// shared and linked are the folders that package vcs names.
	shared, linked string

	home, visible *disk.Dir
	visibleInfo   fs.FileInfo
}

// Close releases the folders.
func (s *Store) Close() {
	for _, dir := range []**disk.Dir{&s.home, &s.visible} {
		if *dir != nil {
			_ = (*dir).Close()
			*dir = nil
		}
	}
}

// openHome returns the checkout's home, or nil if it has none yet.
func (s *Store) openHome() *disk.Dir {
	if s.home == nil && s.findHome() != "" {
		s.home, _ = disk.Open(s.homePath) // A home that cannot be opened is named by the first write.
	}
	return s.home
}

// openVisible returns .apnea/ itself, or nil if there is none. `git clean` may
// delete that folder at any time, so a handle is kept only while it is current.
func (s *Store) openVisible() (*disk.Dir, error) {
	if s.root == "" {
		return nil, nil
	}
	folder := filepath.Join(s.root, state.Folder)
	info, err := os.Lstat(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fault.New(fault.BadFile, "%s must be a folder, not a link or a file; move it away", folder)
	case s.visible != nil && os.SameFile(info, s.visibleInfo):
		return s.visible, nil
	case s.visible != nil:
		_ = s.visible.Close()
	}
	s.visibleInfo = info
	s.visible, err = disk.Open(folder)
	return s.visible, err
}

// folderWith returns the folder that holds a name: the home, or else .apnea/. It
// returns an error that is fs.ErrNotExist if neither does.
func (s *Store) folderWith(name string) (*disk.Dir, error) {
	inHome := func() bool { return s.openHome() != nil && s.home.Exists(name) }
	if inHome() {
		return s.home, nil
	}
	visible, err := s.openVisible()
	switch {
	case err != nil:
		return nil, err
	case isReal(visible, name) && !s.copiedBefore(visible, name):
		return visible, nil
	case inHome(): // It has just been moved in.
		return s.home, nil
	}
	return nil, &fs.PathError{Op: "open", Path: state.Folder + "/" + name, Err: fs.ErrNotExist}
}

// isReal reports whether a name in .apnea/ exists, and is reached by no link.
func isReal(visible *disk.Dir, name string) bool {
	if visible == nil {
		return false
	}
	info, err := visible.Lstat(name)
	return err == nil && info.Mode()&fs.ModeSymlink == 0
}

// nameOf returns a run's path as it is called within the home or .apnea/.
func nameOf(file string) string {
	if file == state.Folder {
		return "."
	}
	return strings.TrimPrefix(file, state.Folder+"/")
}

// RealPath returns where a file is in the home, for other programs to use. Unlike
// the path through .apnea/, it outlasts `git clean`.
func (s *Store) RealPath(file string) string { return filepath.Join(s.findHome(), nameOf(file)) }

// Read returns a regular file of at most 16 MiB.
func (s *Store) Read(file string) ([]byte, error) {
	name := nameOf(file)
	if home := s.openHome(); home != nil {
		if data, err := home.Read(name); !errors.Is(err, fs.ErrNotExist) {
			return data, err
		}
	}
	dir, err := s.folderWith(name)
	if err != nil {
		return nil, err
	}
	return dir.Read(name)
}

// ReadText returns a file that a person or an agent wrote.
func (s *Store) ReadText(file string) (string, error) {
	data, err := s.Read(file)
	return text.Decode(data), err
}

// Stat describes whatever is at a path, and follows no link.
func (s *Store) Stat(file string) (fs.FileInfo, error) {
	dir, err := s.folderWith(nameOf(file))
	if err != nil {
		return nil, err
	}
	return dir.Lstat(nameOf(file))
}

// Exists reports whether anything is at this path.
func (s *Store) Exists(file string) bool {
	_, err := s.folderWith(nameOf(file))
	return err == nil
}

// AgentsFolder returns the folder of a run's agent records, and its name there.
// An agent that an older apnea started keeps its record in .apnea/ until it ends.
func (s *Store) AgentsFolder(r *state.Run) (*disk.Dir, string) {
	name := nameOf(r.Dir() + "/" + agentsFolder)
	visible, _ := s.openVisible() // The run has been read, so the folder is sound.
	if isReal(visible, name) || s.openHome() == nil {
		return visible, name
	}
	return s.home, name
}

const agentsFolder = "agents"

// runFolder is where the few writes that need no lock go: beside the state.
func (s *Store) runFolder() (*disk.Dir, error) {
	dir, err := s.folderWith(nameOf(StateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s.folderWith(".")
	}
	return dir, err
}

// WriteExport writes a file for another program to read, which no state relies
// on, and returns its path.
func (s *Store) WriteExport(file string, data []byte) (string, error) {
	dir, err := s.runFolder()
	if err != nil {
		return "", err
	}
	return dir.Path(nameOf(file)), dir.WriteNoSync(nameOf(file), data)
}
