package home

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/ladder/ledger"
)

const (
	// moveLock lies in the shared folder, and lets one store move in at a time.
	moveLock = "ladders.lock"
	// intentFile lies in a store that is partly moved, and names the store that
	// it goes into. The rest must follow, whatever has changed there since.
	intentFile = ".moving-to"
)

// oldStore is a real folder at .apnea/ladders.
type oldStore struct {
	*disk.Dir
	checkout checkout
	tracked  trackedNames
}

// moveIn moves what it may of .apnea/ladders into the shared folder, and returns
// the place to use. That is the old one for as long as the store cannot move.
func (c checkout) moveIn(ctx context.Context, tracked trackedNames) (Place, error) {
	inPlace := Place{Dir: c.visible}
	if tracked.hasResults() {
		return inPlace, nil
	}
	sharedFolder, err := disk.Create(filepath.Dir(c.shared))
	if err != nil {
		return Place{}, err
	}
	defer sharedFolder.Close()
	lock, err := sharedFolder.Lock(ctx, moveLock)
	if err != nil {
		return Place{}, err
	}
	defer lock.Release()
	// Another command may have moved the store while this one waited.
	if isFolder(c.visible) {
		dir, err := disk.Open(c.visible)
		if err != nil {
			return Place{}, err
		}
		defer dir.Close()
		moved, err := oldStore{Dir: dir, checkout: c, tracked: tracked}.moveOut(ctx)
		if !moved || err != nil {
			return inPlace, err
		}
	}
	place := c.currentPlace()
	if len(tracked) == 0 {
		return place, nil
	}
	place.Tracked = c.visible
	if tracked.has(ledger.CasesFolder) {
		place.TrackedCases = filepath.Join(c.visible, ledger.CasesFolder)
	}
	return place, place.Create()
}

// moveOut reports false if the store must stay where it is for now.
func (old oldStore) moveOut(ctx context.Context) (moved bool, err error) {
	names, err := old.namesToMove()
	if err != nil {
		return false, err
	}
	if len(names) == 0 {
		return true, old.removeRemains()
	}
	lock, err := old.Lock(ctx, ledger.LockFile)
	if err != nil {
		return false, err
	}
	defer lock.Release()
	if old.isBeingWorked() {
		return false, nil
	}
	// The command that held the lock may have added files.
	names, err = old.namesToMove()
	if err != nil {
		return false, err
	}
	if err := old.makeLinksAbsolute(names); err != nil {
		return false, err
	}
	for _, destination := range old.destinations() {
		moved, err := old.moveTo(ctx, destination, names)
		if moved || err != nil {
			return moved, err
		}
	}
	return false, nil
}

// namesToMove lists the files and folders that leave, in a safe order.
func (old oldStore) namesToMove() ([]string, error) {
	var names []string
	for _, name := range storeEntries() {
		switch {
		case !old.Exists(name) || old.checkout.isOwnLink(old.Path(name)):
		case !old.tracked.has(name):
			names = append(names, name)
		case name != ledger.CasesFolder && old.Exists(ledger.LockFile):
			// The lock shows that an older apnea wrote its own documents among the
			// tracked ones. Anything else beside tracked files is about to be committed.
			documents, err := old.List(name)
			if err != nil {
				return nil, err
			}
			for _, document := range documents {
				names = append(names, path.Join(name, document.Name()))
			}
		}
	}
	if len(old.tracked) > 0 {
		return slices.DeleteFunc(names, old.tracked.has), nil
	}
	// The folder itself is to go, so the user's own files in it leave too.
	entries, err := old.List(".")
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(storeEntries(), name) && !slices.Contains(disposableEntries(), name) {
			names = append(names, name)
		}
	}
	return names, err
}

// disposableEntries lists what is of no use once a store's content has left it.
func disposableEntries() []string {
	return []string{ledger.CacheFolder, ledger.LockFile, intentFile, ignoreFile}
}

// isBeingWorked reports whether a runner or a worker holds a lock in a job's
// folder, or a runner may be waiting out a rate limit.
func (old oldStore) isBeingWorked() bool {
	locked := false
	_ = fs.WalkDir(old.FS(), ledger.JobsFolder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			held, _ := old.Held(name) // What cannot be opened is not held.
			locked = locked || held
		}
		return nil
	})
	jobs, _ := ledger.ReadQueue(old.Dir) // No runner works a queue that cannot be read.
	return locked || slices.ContainsFunc(jobs, func(job *ledger.Job) bool { return job.NotBefore.After(time.Now()) })
}

