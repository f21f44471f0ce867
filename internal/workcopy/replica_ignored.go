package workcopy

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/evidence"
)

// A replica gets copies of this much; see lend for the rest.
const (
	mostCopiedBytes = 1 << 30
	mostCopiedFiles = 50_000
)

// lender gives a replica the working copy's ignored files.
type lender struct {
	original, replica    *disk.Dir
	bytesLeft, filesLeft int64
}

func newLender(original, replica string) (*lender, error) {
	from, err := disk.Open(original)
	if err != nil {
		return nil, err
	}
	to, err := disk.Open(replica)
	if err != nil {
		return nil, errors.Join(err, from.Close())
	}
	return &lender{original: from, replica: to, bytesLeft: mostCopiedBytes, filesLeft: mostCopiedFiles}, nil
}

func (l *lender) close() {
	_ = l.original.Close()
	_ = l.replica.Close()
}

// lend links installed dependencies, which do not depend on the tree, and copies
// everything else. Build output is never linked: what a build of another tree
// left there would look newer than the working copy's source, and be trusted.
func (l *lender) lend(name string) error {
	info, err := l.original.Lstat(name)
	// The tree may have a file where the working copy has a folder.
	if err != nil || l.replica.MkdirAll(path.Dir(name), 0o777) != nil || l.replica.Exists(name) && !info.IsDir() {
		return nil
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		return l.repeatLink(name)
	case info.IsDir() && holdsDependencies(l.original, name):
		return l.linkEntries(name)
	case l.reserve(name):
		return l.copyAll(name)
	case !info.IsDir():
		return l.replica.Symlink(l.original.Path(name), name)
	case evidence.IsOutputFolder(path.Base(name)):
		return nil
	default:
		return l.linkEntries(name)
	}
}

func holdsDependencies(root *disk.Dir, folder string) bool {
	return evidence.IsDependencyFolder(path.Base(folder)) || root.Exists(path.Join(folder, "pyvenv.cfg"))
}

// reserve takes a file or a whole folder from the allowance, if it fits.
func (l *lender) reserve(name string) bool {
	bytes := l.bytesLeft
	files := l.filesLeft
	_ = fs.WalkDir(l.original.FS(), name, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && holdsDependencies(l.original, file) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil {
			bytes -= info.Size()
		}
		files--
		if bytes < 0 || files < 0 {
			return fs.SkipAll
		}
		return nil
	})
	if bytes < 0 || files < 0 {
		return false
	}
	l.bytesLeft = bytes
	l.filesLeft = files
	return true
}

// copyAll leaves out what cannot be read, and sockets and the like.
func (l *lender) copyAll(name string) error {
	return fs.WalkDir(l.original.FS(), name, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case entry.IsDir() && holdsDependencies(l.original, file):
			return cmp.Or(l.linkEntries(file), fs.SkipDir)
		case entry.IsDir() && l.replica.MkdirAll(file, 0o777) != nil:
			return fs.SkipDir
		case l.replica.Exists(file):
			return nil
		case entry.Type() == fs.ModeSymlink:
			return l.repeatLink(file)
		case entry.Type().IsRegular():
			return l.copyFile(file)
		default:
			return nil
		}
	})
}

// copyFile keeps the file's time, so that build tools take it for older than
// the source that was just checked out.
func (l *lender) copyFile(name string) error {
	in, err := l.original.Open(name)
	if err != nil {
		return nil
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := l.replica.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Close(), l.replica.Chtimes(name, info.ModTime(), info.ModTime()))
}

// linkEntries makes a real folder of links, so that ignore patterns still match
// it, and a check that empties it deletes only the links. A link that is there
// already is repeated, so that a workspace's package leads into the replica.
func (l *lender) linkEntries(folder string) error {
	entries, err := l.original.List(folder)
	if err != nil || l.replica.MkdirAll(folder, 0o777) != nil {
		return nil
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case entry.Name() == ".git":
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), "@") || entry.Name() == ".bin" || l.replica.Exists(name)):
			err = l.linkEntries(name)
		case l.replica.Exists(name):
		case entry.Type() == fs.ModeSymlink:
			err = l.repeatLink(name)
		default:
			err = l.replica.Symlink(l.original.Path(name), name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lender) repeatLink(name string) error {
	target, err := l.original.Readlink(name)
	if err != nil {
		return nil // It has just been deleted.
	}
	return l.replica.Symlink(target, name)
}
