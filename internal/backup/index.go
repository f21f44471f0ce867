package backup

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"apnea/internal/text"
	"apnea/internal/vcs"
)

// readIndex notes what is staged, if there are files to look after and the index
// has changed since the last look.
func (k *Keeper) readIndex(ctx context.Context) error {
	if len(k.inventory.Files) == 0 {
		return nil
	}
	stamp := k.repo.IndexStamp()
	if stamp == k.inventory.IndexStamp {
		return nil
	}
	staged, err := k.repo.Staged(ctx)
	if err != nil {
		return err
	}
	maps.DeleteFunc(staged, func(name string, _ vcs.Version) bool { return k.inventory.Files[name] == nil && !k.isIgnored(name) })
	k.inventory.Staged = staged
	k.inventory.IndexStamp = stamp
	return nil
}

// isIgnored reports whether a path is one of the ignored files, or lies in one of
// the ignored folders.
func (k *Keeper) isIgnored(name string) bool {
	for suffix := ""; name != "."; name = path.Dir(name) {
		if f := k.inventory.Files[name+suffix]; f != nil && f.Kind == ignored {
			return true
		}
		suffix = "/"
	}
	return false
}

// restoreIndex stages again what work has unstaged of the user's, and returns those
// paths. It also unstages ignored files that `git add -f` has swept up, which the
// user's next commit would take.
func (k *Keeper) restoreIndex(ctx context.Context, work Work, changed map[string]file, tell func(Notice)) (restaged []string, err error) {
	if len(k.inventory.Files) == 0 || k.repo.IndexStamp() == k.inventory.IndexStamp {
		return nil, nil
	}
	now, err := k.repo.Staged(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := k.unstaged(ctx, work, now)
	if err != nil {
		return nil, err
	}
	// To edit a file and stage it may well be the user's own doing.
	replaced := map[string]vcs.Version{}
	for name, version := range wanted {
		_, edited := changed[name]
		if _, stagedAnew := now[name]; edited && stagedAnew {
			replaced[name] = version
			delete(wanted, name)
		}
	}
	k.nameReplacedEntries(work, replaced, tell)
	restaged = slices.Collect(maps.Keys(wanted))
	for name := range now {
		if _, wasStaged := k.inventory.Staged[name]; !wasStaged && k.isIgnored(name) {
			wanted[name] = ""
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	return restaged, k.repo.Stage(ctx, wanted)
}

// nameReplacedEntries tells, once for each file, how to stage its earlier version.
func (k *Keeper) nameReplacedEntries(work Work, replaced map[string]vcs.Version, tell func(Notice)) {
	var names []string
	command := []string{"git", "-C", k.root, "update-index", "--add"}
	for _, name := range slices.Sorted(maps.Keys(replaced)) {
		if f := k.inventory.Files[name]; !f.Restaged && replaced[name] != "" {
			f.Restaged = true
			names = append(names, name)
			command = append(command, "--cacheinfo", strings.Replace(string(replaced[name]), " ", ",", 1)+","+name)
		}
	}
	if len(names) > 0 {
		line := fmt.Sprintf("what you had staged was replaced while %s ran: %s; if that was not you, `%s` restores it", work.Who, text.List(names), text.Command(command...))
		tell(Notice{Text: line, Unsettled: true})
	}
}

// unstaged returns the user's staged versions that the index no longer has. It
// leaves out a file that has been committed since.
func (k *Keeper) unstaged(ctx context.Context, work Work, now map[string]vcs.Version) (map[string]vcs.Version, error) {
	gone := map[string]vcs.Version{}
	for name, version := range k.inventory.Staged {
		present, stillStaged := now[name]
		if f := k.inventory.Files[name]; f != nil && f.Kind == dirty && (!stillStaged || present != version) {
			gone[name] = version
		}
	}
	names := slices.Collect(maps.Keys(gone))
	committedThen, err := k.repo.Versions(ctx, work.Committed, names)
	if err != nil {
		return nil, err
	}
	committedNow, err := k.repo.Versions(ctx, vcs.LastCommit, names)
	maps.DeleteFunc(gone, func(name string, _ vcs.Version) bool { return committedThen[name] != committedNow[name] })
	return gone, err
}
