package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"apnea/internal/text"
	"apnea/internal/vcs"
)

// outcome sorts the files by what a piece of work did to them.
type outcome struct {
	// putBack had vanished, and are in place again. lost had no copy.
	putBack, lost []string
	// changed have other content now, which may be anyone's doing.
	changed map[string]file
}

// Notice is a line for the user. Unsettled says that something is not back in its place.
type Notice struct {
	Text      string
	Unsettled bool
}

// Listener hears what End finds.
type Listener struct {
	Tell func(Notice)
	// Claim gets the working files that have changes from the user's stash: those
	// that have nothing else, and those that have.
	Claim func(whole, mixed []string) error
}

// End puts back what has vanished since Begin, renews the other copies, and reports
// whether it changed the working copy or the index. It does nothing if no work has
// begun, and can be repeated after a kill.
func (k *Keeper) End(ctx context.Context, listener Listener) (restored bool, err error) {
	work, found := k.AtWork()
	if !found {
		return false, nil
	}
	if err := k.restoreStash(ctx, work, listener); err != nil {
		return false, err
	}
	result, err := k.putBackVanished(ctx, work)
	if err != nil {
		return true, err
	}
	restaged, err := k.restoreIndex(ctx, work, result.changed, listener.Tell)
	if err != nil {
		return true, err
	}
	result.putBack = append(result.putBack, restaged...)
	return len(result.putBack) > 0, k.settle(work, result, listener.Tell)
}

// settle tells the user of an outcome before it is saved, so that a kill may repeat
// a line but never drops one.
func (k *Keeper) settle(work Work, result outcome, tell func(Notice)) error {
	if untold := k.markTold(result.putBack); len(untold) > 0 {
		tell(Notice{Text: fmt.Sprintf("put back your own work, which vanished while %s ran: %s", work.Who, text.List(untold))})
	}
	if untold := k.markTold(result.lost); len(untold) > 0 {
		line := fmt.Sprintf("deleted while %s ran, and apnea keeps no copy of ignored folders or of files past its limits: %s", work.Who, text.List(untold))
		tell(Notice{Text: line, Unsettled: true})
	}
	if err := k.keepReplaced(work, result.changed, tell); err != nil {
		return fmt.Errorf("keep the earlier versions of your files: %w", err)
	}
	if work.Coder {
		maps.DeleteFunc(k.inventory.Files, func(_ string, f *file) bool { return f.Kind == adopted || f.Kind == late })
	}
	if err := k.save(); err != nil {
		return err
	}
	return k.endWork()
}

func (k *Keeper) putBackVanished(ctx context.Context, work Work) (outcome, error) {
	result := outcome{changed: map[string]file{}}
	for name, f := range k.inventory.Files {
		if stamp, size := k.look(name); stamp != f.Stamp {
			result.changed[name] = file{Stamp: stamp, Size: size}
		}
	}
	vanished, err := k.vanished(ctx, work, result.changed)
	if err != nil {
		return result, err
	}
	// A deletion comes first, since it may make way for a folder of the same name.
	slices.SortStableFunc(vanished, func(a, b string) int {
		return min(1, len(k.inventory.Files[a].Stamp)) - min(1, len(k.inventory.Files[b].Stamp))
	})
	for _, name := range vanished {
		f := k.inventory.Files[name]
		switch {
		case f.Kind == adopted && work.Coder:
			continue
		case f.Stamp == "":
			err = os.Remove(filepath.Join(k.root, name))
		case f.Copy == "":
			result.lost = append(result.lost, name)
			continue
		default:
			err = k.copyOut(name)
		}
		if errors.Is(err, syscall.ENOSPC) {
			return result, err
		}
		// If something is in its way, it counts as changed, and its copy is named.
		if err == nil {
			f.Stamp, f.Size = k.look(name)
			delete(result.changed, name)
			result.putBack = append(result.putBack, name)
		}
	}
	return result, nil
}

// vanished picks the changed files that are gone, or that are again as the commit
// or the index had them. To put those back overwrites nothing.
func (k *Keeper) vanished(ctx context.Context, work Work, changed map[string]file) ([]string, error) {
	var vanished, tracked []string
	staged := map[string]vcs.Version{}
	for name, now := range changed {
		f := k.inventory.Files[name]
		switch {
		case now.Stamp == "":
			vanished = append(vanished, name)
		case f.Kind != ignored && now.Stamp != folderStamp && !k.equalsCopy(name):
			tracked = append(tracked, name)
			if version := k.inventory.Staged[name]; version != "" {
				staged[name] = version
			}
		}
	}
	committed, err := k.repo.Versions(ctx, work.Committed, tracked)
	if err != nil {
		return nil, err
	}
	for _, versions := range []map[string]vcs.Version{committed, staged} {
		matching, err := k.repo.Matching(ctx, versions)
		if err != nil {
			return nil, err
		}
		vanished = append(vanished, matching...)
	}
	slices.Sort(vanished)
	return slices.Compact(vanished), nil
}

