// Package ladder has the operations of `apnea ladder`: climbers work up ordered
// test cases under a gate. The rules are in package rules; this package gathers
// the facts for them, and acts on what they say.
package ladder

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"apnea/internal/config"
	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ladder/cases"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/proc"
	"apnea/internal/reply"
	"apnea/internal/state"
	"apnea/internal/text"
	"apnea/internal/vcs"
)

// Host is all that the operations know of the process that calls them.
type Host struct {
	// Dir is the absolute working directory.
	Dir string
	Env proc.Env
	// Self is apnea's own executable.
	Self string
	// Progress, if set, gets a plain line for each event of a long operation.
	Progress func(line string)
	// DataOnly saves the work of a board's text, where nobody will read it.
	DataOnly bool
}

// Where is the part of every request that chooses the store.
type Where struct {
	Store string `json:"store,omitempty" flag:"store" help:"the folder of ladders, cases and runs (default .apnea/ladders)"`
}

// Ref is the request of an operation that needs only a ladder.
type Ref struct {
	Where
	ID string `json:"id" arg:"ID" help:"the ladder's id or name"`
}

// site is a store, with all that is needed to work on it.
type site struct {
	Host
	where  Where
	root   string
	shelf  cases.Shelf
	config func() (*config.Config, error)
}

func (h Host) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(h.Dir, path)
}

func (h Host) site(where Where) *site {
	s := &site{Host: h, where: where, root: h.abs(where.Store)}
	if where.Store == "" {
		repository, _, _ := vcs.Locate(h.Dir) // Outside one, the store is in the working directory.
		s.root = filepath.Join(cmp.Or(repository, h.Dir), state.Folder, "ladders")
	}
	// Workers start in another folder.
	if file := h.Env.Get("APNEA_CONFIG"); file != "" {
		s.Env = h.Env.With("APNEA_CONFIG=" + h.abs(file))
	}
	s.Env = job.Detach(s.Env)
	s.shelf = cases.Shelf{Dir: filepath.Join(s.root, "cases"), History: cases.NewHistory(h.Dir, s.root, s.Env)}
	s.config = sync.OnceValues(func() (*config.Config, error) { return config.Load(s.Env, "", nil) })
	return s
}

// create makes the store. A new one hides from git and jj, so that its hidden
// tests reach no commit by accident.
func (s *site) create() error {
	if _, err := os.Stat(s.root); err == nil {
		return nil
	}
	dir, err := disk.Create(s.root)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Write(".gitignore", []byte("*\n"))
}

func (s *site) missing() bool {
	_, err := os.Stat(s.root)
	return errors.Is(err, fs.ErrNotExist)
}

// locked calls do with the store's lock held.
func (s *site) locked(ctx context.Context, do func(*ledger.Ledger) error) error {
	dir, err := disk.Open(s.root)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(ledger.NoLadder, "there are no ladders yet: %s does not exist", s.root).Try(s.command("create", "--help"))
	} else if err != nil {
		return err
	}
	defer dir.Close()
	l, err := ledger.Begin(ctx, dir)
	if err != nil {
		return err
	}
	return cmp.Or(do(l), l.End())
}

// command is the line that runs a ladder command on this store.
func (s *site) command(words ...string) string {
	if s.where.Store != "" {
		words = append(words, "--store", s.where.Store)
	}
	return text.Command(append([]string{"apnea", "ladder"}, words...)...)
}

func (s *site) say(line string) {
	if s.Progress != nil {
		s.Progress(text.Line(line, 600))
	}
}

// summary makes users' text plain, and adds the warnings to the lines.
func summary(message, next string, warnings []string, lines ...string) reply.Summary {
	for _, warning := range warnings {
		lines = append(lines, "warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = text.Plain(line)
	}
	return reply.Summary{Message: text.Line(message, 600), Lines: lines, Guide: reply.Guide{Command: next}}
}
