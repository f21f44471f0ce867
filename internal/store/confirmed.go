package store

import (
	"errors"
	"os"
	"path"
	"path/filepath"

	"apnea/internal/disk"
)

// Confirmations remembers the commands of a repository's own that a person has read.
// It is the repository's shared folder, so it serves every worktree, and comes with no
// clone.
type Confirmations string

func confirmationOf(command string) string { return path.Join(".confirmed", Hash([]byte(command))) }

// Has reports whether this very text has been confirmed.
func (c Confirmations) Has(command string) bool {
	_, err := os.Lstat(filepath.Join(string(c), confirmationOf(command)))
	return err == nil
}

// Add confirms commands.
func (c Confirmations) Add(commands []string) error {
	dir, err := disk.Create(string(c))
	if err != nil {
		return err
	}
	for _, command := range commands {
		err = errors.Join(err, dir.WriteAtomic(confirmationOf(command), []byte(command)))
	}
	return errors.Join(err, dir.Close())
}