// equalsCopy reports whether a file has only been written again, as by `git stash`
// and `git stash pop`.
func (k *Keeper) equalsCopy(name string) bool {
	now, err := k.copyIn(name)
	return err == nil && now != "" && now == k.inventory.Files[name].Copy
}

// markTold returns those of the files that the user has not been told of yet.
func (k *Keeper) markTold(names []string) (untold []string) {
	for _, name := range names {
		if f := k.inventory.Files[name]; !f.Told {
			f.Told = true
			untold = append(untold, name)
		}
	}
	slices.Sort(untold)
	return untold
}

// keepReplaced renews the copies of files that changed during work. The change may
// be the user's or a careless overwrite, so the earlier versions are kept, and the
// first of each file is named.
func (k *Keeper) keepReplaced(work Work, changed map[string]file, tell func(Notice)) error {
	// A database that each check changes would fill the disk with versions.
	const largestRepeated = 1 << 20
	if len(changed) == 0 {
		return nil
	}
	superseded, err := k.renew(changed)
	if err != nil {
		return err
	}
	folder := path.Join(replacedFolder, strconv.FormatInt(time.Now().UnixMilli(), 10))
	var first []string
	for _, name := range slices.Sorted(maps.Keys(superseded)) {
		f, to := k.inventory.Files[name], folder+"-again"
		if f.Replaced == "" {
			f.Replaced = folder
			to = folder
			first = append(first, name)
		} else if f.Size > largestRepeated {
			continue
		}
		if err := k.setAside(superseded[name], path.Join(to, name)); err != nil {
			return err
		}
	}
	if len(first) > 0 {
		line := fmt.Sprintf("your files were changed or deleted while %s ran: %s; if that was not you, `%s` restores them", work.Who, text.List(first), k.restoreAll(folder, first))
		tell(Notice{Text: line, Unsettled: true})
	}
	return k.dropCopies(superseded)
}

func (k *Keeper) setAside(copyName, to string) error {
	if err := os.MkdirAll(k.path(path.Dir(to)), 0o777); err != nil {
		return err
	}
	if err := copyFile(k.path(copiesFolder, copyName), k.path(to), io.Discard); err != nil {
		return err
	}
	return k.sync([]string{to, path.Dir(to)})
}

// restoreAll is a shell line that copies all that a folder of replaced versions holds.
func (k *Keeper) restoreAll(folder string, names []string) string {
	if len(names) == 1 {
		return k.RestoreCommand(names)
	}
	return strings.Join(append(k.makeWay(names), text.Command("cp", "-PRf", k.path(folder)+"/.", k.root)), " && ")
}

// RestoreCommand is a shell line that brings back the user's own versions of files
// that work has changed, or "" if there are none.
func (k *Keeper) RestoreCommand(names []string) string {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		f := k.inventory.Files[name]
		return f == nil || f.Replaced == ""
	})
	steps := k.makeWay(names)
	for _, name := range names {
		target := filepath.Join(k.root, name)
		if parent, err := os.Lstat(filepath.Dir(target)); err != nil || !parent.IsDir() && path.Dir(name) != "." {
			steps = append(steps, text.Command("mkdir", "-p", filepath.Dir(target)))
		}
		steps = append(steps, text.Command("cp", "-Pf", k.path(k.inventory.Files[name].Replaced, name), target))
	}
	return strings.Join(steps, " && ")
}

// makeWay returns the commands that move aside a folder which has taken the place of
// one of the files, or a file which has taken that of one of their folders.
func (k *Keeper) makeWay(names []string) (commands []string) {
	for _, name := range names {
		for at := name; at != "."; at = path.Dir(at) {
			blocker := filepath.Join(k.root, at)
			if info, err := os.Lstat(blocker); err == nil && info.IsDir() == (at == name) {
				commands = append(commands, text.Command("mv", blocker, blocker+".moved"))
			}
		}
	}
	slices.Sort(commands)
	return slices.Compact(commands)
}
