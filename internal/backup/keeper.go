// Package backup keeps copies of the user's files that no commit holds, and puts
// back those that vanish while an agent, a check or a hook is at work.
//
// The copies are plain files in a private folder. They are not in git's objects,
// where an ignored secret does not belong and from where `git gc` would drop them.
package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"apnea/internal/disk"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

// The names in a keeper's folder.
const (
	inventoryFile = "inventory.json"
	// workFile describes the work that is under way. It is empty between two pieces
	// of work, and its time then says when the last one ended.
	workFile = "at-work"
	// copiesFolder has the latest copy of each file, and replacedFolder the earlier
	// versions that work has overwritten.
	copiesFolder   = "latest"
	replacedFolder = "replaced"
)

// Keeper looks after the user's files for one run. Its caller holds the run's lock.
type Keeper struct {
	root, folder string
	repo         vcs.Files
	inventory    inventory
	// saved is the inventory as it is on disk.
	saved []byte
	// bySize finds the copied files of a size. It is made when it is first needed.
	bySize map[int64][]string
}

type inventory struct {
	// IgnoredAtStart lists what was there and ignored when the run began, or went on
	// after a stop.
	IgnoredAtStart []string         `json:"ignored_at_start,omitempty"`
	Files          map[string]*file `json:"files,omitempty"`
	// Staged is what git's index held, beyond the last commit, when it had IndexStamp.
	Staged     map[string]vcs.Version `json:"staged,omitempty"`
	IndexStamp string                 `json:"index_stamp,omitempty"`
	// Stashes are the user's entries in git's stash, and StashedByWork the ids of the others.
	Stashes       []vcs.Stash `json:"stashes,omitempty"`
	StashedByWork []string    `json:"stashed_by_work,omitempty"`
}

// withNames returns the inventory with each path converted. They are saved in
// quotes, since JSON cannot hold a name that is not UTF-8.
func (inv inventory) withNames(convert func(string) string) inventory {
	converted := inv
	converted.IgnoredAtStart = nil
	converted.Files = map[string]*file{}
	converted.Staged = map[string]vcs.Version{}
	for _, name := range inv.IgnoredAtStart {
		converted.IgnoredAtStart = append(converted.IgnoredAtStart, convert(name))
	}
	for name, f := range inv.Files {
		converted.Files[convert(name)] = f
	}
	for name, version := range inv.Staged {
		converted.Staged[convert(name)] = version
	}
	return converted
}

func unquote(quoted string) string {
	name, _ := strconv.Unquote(quoted) // Only save writes these.
	return name
}

// kind says why a file is the user's.
type kind string

const (
	// dirty has uncommitted changes, which stay out of the run's commits.
	dirty kind = "dirty"
	// adopted has uncommitted changes that the next coder is to take over.
	adopted kind = "adopted"
	// late is adopted, but was made while the run was stopped. The coder has not been
	// told of it, so its vanishing is no decision of the coder's.
	late kind = "late"
	// hidden has changes behind assume-unchanged or skip-worktree.
	hidden  kind = "hidden"
	ignored kind = "ignored"
)

