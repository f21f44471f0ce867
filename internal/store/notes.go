package store

import (
	"context"
	"encoding/json"
	"path"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
)

type notesFile struct {
	Version int `json:"version"`
	state.Notes
}

func notesPath(r *state.Run) string { return path.Join(r.Dir(), "notes.json") }

// Notes returns the run's notes.
func (s *Store) Notes(r *state.Run) (*state.Notes, error) {
	var file notesFile
	return &file.Notes, s.readSideFile(notesPath(r), &file, &file.Version)
}

// EditNotes changes the notes under a lock of their own, so it does not wait
// for the checks.
func (s *Store) EditNotes(ctx context.Context, r *state.Run, edit func(*state.Notes) error) error {
	dir, err := s.runFolder()
	if err != nil {
		return err
	}
	lockName := homeName(notesLock)
	if dir != s.home {
		lockName = notesLock
		err = s.CreateVisible()
	}
	if err != nil {
		return err
	}
	lock, err := takeLock(ctx, dir, lockName, "note", Forever)
	if err != nil {
		return err
	}
	defer lock.Release()
	notes, err := s.Notes(r)
	if err != nil {
		return err
	}
	if err := edit(notes); err != nil {
		return err
	}
	data, err := json.Marshal(notesFile{Version: sideFileVersion, Notes: *notes})
	if err != nil {
		return err
	}
	if len(data) > disk.MaxFile {
		return fault.New(fault.BadFile, "the notes would pass their limit of 16 MiB; drop some first").Try("apnea note --list")
	}
	return dir.WriteAtomic(nameOf(notesPath(r)), data)
}
