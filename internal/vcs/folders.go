package vcs

import (
	"context"
	"path/filepath"

	"apnea/internal/state"
)

// Folders returns git's common directory for a checkout, and jj's repository
// folder, which is "" where there is none.
func Folders(root string, backend state.Backend) (git, jj string) {
	if backend == state.JJ {
		return jjStore(root), jjRepoDir(root)
	}
	_, common := gitDirs(root)
	return common, ""
}

// PushHookFiles lists the files that say what a push will run: its hooks, and
// those through which husky, lefthook and pre-commit pass them on. It is empty if
// a push runs no hook, as jj's never does.
func PushHookFiles(ctx context.Context, repo Repo) ([]string, error) {
	git, isGit := repo.(*gitRepo)
	if !isGit {
		return nil, nil
	}
	hooks := &hookRunner{gitRepo: git, due: []string{"pre-push", "reference-transaction"}}
	if err := hooks.locate(ctx); err != nil {
		return nil, err
	}
	var files []string
	for _, name := range hooks.due {
		if hooks.has(name) {
			files = append(files, filepath.Join(hooks.folder, name), filepath.Join(filepath.Dir(hooks.folder), name))
		}
	}
	if files == nil {
		return nil, nil
	}
	files = append(files, filepath.Join(hooks.folder, "h"), filepath.Join(hooks.folder, "husky.sh"))
	for _, name := range []string{".pre-commit-config.yaml", ".lefthook", ".lefthook-local"} {
		files = append(files, filepath.Join(git.root, name))
	}
	for _, stem := range []string{"lefthook", ".lefthook", ".config/lefthook", "lefthook-local", ".lefthook-local"} {
		for _, extension := range []string{".yml", ".yaml", ".toml", ".json"} {
			files = append(files, filepath.Join(git.root, stem+extension))
		}
	}
	return files, nil
}
