package vcs

import (
	"os"
	"path/filepath"

	"apnea/internal/state"
)

// SharedFolder returns the folder in which apnea keeps what belongs to the
// repository as a whole: apnea/ in git's common directory, or under .jj where
// there is no .git. Every worktree and workspace gets the same answer. The
// folder need not exist.
func SharedFolder(root string, backend state.Backend) string {
	if backend == state.JJ {
		root = MainRoot(root, backend)
		// A repository that is colocated later keeps the runs that it has.
		underJJ := filepath.Join(root, ".jj", "apnea")
		if !Has(root, state.Git) || exists(underJJ, "checkouts") || exists(underJJ, "ladders") {
			return underJJ
		}
	}
	_, common := gitDirs(root)
	return filepath.Join(common, "apnea")
}

// LinkedFolder returns the folder that git or jj keeps for a linked worktree or
// workspace alone, and deletes with it. It is "" for the main checkout.
func LinkedFolder(root string, backend state.Backend) string {
	if backend == state.JJ {
		if MainRoot(root, backend) == root {
			return ""
		}
		return filepath.Join(root, ".jj")
	}
	if own, common := gitDirs(root); own != common {
		return own
	}
	return ""
}

// LinkedWorktrees lists the roots of the linked worktrees that git knows of.
// jj keeps no such list.
func LinkedWorktrees(root string, backend state.Backend) []string {
	registry := filepath.Join(filepath.Dir(SharedFolder(root, backend)), "worktrees")
	entries, _ := os.ReadDir(registry) // There is none until the first worktree.
	var roots []string
	for _, entry := range entries {
		folder := filepath.Join(registry, entry.Name())
		if link := readLine(filepath.Join(folder, "gitdir")); link != "" {
			roots = append(roots, filepath.Dir(resolveFrom(folder, link)))
		}
	}
	return roots
}
