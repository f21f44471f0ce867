package vcs

import (
	"os"
	"path/filepath"

	"apnea/internal/fault"
	"apnea/internal/state"
)

// NoRepository is the refusal outside a repository.
const NoRepository fault.Code = "no_repository"

// Locate finds the repository around dir. It starts no process.
func Locate(dir string) (root string, backend state.Backend, err error) {
	for at := dir; ; at = filepath.Dir(at) {
		for _, backend := range []state.Backend{state.JJ, state.Git} {
			if _, err := os.Lstat(filepath.Join(at, "."+string(backend))); err == nil {
				return at, backend, nil
			}
		}
		if at == filepath.Dir(at) {
			return "", "", fault.New(NoRepository, "%s is not in a git or jj repository; run `git init`, or name one with -C DIR", dir)
		}
	}
}
