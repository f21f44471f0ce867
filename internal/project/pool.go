package project

import (
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/store"
	"apnea/internal/vcs"
)

// Pool returns the folder, outside every checkout, that holds the worktrees which
// apnea makes for the repository. It is relative if there is no home folder.
func (p *Project) Pool() string {
	main := vcs.MainRoot(p.Root, p.Backend)
	if resolved, err := filepath.EvalSymlinks(main); err == nil {
		main = resolved
	}
	data := p.Env.Get("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		data = filepath.Join(p.Env.Get("HOME"), ".local", "share")
	}
	return filepath.Join(data, "apnea", "worktrees", filepath.Base(main)+"-"+store.Hash([]byte(main))[:8])
}

// PoolWorktrees lists the worktrees in the pool.
func (p *Project) PoolWorktrees() []string { return subfolders(p.Pool()) }

// subfolders leaves out names that begin with a dot, which no slug does.
func subfolders(dir string) []string {
	entries, _ := os.ReadDir(dir) // There is no pool until the first worktree.
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	return folders
}
