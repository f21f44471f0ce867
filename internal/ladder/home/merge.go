package home

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/ledger"
)

// incomingName is where a copy from another file system grows until it is whole.
const incomingName = ".incoming"

// merger moves files from one store into another, while both are locked. At any
// moment each file is whole in one store or in both, so a merge can be repeated.
type merger struct{ from, to *disk.Dir }

// hasClash reports whether one name would mean two things in the merged store.
func (m merger) hasClash(names []string) (bool, error) {
	differ, err := m.anyDiffers(names)
	if differ || err != nil {
		return differ, err
	}
	return ledger.Contradict(m.from, m.to), nil
}

// anyDiffers compares the cases, runs and documents that both stores have.
func (m merger) anyDiffers(names []string) (bool, error) {
	for _, name := range names {
		if name == ledger.QueueFile || !m.to.Exists(name) {
			continue
		}
		differs, err := m.entryDiffers(name)
		if differs || err != nil {
			return differs, err
		}
	}
	return false, nil
}

func (m merger) entryDiffers(name string) (bool, error) {
	// Such a folder only collects things that each stand alone.
	isCollection := slices.Contains(storeEntries(), name) || path.Dir(name) == ledger.CasesFolder
	if isCollection && m.bothFolders(name) {
		children, err := childNames(m.from, name)
		if err != nil {
			return false, err
		}
		return m.anyDiffers(children)
	}
	same, err := m.sameContent(name)
	return !same, err
}

func (m merger) bothFolders(name string) bool {
	return isFolder(m.from.Path(name)) && isFolder(m.to.Path(name))
}

func (m merger) sameContent(name string) (bool, error) {
	ours, err := contentOf(m.from, name).Hash()
	if err != nil {
		return false, err
	}
	theirs, err := contentOf(m.to, name).Hash()
	return ours == theirs, err
}

func contentOf(dir *disk.Dir, name string) files.Tree {
	if isFolder(dir.Path(name)) {
		return files.Folder(dir.Path(name))
	}
	return func(visit func(files.File) error) error { return files.Visit(dir.Name(), name, visit) }
}

func (m merger) mergeAll(names []string) error {
	// The index of runs would lack the new ones.
	if err := m.to.RemoveAll(ledger.CacheFolder); err != nil {
		return err
	}
	return m.mergeEach(names)
}

func (m merger) mergeEach(names []string) error {
	for _, name := range names {
		if err := m.mergeEntry(name); err != nil {
			return err
		}
	}
	return nil
}

func (m merger) mergeEntry(name string) error {
	switch {
	case !m.to.Exists(name):
		return m.moveAs(name, name)
	case m.bothFolders(name):
		children, err := childNames(m.from, name)
		if err != nil {
			return err
		}
		if err := m.mergeEach(children); err != nil {
			return err
		}
		return m.from.Remove(name)
	case name == ledger.QueueFile:
		if err := ledger.MergeQueue(m.from, m.to); err != nil {
			return err
		}
		return m.from.Remove(name)
	}
	same, err := m.sameContent(name)
	if err != nil {
		return err
	}
	if same {
		return m.from.RemoveAll(name)
	}
	// It was copied before a crash, and the copy has been changed since.
	return m.moveAs(name, fmt.Sprintf("%s.bak.%d", name, time.Now().UnixMilli()))
}

// moveAs makes a file or a folder appear whole under its new name.
func (m merger) moveAs(name, newName string) error {
	if err := m.to.MakeDir(path.Dir(newName)); err != nil {
		return err
	}
	err := os.Rename(m.from.Path(name), m.to.Path(newName))
	if err == nil {
		return m.to.Sync(path.Dir(newName))
	}
	if !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if err := m.to.RemoveAll(incomingName); err != nil {
		return err
	}
	if err := m.copyTree(name, incomingName); err != nil {
		return err
	}
	if err := m.to.Move(incomingName, newName); err != nil {
		return err
	}
	return files.Destroy(m.from.Path(name))
}

// copyTree copies a file, a link or a folder durably.
func (m merger) copyTree(name, copyName string) error {
	info, err := m.from.Lstat(name)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return m.to.CopyFrom(m.from, name, copyName)
	case info.Mode().Type() == files.Link:
		target, err := m.from.Readlink(name)
		return cmp.Or(err, m.to.Symlink(target, copyName))
	case !info.IsDir():
		return nil // A socket or a pipe has no content.
	}
	children, err := childNames(m.from, name)
	if err := cmp.Or(err, m.to.Mkdir(copyName, 0o777)); err != nil {
		return err
	}
	for _, child := range children {
		if err := m.copyTree(child, copyName+strings.TrimPrefix(child, name)); err != nil {
			return err
		}
	}
	return m.to.Sync(copyName)
}

// childNames lists a folder's entries, each with the folder's name in front.
func childNames(dir *disk.Dir, folder string) ([]string, error) {
	entries, err := dir.List(folder)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = path.Join(folder, entry.Name())
	}
	return names, err
}
