package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/state"
	"apnea/internal/vcs"
)

const (
	homesFolder = "checkouts"
	mainHome    = "main"
	// homeLink lies in a linked checkout's own folder, and its text names the home.
	// It goes when the checkout does, so a later one of the same name starts afresh.
	homeLink = "apnea-home"
	// rootFile lies in a linked checkout's home, and holds the checkout's path.
	rootFile = ".root"
)

// Open returns the store of the checkout at root. It writes nothing.
func Open(root string, backend state.Backend) *Store {
	s := &Store{root: root, shared: vcs.SharedFolder(root, backend), linked: vcs.LinkedFolder(root, backend)}
	if s.linked == "" {
		s.homePath = filepath.Join(s.shared, homesFolder, mainHome)
	}
	return s
}

// OpenRemoved returns the store of a checkout that is gone, by its home.
func OpenRemoved(home string) *Store { return &Store{homePath: home} }

// Home returns the folder that holds the files, or "" if there is none yet.
func (s *Store) Home() string { return s.findHome() }

func (s *Store) findHome() string {
	if s.homePath == "" {
		if name, err := os.Readlink(filepath.Join(s.linked, homeLink)); err == nil {
			s.homePath = filepath.Join(s.shared, homesFolder, filepath.Base(name))
		}
	}
	return s.homePath
}

// createHome makes the home if it is missing.
func (s *Store) createHome() error {
	if s.openHome() != nil {
		return nil
	}
	if s.findHome() == "" {
		if err := s.nameHome(); err != nil {
			return fmt.Errorf("name the worktree's folder of runs: %w", err)
		}
	}
	repository, err := disk.Open(filepath.Dir(s.shared))
	if err != nil {
		return err
	}
	defer repository.Close()
	if err := repository.MakeDir(filepath.Join(filepath.Base(s.shared), homesFolder, filepath.Base(s.findHome()))); err != nil {
		return fmt.Errorf("make the folder of runs: %w", err)
	}
	s.home, err = disk.Open(s.homePath)
	return err
}

// nameHome gives a linked checkout's home its name. If two commands do so at
// once, the first link stands.
func (s *Store) nameHome() error {
	linked, err := disk.Open(s.linked)
	if err != nil {
		return err
	}
	defer linked.Close()
	name := fmt.Sprintf("%.48s-%.8s", filepath.Base(s.root), strings.ToLower(rand.Text()))
	if err := linked.Symlink(name, homeLink); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return linked.Sync(".")
}

// recordRoot lets other checkouts find this one, also after it has been moved.
func (l *Locked) recordRoot() error {
	if known, _ := l.home.Read(rootFile); l.linked == "" || string(known) == l.root {
		return nil
	}
	return l.home.WriteAtomic(rootFile, []byte(l.root))
}

// LinkedHome is the home of a linked checkout, and where that was last seen.
type LinkedHome struct{ Path, Root string }

// LinkedHomes lists the homes of the repository's linked checkouts, those that
// have been removed included.
func (s *Store) LinkedHomes() []LinkedHome {
	folder := filepath.Join(s.shared, homesFolder)
	entries, _ := os.ReadDir(folder) // There is none until the first run.
	var homes []LinkedHome
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != mainHome {
			path := filepath.Join(folder, entry.Name())
			root, _ := disk.ReadFile(filepath.Join(path, rootFile))
			homes = append(homes, LinkedHome{Path: path, Root: string(root)})
		}
	}
	return homes
}
