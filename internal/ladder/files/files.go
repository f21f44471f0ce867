// Package files moves trees of files between folders, commits and archives,
// and writes JSON for people to read.
package files

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"apnea/internal/disk"
)

// File is a regular file or a link, whose Body is its target. Body can be read
// only during the visit.
type File struct {
	Name string
	// Mode is Plain, Executable or Link.
	Mode fs.FileMode
	Size int64
	Body io.Reader
}

// The modes that git tells apart.
const (
	Plain      fs.FileMode = 0o644
	Executable fs.FileMode = 0o755
	Link                   = fs.ModeSymlink
)

// Tree shows each of its files to visit, and stops at the first error.
type Tree func(visit func(File) error) error

// Bytes makes a plain file.
func Bytes(name, content string) File {
	return File{Name: name, Mode: Plain, Size: int64(len(content)), Body: strings.NewReader(content)}
}

// Walk lists a folder's files and links in name order, without .git, .jj and
// .DS_Store. A missing folder has none.
func Walk(dir string, visit func(name string, entry fs.DirEntry) error) error {
	var walk func(folder string) error
	walk = func(folder string) error {
		entries, err := os.ReadDir(filepath.Join(dir, folder))
		if folder == "" && errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		for i := 0; err == nil && i < len(entries); i++ {
			entry := entries[i]
			name := path.Join(folder, entry.Name())
			switch {
			case isNeverCopied(entry.Name()):
			case entry.IsDir():
				err = walk(name)
			case entry.Type().IsRegular() || entry.Type() == Link:
				err = visit(name, entry)
			}
		}
		return err
	}
	return walk("")
}

func isNeverCopied(name string) bool {
	return strings.EqualFold(name, ".git") || name == ".jj" || name == ".DS_Store"
}

// Folder is the tree of what Walk finds.
func Folder(dir string) Tree {
	return func(visit func(File) error) error {
		return Walk(dir, func(name string, _ fs.DirEntry) error { return Visit(dir, name, visit) })
	}
}

// Visit shows one file of a folder.
func Visit(dir, name string, visit func(File) error) error {
	full := filepath.Join(dir, name)
	info, err := os.Lstat(full)
	if err != nil {
		return err
	}
	if info.Mode().Type() == Link {
		target, err := os.Readlink(full)
		if err != nil {
			return err
		}
		link := Bytes(name, target)
		link.Mode = Link
		return visit(link)
	}
	body, err := os.Open(full)
	if err != nil {
		return err
	}
	defer body.Close()
	return visit(File{Name: name, Mode: modeOf(info.Mode()), Size: info.Size(), Body: body})
}

func modeOf(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return Executable
	}
	return Plain
}

// Hash returns a SHA-256, in hex, of the files' names, modes and content. Stored
// runs identify their case by it, so its value for a tree must never change.
func (t Tree) Hash() (string, error) {
	hash := sha256.New()
	err := t(func(f File) error {
		fmt.Fprintf(hash, "%q %o %d\n", f.Name, uint32(f.Mode), f.Size)
		_, err := io.Copy(hash, f.Body)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// CopyTo writes the tree over a folder, which it makes if need be.
func (t Tree) CopyTo(dir string) error {
	to, err := disk.Create(dir)
	if err != nil {
		return err
	}
	defer to.Close()
	return t(func(f File) error { return Place(to, f) })
}

// Place writes a file, and removes whatever is in its way: a link that stands
// where a folder should be is never followed.
func Place(dir *disk.Dir, f File) error {
	if !fs.ValidPath(strings.ToValidUTF8(f.Name, "?")) || f.Name == "." {
		return fmt.Errorf("%q is not a path within a folder", f.Name)
	}
	if slices.ContainsFunc(strings.Split(f.Name, "/"), isNeverCopied) {
		return nil
	}
	if err := forceFolder(dir, path.Dir(f.Name)); err != nil {
		return err
	}
	if err := dir.RemoveAll(f.Name); err != nil {
		return err
	}
	if f.Mode == Link {
		target, err := io.ReadAll(io.LimitReader(f.Body, 4096))
		return cmp.Or(err, dir.Symlink(string(target), f.Name))
	}
	out, err := dir.OpenFile(f.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.Mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, f.Body)
	return cmp.Or(err, out.Close())
}

// forceFolder makes a folder and its parents, in place of any file or link there.
func forceFolder(dir *disk.Dir, folder string) error {
	if folder == "." {
		return nil
	}
	if err := forceFolder(dir, path.Dir(folder)); err != nil {
		return err
	}
	if info, err := dir.Lstat(folder); err == nil && info.IsDir() {
		return nil
	}
	return cmp.Or(dir.RemoveAll(folder), dir.Mkdir(folder, 0o777))
}

// Destroy removes a folder, even where a program has made parts of it read-only.
func Destroy(dir string) error { return disk.RemoveTree(dir) }