// makeLinksAbsolute rewrites the user's relative links out of the store, which
// would lead astray from its new place. Links within a case's workspace or hidden
// files are that case's content, and stay as they are.
func (old oldStore) makeLinksAbsolute(names []string) error {
	const casePartDepth = 3 // As in cases/SLUG/VERSION/workspace.
	for _, name := range names {
		var err error
		switch {
		case isLink(old.Path(name)):
			err = old.makeLinkAbsolute(name)
		case isFolder(old.Path(name)) && strings.HasPrefix(name, ledger.CasesFolder) && strings.Count(name, "/") < casePartDepth:
			children, listErr := childNames(old.Dir, name)
			err = cmp.Or(listErr, old.makeLinksAbsolute(children))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (old oldStore) makeLinkAbsolute(name string) error {
	target, err := old.Readlink(name)
	if err != nil || filepath.IsAbs(target) || filepath.IsLocal(filepath.Join(path.Dir(name), target)) {
		return err
	}
	temp := path.Join(ledger.CacheFolder, "link.tmp")
	if err := cmp.Or(old.MakeDir(ledger.CacheFolder), old.RemoveAll(temp)); err != nil {
		return err
	}
	if err := old.Symlink(filepath.Join(realPath(old.Name()), path.Dir(name), target), temp); err != nil {
		return err
	}
	return old.Move(temp, name)
}

// destinations lists the stores to try, in order.
func (old oldStore) destinations() []string {
	stores := []string{old.checkout.storeFolder(), old.checkout.separate}
	intent, _ := old.Read(intentFile) // There is none unless a move was cut short.
	if string(intent) == filepath.Base(old.checkout.separate) {
		return stores[1:]
	}
	return slices.Compact(stores)
}

// moveTo reports false, and moves nothing, if the two stores clash.
func (old oldStore) moveTo(ctx context.Context, destination string, names []string) (moved bool, err error) {
	if !exists(destination) && len(old.tracked) == 0 && !old.Exists(intentFile) && !old.hasOwnLinks() {
		err := old.renameWhole(destination)
		if !errors.Is(err, syscall.EXDEV) {
			return err == nil, err
		}
	}
	to, err := disk.Create(destination)
	if err != nil {
		return false, err
	}
	defer to.Close()
	lock, err := to.Lock(ctx, ledger.LockFile)
	if err != nil {
		return false, err
	}
	defer lock.Release()
	m := merger{from: old.Dir, to: to}
	if !old.Exists(intentFile) {
		clash, err := m.hasClash(names)
		if clash || err != nil {
			return false, err
		}
		if err := cmp.Or(syncFolders(filepath.Dir(destination), filepath.Dir(filepath.Dir(destination))), old.WriteAtomic(intentFile, []byte(filepath.Base(destination)))); err != nil {
			return false, err
		}
	}
	if err := m.mergeAll(names); err != nil {
		return false, err
	}
	return true, old.removeRemains()
}

func (old oldStore) hasOwnLinks() bool {
	return slices.ContainsFunc(storeEntries(), func(name string) bool { return old.checkout.isOwnLink(old.Path(name)) })
}

// renameWhole moves the store in one step, which a command of an older apnea that
// waits for its lock does not even notice.
func (old oldStore) renameWhole(destination string) error {
	if err := os.Rename(old.Name(), destination); err != nil {
		return err
	}
	return syncFolders(filepath.Dir(destination), filepath.Dir(filepath.Dir(destination)), filepath.Dir(old.Name()))
}

// removeRemains clears away a store whose content has left, as far as the
// repository does not track it. The folder is removed only if it is empty.
func (old oldStore) removeRemains() error {
	for _, name := range slices.Concat(storeEntries(), disposableEntries()) {
		remains := slices.Contains(disposableEntries(), name) || old.checkout.isOwnLink(old.Path(name))
		stillOfUse := len(old.tracked) > 0 && (name == ignoreFile || isLink(old.Path(name)) && leadsInto(old.Path(name), old.checkout.storeFolder()))
		if remains && !stillOfUse && !old.tracked.has(name) {
			if err := old.RemoveAll(name); err != nil {
				return err
			}
		}
	}
	if len(old.tracked) > 0 {
		return nil
	}
	return os.Remove(old.Name())
}

// leadsInto reports whether a link leads into the folder.
func leadsInto(link, folder string) bool {
	return strings.HasPrefix(realPath(link), realPath(folder)+"/")
}

func syncFolders(folders ...string) error {
	for _, folder := range folders {
		dir, err := disk.Open(folder)
		if err != nil {
			return err
		}
		if err := cmp.Or(dir.Sync("."), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}
