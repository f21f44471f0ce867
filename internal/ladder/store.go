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
	"apnea/internal/ladder/home"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/proc"
	"apnea/internal/reply"
	"apnea/internal/text"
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
	// DataOnly skips laying out a board as text, for a caller that prints JSON.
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

// store is a ladder store, with all that is needed to work on it.
type store struct {
	Host
	where   Where
	place   home.Place
	catalog cases.Catalog
	config  func() (*config.Config, error)
}

func (h Host) absolutePath(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(h.Dir, path)
}

// findStore locates the store, and does not make one that is missing.
func (h Host) findStore(ctx context.Context, where Where) (*store, error) {
	// Workers start in another folder, where a relative path would be wrong.
	if file := h.Env.Get("APNEA_CONFIG"); file != "" {
		h.Env = h.Env.With("APNEA_CONFIG=" + h.absolutePath(file))
	}
	h.Env = job.Detach(h.Env)
	var named string
	if where.Store != "" {
		named = h.absolutePath(where.Store)
	}
	place, err := home.Find(ctx, h.Dir, named, h.Env)
	if err != nil {
		return nil, err
	}
	catalog := cases.Catalog{Dir: filepath.Join(place.Dir, ledger.CasesFolder), History: cases.NewHistory(h.Dir, place.Dir, h.Env)}
	if place.TrackedCases != "" {
		catalog.Fallback = catalog.Dir
		catalog.Dir = place.TrackedCases
	}
	return &store{
		Host: h, where: where, place: place, catalog: catalog,
		config: sync.OnceValues(func() (*config.Config, error) { return config.Load(h.Env, "", nil) }),
	}, nil
}

// findOrCreateStore makes the store if it is missing.
func (h Host) findOrCreateStore(ctx context.Context, where Where) (*store, error) {
	s, err := h.findStore(ctx, where)
	if err != nil {
		return nil, err
	}
	return s, s.place.Create()
}

func (s *store) isMissing() bool {
	_, err := os.Stat(s.place.Dir)
	return errors.Is(err, fs.ErrNotExist)
}

// withLedger calls do with the store's lock held.
func (s *store) withLedger(ctx context.Context, do func(*ledger.Ledger) error) error {
	dir, err := disk.Open(s.place.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.New(ledger.NoLadder, "there are no ladders yet: %s does not exist", s.place.Dir).Try(s.commandLine("create", "--help"))
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	var tracked *disk.Dir
	if s.place.Tracked != "" {
		tracked, err = disk.Open(s.place.Tracked)
		if err != nil {
			return err
		}
		defer tracked.Close()
	}
	l, err := ledger.Begin(ctx, dir)
	if err != nil {
		return err
	}
	l.Tracked = tracked
	return cmp.Or(do(l), l.End())
}

// commandLine returns the line that runs a ladder command on this store.
func (s *store) commandLine(words ...string) string {
	if s.where.Store != "" {
		words = append(words, "--store", s.where.Store)
	}
	return text.Command(append([]string{"apnea", "ladder"}, words...)...)
}

func (s *store) reportProgress(line string) {
	if s.Progress != nil {
		s.Progress(text.Line(line, 600))
	}
}

// plainSummary builds a reply's text with the warnings at its end, and strips
// what could act on a terminal.
func plainSummary(message, next string, warnings []string, lines ...string) reply.Summary {
	for _, warning := range warnings {
		lines = append(lines, "warning: "+warning)
	}
	for i, line := range lines {
		lines[i] = text.Plain(line)
	}
	return reply.Summary{Message: text.Line(message, 600), Lines: lines, Guide: reply.Guide{Command: next}}
}
