package store

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
)

// Save makes saved.Run the repository's state, and returns the event as the
// journal has it. The rename of state.json is the commit point: the facts, the
// journal's record and the files in reliesOn are durable before it.
func (s *Store) Save(saved *Saved, e state.Event, reliesOn ...string) (state.Event, error) {
	next, err := encode(saved.Run)
	if err != nil {
		return e, err
	}
	if saved.Run.Origin.Version1 {
		if err := s.Keep(StateFile+".v1", string(saved.state)); err != nil {
			return e, fmt.Errorf("keep the version 1 state: %w", err)
		}
	}
	e.At, e.Step = time.Now().UnixMilli(), saved.Run.Step
	if err := s.publish(saved, next, e, reliesOn); err != nil {
		return e, fmt.Errorf("save the state: %w", err)
	}
	saved.state, saved.facts, saved.Run.Origin = next.state, next.facts, state.Origin{}
	return e, nil
}

func encode(r *state.Run) (*Saved, error) {
	data, err := r.Encode()
	if err != nil {
		return nil, err
	}
	facts, err := json.Marshal(r.Facts)
	if len(data) > disk.MaxFile || 2*len(facts) > disk.MaxFile-1024 {
		return nil, fault.New(fault.BadFile, "the state would pass its limit of 16 MiB; if very many files are dirty or made by checks, add them to .gitignore")
	}
	return &Saved{Run: r, state: data, facts: facts}, err
}

func (s *Store) publish(old, next *Saved, e state.Event, reliesOn []string) error {
	both, err := json.Marshal(factsFile{Version: sideVersion, Run: next.Run.Key(), States: []factsEntry{
		{Hash(next.state), next.facts}, {Hash(old.state), orEmpty(old.facts)},
	}})
	if err != nil {
		return err
	}
	facts, err := s.dir.Restage(Name(factsPath(next.Run)), both)
	if err != nil {
		return err
	}
	defer facts.Discard()
	staged, err := s.dir.Restage(Name(StateFile), next.state)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := s.append(next.Run, record{Before: old.revision(), After: next.revision(), Event: e}); err != nil {
		return err
	}
	durable := []string{facts.Temp, staged.Temp, Name(journalPath(next.Run))}
	for _, file := range reliesOn {
		durable = append(durable, Name(file), Name(path.Dir(file)))
	}
	slices.Sort(durable)
	if err := s.dir.Sync(slices.Compact(durable)...); err != nil {
		return err
	}
	if err := facts.Publish(); err != nil {
		return err
	}
	return staged.Publish()
}

func orEmpty(facts []byte) []byte {
	if facts == nil {
		return []byte("{}")
	}
	return facts
}
