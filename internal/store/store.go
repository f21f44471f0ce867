// Package store keeps a repository's .apnea folder: the state, its side files,
// the journal and the locks. Paths are relative to the repository's root, as
// they are in a run, and none leads out of the folder.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// The files at the top of the folder.
const (
	StateFile  = state.Folder + "/state.json"
	ConfigFile = state.Folder + "/config.json"
)

// Store is one .apnea folder, which need not exist yet.
type Store struct {
	root string
	dir  *disk.Dir
}

// Open touches nothing on disk.
func Open(root string) *Store { return &Store{root: root} }

// Close releases the folder.
func (s *Store) Close() {
	if s.dir != nil {
		_ = s.dir.Close()
		s.dir = nil
	}
}

// Dir returns the folder, or an error that is fs.ErrNotExist.
func (s *Store) Dir() (*disk.Dir, error) {
	if s.dir != nil {
		return s.dir, nil
	}
	folder := s.Abs(state.Folder)
	info, err := os.Lstat(folder)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fault.New(fault.BadFile, "%s must be a folder, not a link or a file; move it away", folder)
	}
	s.dir, err = disk.Open(folder)
	return s.dir, err
}

// Init makes the folder, and hides it from git and jj before anything else is
// written there. The methods that write need it to have been called.
func (s *Store) Init() error {
	if err := os.Mkdir(s.Abs(state.Folder), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	dir, err := s.Dir()
	if err != nil {
		return err
	}
	const ignore = ".gitignore"
	rules, err := dir.Read(ignore)
	switch {
	case slices.Contains(strings.Split(text.Decode(rules), "\n"), "*"):
		return nil
	case len(rules) > 0:
		// The user's own rules come later, so their exceptions still hold.
		return dir.Write(ignore, []byte("*\n"+text.Decode(rules)))
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	}
	// In place, since nothing hides a temporary file yet.
	if err := dir.Put(ignore, []byte("*\n")); err != nil {
		_ = dir.Remove(ignore) // jj would track an empty one.
		return err
	}
	root, err := disk.Open(s.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.Sync(".", state.Folder, state.Folder+"/"+ignore)
}

// Abs returns a path for other programs to use.
func (s *Store) Abs(file string) string { return filepath.Join(s.root, file) }

// Name returns a path as it is called within the folder.
func Name(file string) string {
	if file == state.Folder {
		return "."
	}
	return strings.TrimPrefix(file, state.Folder+"/")
}

// Read returns a regular file of at most 16 MiB.
func (s *Store) Read(file string) ([]byte, error) {
	dir, err := s.Dir()
	if err != nil {
		return nil, err
	}
	return dir.Read(Name(file))
}

// Text returns a file that a person or an agent wrote.
func (s *Store) Text(file string) (string, error) {
	data, err := s.Read(file)
	return text.Decode(data), err
}

// Exists reports whether anything is at this path.
func (s *Store) Exists(file string) bool {
	dir, err := s.Dir()
	return err == nil && dir.Exists(Name(file))
}

// Write replaces a file atomically and durably.
func (s *Store) Write(file string, data []byte) error { return s.dir.Write(Name(file), data) }

// Put writes a file with no sync. Name it in Save if the state relies on it.
func (s *Store) Put(file string, data []byte) error { return s.dir.Put(Name(file), data) }

// Create opens a file for Put's purpose, to be written as a stream.
func (s *Store) Create(file string) (*os.File, error) {
	return s.dir.OpenIn(Name(file), os.O_WRONLY|os.O_TRUNC)
}

// Remove deletes one of apnea's own marker files, if it is there.
func (s *Store) Remove(file string) error {
	if err := s.dir.Remove(Name(file)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Clear makes room for a new file: its folder exists afterwards, and what was
// in the way is kept under the returned path.
func (s *Store) Clear(file string) (kept string, err error) {
	if err := s.dir.MakeDir(filepath.Dir(Name(file))); err != nil {
		return "", err
	}
	aside, err := s.dir.SetAside(Name(file))
	if err != nil {
		return "", fmt.Errorf("set %s aside: %w", file, err)
	}
	if aside == "" {
		return "", nil
	}
	return state.Folder + "/" + aside, nil
}

// Keep writes a file durably, and sets aside a different one in its way.
func (s *Store) Keep(file, content string) error {
	if old, err := s.Read(file); err == nil && string(old) == content {
		return nil
	}
	if _, err := s.Clear(file); err != nil {
		return err
	}
	return s.Write(file, []byte(content))
}
