// Package scratch makes the throwaway repositories that apnea owns. It is the
// only user of go-git, which must never touch a user's repository.
package scratch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/index"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

const (
	authorName  = "apnea"
	authorEmail = "apnea@example.invalid"
)

// Init turns a folder of files into a repository with one commit on main and a
// local identity. The commit holds every file, whatever .gitignore says. A
// folder that is a repository already is refused.
func Init(dir, message string) error {
	gitDir := filepath.Join(dir, ".git")
	if err := os.Mkdir(gitDir, 0o777); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s is a repository already", dir)
	} else if err != nil {
		return err
	}
	b := &builder{root: dir, store: filesystem.NewStorage(osfs.New(gitDir), cache.NewObjectLRU(0))}
	if err := b.writeFirstCommit(message); err != nil {
		return fmt.Errorf("make a repository in %s: %w", dir, err)
	}
	return nil
}

func (b *builder) writeFirstCommit(message string) error {
	if err := b.store.Init(); err != nil {
		return err
	}
	tree, _, err := b.writeTree("")
	if err != nil {
		return err
	}
	who := object.Signature{Name: authorName, Email: authorEmail, When: time.Now()}
	commit, err := b.writeObject(&object.Commit{Author: who, Committer: who, Message: message + "\n", TreeHash: tree})
	if err != nil {
		return err
	}
	settings := config.NewConfig()
	settings.User.Name = authorName
	settings.User.Email = authorEmail
	// The identity is made up, so the user's signing key does not belong to it.
	settings.Raw.Section("commit").SetOption("gpgsign", "false")
	return errors.Join(
		b.store.SetConfig(settings),
		b.store.SetIndex(&index.Index{Version: 2, Entries: b.entries}),
		b.store.SetReference(plumbing.NewHashReference(plumbing.Main, commit)),
		b.store.SetReference(plumbing.NewSymbolicReference(plumbing.HEAD, plumbing.Main)),
	)
}
