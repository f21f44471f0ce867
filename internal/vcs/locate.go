package vcs

import (
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
)

// Locate finds the repository around dir. It starts no process.
func Locate(dir string) (root string, backend state.Backend, err error) {
	for at := dir; ; at = filepath.Dir(at) {
		for _, backend := range []state.Backend{state.JJ, state.Git} {
			if Has(at, backend) {
				return at, backend, nil
			}
		}
		if at == filepath.Dir(at) {
			return "", "", fault.New(NoRepository, "%s is not in a git or jj repository; run `git init`, or name one with -C DIR", dir)
		}
	}
}

// Has reports whether root is a checkout of this back end.
func Has(root string, backend state.Backend) bool { return exists(root, "."+string(backend)) }

// Open returns the repository at root. It starts no process and writes nothing.
func Open(root string, backend state.Backend, env proc.Env) Repo {
	env = env.Without(misleadingVariables()...)
	if backend == state.JJ {
		store := jjStore(root)
		// All workspaces share one lock, since they share one log of operations.
		return &jjRepo{objects: &objects{
			root: root, env: env, common: store, private: filepath.Join(filepath.Dir(jjRepoDir(root)), "apnea"),
			where: []string{"GIT_DIR=" + store, "GIT_WORK_TREE=" + root},
		}}
	}
	return openGit(root, env)
}

func openGit(root string, env proc.Env) *gitRepo {
	dir, common := gitDirs(root)
	return &gitRepo{dir: dir, objects: &objects{root: root, env: env, common: common, private: filepath.Join(dir, "apnea")}}
}

// MainRoot returns the main checkout of a linked worktree or jj workspace, and
// otherwise root. It only reads files.
func MainRoot(root string, backend state.Backend) string {
	if backend == state.JJ {
		return filepath.Dir(filepath.Dir(jjRepoDir(root)))
	}
	dir, common := gitDirs(root)
	if dir == common {
		return root
	}
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	// A submodule's repository lies apart from its checkout, and names it.
	for line := range strings.Lines(readLine(filepath.Join(common, "config"))) {
		if checkout, ok := strings.CutPrefix(strings.TrimSpace(line), "worktree = "); ok {
			return resolveFrom(common, checkout)
		}
	}
	return root
}

// gitDirs returns the folder with this checkout's HEAD and index, and the one
// with the objects and refs that all worktrees share.
func gitDirs(root string) (dir, common string) {
	dir = filepath.Join(root, ".git")
	if target, ok := strings.CutPrefix(readLine(dir), "gitdir: "); ok {
		dir = resolveFrom(root, target)
	}
	return dir, resolveFrom(dir, readLine(filepath.Join(dir, "commondir")))
}

func jjRepoDir(root string) string {
	dir := filepath.Join(root, ".jj", "repo")
	if target := readLine(dir); target != "" {
		return resolveFrom(filepath.Dir(dir), target)
	}
	return dir
}

// jjStore returns the git repository in which jj keeps its commits.
func jjStore(root string) string {
	store := filepath.Join(jjRepoDir(root), "store")
	return resolveFrom(store, readLine(filepath.Join(store, "git_target")))
}

// resolveFrom follows a path that a file in dir holds. Its ".." starts from where
// dir really is.
func resolveFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if strings.HasPrefix(path, "..") {
		if actual, err := filepath.EvalSymlinks(dir); err == nil {
			dir = actual
		}
	}
	return filepath.Join(dir, path)
}

// readLine returns a small file without its line end, or "" if there is none.
func readLine(path string) string {
	data, _ := disk.ReadFile(path)
	return strings.TrimRight(string(data), "\r\n")
}

func exists(elem ...string) bool {
	_, err := os.Lstat(filepath.Join(elem...))
	return err == nil
}
