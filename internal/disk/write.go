package disk

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"strconv"
	"sync"
	"syscall"
)

// WriteAtomic replaces a file atomically and durably: temporary file, fsync, rename,
// fsync of the folder. It makes missing folders.
func (d *Dir) WriteAtomic(name string, data []byte) error {
	staged, err := d.Stage(name, data)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := d.Sync(staged.Temp); err != nil {
		return err
	}
	return staged.Publish()
}

// Staged is a file that is written but not yet in place. Sync Temp, perhaps
// together with other files, before Publish.
type Staged struct {
	Temp string
	dir  *Dir
	name string
}

// Stage writes data beside name.
func (d *Dir) Stage(name string, data []byte) (*Staged, error) {
	return d.stage(name, "."+strconv.FormatUint(rand.Uint64(), 36), data)
}

// Restage is Stage for a writer whose lock keeps all others out. It replaces
// what a killed one left, so that nothing piles up.
func (d *Dir) Restage(name string, data []byte) (*Staged, error) { return d.stage(name, "", data) }

func (d *Dir) stage(name, unique string, data []byte) (*Staged, error) {
	temp := path.Join(path.Dir(name), "."+path.Base(name)+unique+".tmp")
	s := &Staged{Temp: temp, dir: d, name: name}
	s.Discard()
	if err := d.WriteNoSync(temp, data); err != nil {
		s.Discard()
		return nil, err
	}
	return s, nil
}

// Publish renames the file into place and syncs its folder.
func (s *Staged) Publish() error {
	if err := s.dir.Rename(s.Temp, s.name); err != nil {
		return err
	}
	s.Temp = ""
	return s.dir.Sync(path.Dir(s.name))
}

// Discard removes the temporary file, unless it was published.
func (s *Staged) Discard() {
	if s.Temp != "" {
		_ = s.dir.Remove(s.Temp)
	}
}

// WriteNoSync writes a file in place, with no sync. It makes missing folders.
func (d *Dir) WriteNoSync(name string, data []byte) error {
	f, err := d.OpenIn(name, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

// OpenIn opens a file with the given flags, and makes it and its folders if
// they are missing.
func (d *Dir) OpenIn(name string, flag int) (*os.File, error) {
	flag |= os.O_CREATE | syscall.O_NONBLOCK
	f, err := d.OpenFile(name, flag, 0o666)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := d.MakeDir(path.Dir(name)); err != nil {
		return nil, err
	}
	return d.OpenFile(name, flag, 0o666)
}

// MakeDir makes a folder and its parents durably.
func (d *Dir) MakeDir(name string) error {
	var parents []string
	for dir := name; !d.Exists(dir) && dir != path.Dir(dir); dir = path.Dir(dir) {
		parents = append(parents, path.Dir(dir))
	}
	if len(parents) == 0 {
		return nil
	}
	if err := d.MkdirAll(name, 0o777); err != nil {
		return err
	}
	return d.Sync(parents...)
}

// Sync flushes files and folders, all at once so that they share the wait.
// Links and special files have nothing to flush.
func (d *Dir) Sync(names ...string) error {
	if len(names) == 0 {
		return nil
	}
	errs := make([]error, len(names))
	var wg sync.WaitGroup
	for i := 1; i < len(names); i++ {
		wg.Go(func() { errs[i] = d.sync(names[i]) })
	}
	errs[0] = d.sync(names[0])
	wg.Wait()
	return cmp.Or(errs...)
}

func (d *Dir) sync(name string) error {
	f, err := d.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		if info, lerr := d.Lstat(name); lerr == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return nil
		}
		return err
	}
	defer f.Close()
	if err := f.Sync(); !errors.Is(err, syscall.EINVAL) {
		return err
	}
	return nil
}
