package proc

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Env is a complete environment, as KEY=value pairs. Children never inherit
// anything else.
type Env []string

// Get returns the value of key, or "" when it is not set.
func (e Env) Get(key string) string {
	for _, pair := range slices.Backward(e) {
		if name, value, _ := strings.Cut(pair, "="); name == key {
			return value
		}
	}
	return ""
}

// With returns a copy in which the given KEY=value pairs replace older ones.
func (e Env) With(pairs ...string) Env {
	keys := make([]string, len(pairs))
	for i, pair := range pairs {
		keys[i], _, _ = strings.Cut(pair, "=")
	}
	return append(e.Without(keys...), pairs...)
}

// Without returns a copy that lacks the given keys.
func (e Env) Without(keys ...string) Env {
	return slices.DeleteFunc(slices.Clone(e), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(keys, name)
	})
}

// MissingError says that a program could not be found.
type MissingError struct{ Program string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("%s is not installed, not executable or not on PATH", e.Program)
}

// Find resolves a program on this environment's PATH; a name with a slash is
// taken relative to dir. Relative PATH entries are skipped, so a repository
// cannot supply its own git.
func (e Env) Find(dir, program string) (string, error) {
	var candidates []string
	switch {
	case filepath.IsAbs(program):
		candidates = []string{program}
	case strings.Contains(program, "/"):
		candidates = []string{filepath.Join(dir, program)}
	default:
		for _, entry := range filepath.SplitList(e.Get("PATH")) {
			if filepath.IsAbs(entry) {
				candidates = append(candidates, filepath.Join(entry, program))
			}
		}
	}
	const executable fs.FileMode = 0o111
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Mode()&executable != 0 {
			return path, nil
		}
	}
	return "", &MissingError{Program: program}
}

// Shortest returns the name that a program goes by: name, if PATH leads from
// that to the very file at path, and otherwise path.
func (e Env) Shortest(name, path string) string {
	found, err := e.Find("", name)
	first, err1 := os.Stat(found)
	second, err2 := os.Stat(path)
	if cmp.Or(err, err1, err2) == nil && os.SameFile(first, second) {
		return name
	}
	return path
}
