// Package home finds a repository's ladder store. The store lies in the folder
// that all worktrees share, out of reach of `git clean`, and .apnea/ladders is a
// link to it. A store that is still in .apnea/ladders is moved there.
package home

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

const (
	storeName  = "ladders"
	ignoreFile = ".gitignore"
)

// Place says where the files of a store are.
type Place struct {
	// Dir is the store's folder, which may not exist yet.
	Dir string
	// Tracked is .apnea/ladders if that holds cases or documents that the
	// repository tracks. They are used from there, before any in Dir.
	Tracked string
	// TrackedCases is the folder of cases in Tracked, if it has one.
	TrackedCases string
	// Warning explains why the checkout does not use the store that the others share.
	Warning string
	// link is the path that leads to Dir from the checkout, or "" if none should.
	link    string
	backend state.Backend
}

// checkout is one worktree or workspace, and the places where its store can be.
type checkout struct {
	// visible is its .apnea/ladders.
	visible string
	// shared is the repository's store.
	shared string
	// separate is used only by a checkout whose older store clashed with shared.
	separate string
	backend  state.Backend
}

// Find returns the place of the store that the user named, or with no name that
// of the repository around dir. It moves an older store in, and mends the link.
func Find(ctx context.Context, dir, named string, env proc.Env) (Place, error) {
	root, backend, err := vcs.Locate(dir)
	if err != nil {
		if named == "" {
			named = filepath.Join(dir, state.Folder, storeName)
		}
		return Place{Dir: named}, nil
	}
	c := newCheckout(root, backend)
	if named != "" && named != c.visible {
		return Place{Dir: named}, nil
	}
	place := c.currentPlace()
	switch {
	case isLink(filepath.Dir(c.visible)), isLink(c.visible) && !c.isOwnLink(c.visible):
		// The user keeps the store somewhere else.
		return Place{Dir: c.visible}, nil
	case isFolder(c.visible):
		tracked, err := vcs.Open(root, backend, env).TrackedOwnFiles(ctx)
		if err != nil {
			return Place{}, fmt.Errorf("list the tracked files of %s: %w", c.visible, err)
		}
		place, err = c.moveIn(ctx, trackedInStore(tracked))
		if err != nil {
			return Place{}, fmt.Errorf("move the ladder store out of %s: %w", c.visible, err)
		}
	}
	place.mendLinks()
	return place, nil
}

func newCheckout(root string, backend state.Backend) checkout {
	shared := filepath.Join(vcs.SharedFolder(root, backend), storeName)
	var name string
	switch linked := vcs.LinkedFolder(root, backend); {
	case linked == "":
		name = "main"
	case backend == state.Git:
		name = "worktree-" + filepath.Base(linked)
	default:
		// jj gives a workspace no folder with a name of its own.
		name = fmt.Sprintf("workspace-%.4x", sha256.Sum256([]byte(realPath(root))))
	}
	return checkout{visible: filepath.Join(root, state.Folder, storeName), shared: shared, separate: shared + "-" + name, backend: backend}
}

// storeFolder returns the folder of the store that the checkout uses.
func (c checkout) storeFolder() string {
	if isFolder(c.separate) {
		return c.separate
	}
	return c.shared
}

func (c checkout) currentPlace() Place {
	place := Place{Dir: c.storeFolder(), link: c.visible, backend: c.backend}
	if place.Dir != c.shared {
		place.Warning = fmt.Sprintf("this checkout keeps a ladder store of its own in %s, because a ladder, group or case in it differs from one of the same name in the repository's; "+
			"reach that one with --store %s", c.separate, text.Command(c.shared))
	}
	return place
}

// isOwnLink tells a link that apnea made from one of the user's. Ours leads into
// the shared folder or, once the checkout has been moved, nowhere.
func (c checkout) isOwnLink(path string) bool {
	target, err := os.Readlink(path)
	if err != nil || filepath.IsAbs(target) || !strings.Contains(target, "/apnea/"+storeName) {
		return false
	}
	resolved, err := filepath.EvalSymlinks(path)
	return err != nil || strings.HasPrefix(resolved, realPath(filepath.Dir(c.shared))+"/")
}

// Create makes the store if it is missing. A new one hides from git and jj, so
// that its hidden tests reach no commit by accident.
func (p Place) Create() error {
	if _, err := os.Stat(p.Dir); err == nil {
		return nil
	}
	dir, err := disk.Create(p.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.WriteAtomic(ignoreFile, []byte("*\n")); err != nil {
		return err
	}
	p.mendLinks()
	return nil
}

// Visible returns the path that users know for a file of the store: the one
// through .apnea/ladders, if that leads to it.
func (p Place) Visible(path string) string {
	name, inside := strings.CutPrefix(path, p.Dir+"/")
	if !inside || p.link == "" || !isLink(p.link) {
		return path
	}
	return filepath.Join(p.link, name)
}

// mendLinks makes .apnea/ladders show the store. apnea itself never follows these
// links, so it goes on without them where it cannot write to the checkout.
func (p Place) mendLinks() {
	if p.link == "" || !isFolder(p.Dir) {
		return
	}
	folder, err := p.openHiddenFolder()
	if err != nil {
		return
	}
	defer folder.Close()
	target := realPath(p.Dir)
	if p.Tracked == "" {
		_ = folder.LinkTo(target, storeName)
		return
	}
	for _, name := range storeEntries() {
		if exists(filepath.Join(target, name)) && !exists(filepath.Join(p.link, name)) {
			_ = folder.LinkTo(filepath.Join(target, name), filepath.Join(storeName, name))
		}
	}
}

// openHiddenFolder makes .apnea/ as a run does, ignored by git and jj.
func (p Place) openHiddenFolder() (*disk.Dir, error) {
	root := filepath.Dir(filepath.Dir(p.link))
	runs := store.Open(root, p.backend)
	defer runs.Close()
	if err := runs.CreateVisible(); err != nil {
		return nil, err
	}
	// A relative link starts from where its folder really is.
	return disk.Open(filepath.Join(realPath(root), state.Folder))
}

// realPath resolves the links in a path that exists, and returns any other as it is.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}

// isFolder reports whether the path is a folder, and not a link to one.
func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
