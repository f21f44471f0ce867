package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// MoveFrom moves a regular file of another folder, perhaps on another file
// system, to name. After a crash the file is whole in one place or in both.
func (d *Dir) MoveFrom(source *Dir, from, name string) error {
	if err := cmp.Or(d.MakeDir(path.Dir(name)), source.Sync(from)); err != nil {
		return err
	}
	err := os.Rename(source.Path(from), d.Path(name))
	if err == nil {
		return d.Sync(path.Dir(name))
	}
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := d.CopyFrom(source, from, name); err != nil {
		return err
	}
	return source.Remove(from)
}

// CopyFrom copies a regular file of another folder to name, atomically and
// durably, with its permissions and its time.
func (d *Dir) CopyFrom(source *Dir, from, name string) error {
	in, err := source.OpenFile(from, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	staged, err := d.Restage(name, nil)
	if err != nil {
		return err
	}
	defer staged.Discard()
	out, err := d.OpenIn(staged.Temp, os.O_WRONLY)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	err = cmp.Or(err, out.Chmod(info.Mode().Perm()), out.Sync(), out.Close(), d.Chtimes(staged.Temp, info.ModTime(), info.ModTime()))
	if err != nil {
		return err
	}
	return staged.Publish()
}

// LinkTo makes name a relative link to the absolute path target, so that the
// link survives a move of the folder that holds both. It replaces any other
// link, and returns fs.ErrExist if a real file or folder is in the way.
func (d *Dir) LinkTo(target, name string) error {
	if leadsTo(d.Path(name), target) {
		return nil
	}
	// The link's ".." steps start from where its folder really is.
	from, errFrom := filepath.EvalSymlinks(filepath.Dir(d.Path(name)))
	to, errTo := filepath.EvalSymlinks(filepath.Dir(target))
	relative, err := filepath.Rel(from, filepath.Join(to, filepath.Base(target)))
	if err := cmp.Or(errFrom, errTo, err); err != nil {
		return err
	}
	present, err := d.Readlink(name)
	switch {
	case present == relative:
		return nil
	case err == nil:
		if err := d.Remove(name); err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return &fs.PathError{Op: "link", Path: d.Path(name), Err: fs.ErrExist}
	}
	return d.Symlink(relative, name)
}

func leadsTo(link, target string) bool {
	reached, errReached := os.Stat(link)
	wanted, errWanted := os.Stat(target)
	return errReached == nil && errWanted == nil && os.SameFile(reached, wanted)
}
