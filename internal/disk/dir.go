// Package disk gives confined, bounded and durable access to a folder.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"apnea/internal/fault"
)

// MaxFile is the largest state, configuration or artifact file that is read.
const MaxFile = 16 << 20

// Dir is a folder that no name, link or ".." leads out of. Names use slashes.
type Dir struct{ *os.Root }

// Open opens an existing folder.
func Open(dir string) (*Dir, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Dir{root}, nil
}

// Create opens a folder, and makes it first if need be.
func Create(dir string) (*Dir, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return Open(dir)
}

// Path returns the path of name for other programs to use.
func (d *Dir) Path(name string) string { return filepath.Join(d.Name(), name) }

// Exists reports whether anything has this name.
func (d *Dir) Exists(name string) bool {
	_, err := d.Lstat(name)
	return err == nil
}

// Read returns a regular file of at most MaxFile bytes.
func (d *Dir) Read(name string) ([]byte, error) {
	return readBounded(d.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0))
}

// ReadFile is Read for a path that the user named.
func ReadFile(path string) ([]byte, error) {
	return readBounded(os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0))
}

func readBounded(f *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fault.New(fault.BadFile, "%s is not a regular file; move it away", f.Name())
	}
	if info.Size() > MaxFile {
		return nil, fault.New(fault.BadFile, "%s is larger than the limit of 16 MiB; shorten it or move it away", f.Name())
	}
	buf := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	_, err = buf.ReadFrom(io.LimitReader(f, MaxFile))
	return buf.Bytes(), err
}

// List returns a folder's entries in name order; a missing folder is empty.
func (d *Dir) List(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(d.FS(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// SetAside renames whatever is in the way to <name>.bak.<ms>, and returns the
// new name, or "" if nothing was there.
func (d *Dir) SetAside(name string) (string, error) {
	if !d.Exists(name) {
		return "", nil
	}
	for ms := time.Now().UnixMilli(); ; ms++ {
		if aside := fmt.Sprintf("%s.bak.%d", name, ms); !d.Exists(aside) {
			return aside, d.Move(name, aside)
		}
	}
}

// Move renames durably.
func (d *Dir) Move(from, to string) error {
	if err := d.MakeDir(path.Dir(to)); err != nil {
		return err
	}
	if err := d.Sync(from); err != nil {
		return err
	}
	if err := d.Rename(from, to); err != nil {
		return err
	}
	return d.Sync(path.Dir(to))
}
