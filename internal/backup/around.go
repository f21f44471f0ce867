package backup

import (
	"context"
	"maps"
	"path"
	"slices"

	"apnea/internal/vcs"
)

// Around copies the given files into an empty folder, runs work, and puts back
// those that have vanished. committed is as in Work. It returns their paths.
func Around(ctx context.Context, root, folder string, repo vcs.Files, committed string, files []string, work func()) ([]string, error) {
	k, err := Open(root, folder, repo)
	if err != nil {
		return nil, err
	}
	k.add(dirty, files)
	if err := k.renewCopies(); err != nil {
		return nil, err
	}
	work()
	result, err := k.putBackVanished(context.WithoutCancel(ctx), Work{Committed: committed})
	return result.putBack, err
}

// Rescue copies the ignored files of a worktree that is about to be removed, within
// the limits. It returns their paths, and the folder that has them under those.
func Rescue(ctx context.Context, root, folder string, repo vcs.Files, tree string) (rescued []string, at string, err error) {
	k, err := Open(root, folder, repo)
	if err != nil {
		return nil, "", err
	}
	paths, err := repo.Ignored(ctx, tree)
	if err != nil {
		return nil, "", err
	}
	k.add(ignored, paths)
	if err := k.renewCopies(); err != nil {
		return nil, "", err
	}
	for _, name := range slices.Sorted(maps.Keys(k.inventory.Files)) {
		if f := k.inventory.Files[name]; f.Copy != "" {
			if err := k.setAside(f.Copy, path.Join(replacedFolder, name)); err != nil {
				return nil, "", err
			}
			rescued = append(rescued, name)
		}
	}
	return rescued, k.path(replacedFolder), k.Discard()
}
