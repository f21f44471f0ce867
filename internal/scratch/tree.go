package scratch

import (
	"cmp"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sort"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// builder writes objects itself: go-git's Worktree.Add takes time that grows
// with the square of the files, and its package brings SSH and HTTP along.
type builder struct {
	root    string
	store   *filesystem.Storage
	entries []*index.Entry
}

// writeTree stores a folder, and reports whether it holds any file.
func (b *builder) writeTree(folder string) (plumbing.Hash, bool, error) {
	children, err := os.ReadDir(filepath.Join(b.root, folder))
	if err != nil {
		return plumbing.ZeroHash, false, err
	}
	var tree object.Tree
	for _, child := range children {
		entry := object.TreeEntry{Name: child.Name(), Mode: filemode.Dir}
		name := path.Join(folder, child.Name())
		kept := true
		switch {
		case strings.EqualFold(child.Name(), ".git"):
			continue
		case child.IsDir():
			entry.Hash, kept, err = b.writeTree(name)
		case child.Type().IsRegular() || child.Type() == fs.ModeSymlink:
			entry.Hash, entry.Mode, err = b.addFile(name, child)
		default:
			continue
		}
		if err != nil {
			return plumbing.ZeroHash, false, err
		}
		if kept {
			tree.Entries = append(tree.Entries, entry)
		}
	}
	sort.Sort(object.TreeEntrySorter(tree.Entries))
	hash, err := b.writeObject(&tree)
	return hash, len(tree.Entries) > 0, err
}

func (b *builder) addFile(name string, child fs.DirEntry) (plumbing.Hash, filemode.FileMode, error) {
	info, err := child.Info()
	if err != nil {
		return plumbing.ZeroHash, filemode.Empty, err
	}
	mode, err := filemode.NewFromOSFileMode(info.Mode())
	if err != nil {
		return plumbing.ZeroHash, mode, err
	}
	hash, err := b.writeBlob(filepath.Join(b.root, name), mode, info.Size())
	b.entries = append(b.entries, &index.Entry{
		Name: name, Hash: hash, Mode: mode, ModifiedAt: info.ModTime(), Size: uint32(info.Size()),
	})
	return hash, mode, err
}

// writeBlob streams a file, which may be larger than memory.
func (b *builder) writeBlob(file string, mode filemode.FileMode, size int64) (plumbing.Hash, error) {
	w, writeHeader, err := b.store.LazyWriter()
	if err != nil {
		return plumbing.ZeroHash, err
	}
	hasher := plumbing.NewHasher(plumbing.BlobObject, size)
	err = writeHeader(plumbing.BlobObject, size)
	if err == nil {
		err = copyContent(io.MultiWriter(w, hasher), file, mode, size)
	}
	return hasher.Sum(), cmp.Or(err, w.Close())
}

func copyContent(w io.Writer, file string, mode filemode.FileMode, size int64) error {
	if mode == filemode.Symlink {
		target, err := os.Readlink(file)
		_, writeErr := io.WriteString(w, target)
		return cmp.Or(err, writeErr)
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.CopyN(w, f, size)
	return err
}

func (b *builder) writeObject(o object.Object) (plumbing.Hash, error) {
	encoded := b.store.NewEncodedObject()
	if err := o.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return b.store.SetEncodedObject(encoded)
}