type file struct {
	Kind kind `json:"kind"`
	// Stamp changes with the file, and is "" if there is none.
	Stamp string `json:"stamp,omitempty"`
	// Copy is the name of its copy. It is "" for a folder and past the limits.
	Copy string `json:"copy,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Replaced is the folder with the version from before work first changed it.
	Replaced string `json:"replaced,omitempty"`
	// Told says that the user has heard of it vanishing, and Restaged of its staged
	// version being replaced.
	Told     bool `json:"told,omitempty"`
	Restaged bool `json:"restaged,omitempty"`
}

// Work is an agent's turn, or a run of checks or hooks.
type Work struct {
	// Who names it in a message, such as "the coder".
	Who   string `json:"who"`
	Coder bool   `json:"coder,omitempty"`
	// Committed is the commit or tree that the working copy is on, or "".
	Committed string `json:"committed,omitempty"`
	// SharesStash says that the user has another checkout, and may use the stash there.
	SharesStash bool `json:"shares_stash,omitempty"`
	// Tree is the whole working copy before the work, if the caller wants it back.
	Tree state.Tree `json:"tree,omitzero"`
}

// Open reads what a folder holds about the working copy at root. It writes nothing.
func Open(root, folder string, repo vcs.Files) (*Keeper, error) {
	k := &Keeper{root: root, folder: folder, repo: repo, inventory: inventory{Files: map[string]*file{}}}
	data, err := os.ReadFile(k.path(inventoryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return k, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the list of your files: %w", err)
	}
	// Only an inventory with nothing in it is not synced, so an empty file means that.
	if err := json.Unmarshal(data, &k.inventory); err != nil && len(data) > 0 {
		return nil, fmt.Errorf("read %s: %w; move it away, and apnea makes a new one", k.path(inventoryFile), err)
	}
	k.inventory = k.inventory.withNames(unquote)
	k.saved = data
	return k, nil
}

func (k *Keeper) path(elem ...string) string {
	return filepath.Join(k.folder, filepath.Join(elem...))
}

// Started reports whether Start has been called for this folder.
func (k *Keeper) Started() bool { return k.saved != nil }

// IgnoredAtStart lists the files and folders that were there and ignored when the
// run began. A folder's name ends with a slash.
func (k *Keeper) IgnoredAtStart() []string { return k.inventory.IgnoredAtStart }

// HasDirtyFiles reports whether any of the files needs Work.Committed.
func (k *Keeper) HasDirtyFiles() bool {
	for _, f := range k.inventory.Files {
		if f.Kind != ignored {
			return true
		}
	}
	return false
}

// Start lists the user's files at the start of a run. tree holds the tracked files.
// The copies are made by the first Begin.
func (k *Keeper) Start(ctx context.Context, tree string, adoptedFiles []string) error {
	ignoredPaths, err := k.repo.Ignored(ctx, tree)
	if err != nil {
		return err
	}
	hiddenEdits, err := k.repo.HiddenEdits(ctx)
	if err != nil {
		return err
	}
	k.inventory.IgnoredAtStart = ignoredPaths
	k.add(ignored, ignoredPaths)
	k.add(hidden, hiddenEdits)
	k.add(adopted, adoptedFiles)
	return k.save()
}

// FindNewFiles adds the files that the user has made or changed since the last work
// ended. Older ones that are not listed yet are that work's own.
func (k *Keeper) FindNewFiles(ctx context.Context, tree string) error {
	info, err := os.Stat(k.path(workFile))
	if err != nil || info.Size() > 0 {
		return nil
	}
	isOlder := func(path string) bool { return !k.changedAt(path).After(info.ModTime()) }
	ignoredPaths, err := k.repo.Ignored(ctx, tree)
	if err != nil {
		return err
	}
	ignoredPaths = slices.DeleteFunc(ignoredPaths, func(path string) bool { return isOlder(path) || k.inventory.Files[path] != nil })
	k.inventory.IgnoredAtStart = append(k.inventory.IgnoredAtStart, ignoredPaths...)
	k.add(ignored, ignoredPaths)
	uncommitted, err := k.repo.Uncommitted(ctx)
	k.add(late, slices.DeleteFunc(uncommitted, isOlder))
	return err
}

func (k *Keeper) add(why kind, paths []string) {
	for _, path := range paths {
		if k.inventory.Files[path] == nil {
			k.inventory.Files[path] = &file{Kind: why}
		}
	}
}

// Begin brings the copies up to date before work begins. dirtyFiles are the
// uncommitted changes that are the user's at this moment.
func (k *Keeper) Begin(ctx context.Context, work Work, dirtyFiles []string) error {
	k.setDirtyFiles(dirtyFiles)
	if err := k.renewCopies(); err != nil {
		return fmt.Errorf("copy your files: %w", err)
	}
	if err := cmp.Or(k.readIndex(ctx), k.readStash(ctx)); err != nil {
		return err
	}
	if err := k.save(); err != nil {
		return err
	}
	description, err := json.Marshal(work)
	if err != nil {
		return err
	}
	return os.WriteFile(k.path(workFile), description, 0o600)
}

func (k *Keeper) setDirtyFiles(paths []string) {
	wanted := map[string]bool{}
	for _, path := range paths {
		wanted[path] = true
	}
	for path, f := range k.inventory.Files {
		if f.Kind == dirty && !wanted[path] {
			delete(k.inventory.Files, path)
		}
	}
	k.add(dirty, paths)
	for _, path := range paths {
		k.inventory.Files[path].Kind = dirty
	}
}

// AtWork returns the work that has begun and not ended.
func (k *Keeper) AtWork() (work Work, found bool) {
	description, err := os.ReadFile(k.path(workFile))
	return work, err == nil && json.Unmarshal(description, &work) == nil
}

func (k *Keeper) endWork() error { return os.Truncate(k.path(workFile), 0) }

func (k *Keeper) save() error {
	k.bySize = nil
	data, err := json.Marshal(k.inventory.withNames(strconv.Quote))
	if err != nil || string(data) == string(k.saved) {
		return err
	}
	if err := os.MkdirAll(k.folder, 0o700); err != nil {
		return fmt.Errorf("make a folder for copies of your files: %w", err)
	}
	dir, err := disk.Open(k.folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	if string(data) == "{}" && k.saved == nil {
		err = dir.WriteNoSync(inventoryFile, data)
	} else {
		err = dir.WriteAtomic(inventoryFile, data)
	}
	if err != nil {
		return fmt.Errorf("save the list of your files: %w", err)
	}
	k.saved = data
	return nil
}

// Discard deletes the copies of a run that has ended. The versions that work has
// overwritten stay, since the user was told where they are.
func (k *Keeper) Discard() error {
	entries, _ := os.ReadDir(k.folder) // A folder that is gone needs nothing.
	var errs []error
	for _, entry := range entries {
		if entry.Name() != replacedFolder {
			errs = append(errs, os.RemoveAll(k.path(entry.Name())))
		}
	}
	_ = os.Remove(k.folder) // It stays if it is not empty.
	k.inventory = inventory{Files: map[string]*file{}}
	k.saved = nil
	return errors.Join(errs...)
}
