package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
)

// Save makes saved.Run the checkout's state, and adds the events that led to it
// to the journal. The rename of state.json is the commit point: the facts, the
// journal and what was given to SyncBeforeSave are durable before it.
func (l *Locked) Save(saved *Saved, events ...state.Event) error {
	next, err := encode(saved.Run)
	if err != nil {
		return err
	}
	if saved.Run.Origin.Version1 {
		if err := l.WriteWithBackup(StateFile+".v1", string(saved.state)); err != nil {
			return fmt.Errorf("keep the version 1 state: %w", err)
		}
	}
	if err := l.publish(saved, next, events); err != nil {
		return fmt.Errorf("save the state: %w", err)
	}
	saved.Run.Origin = state.Origin{}
	*saved = *next
	l.unsynced = nil
	return nil
}

func encode(r *state.Run) (*Saved, error) {
	data, err := r.Encode()
	if err != nil {
		return nil, err
	}
	facts, err := r.EncodeFacts()
	if len(data) > disk.MaxFile || 2*len(facts) > disk.MaxFile-1024 {
		return nil, fault.New(fault.BadFile, "the state would pass its limit of 16 MiB; if very many files are dirty or made by checks, add them to .gitignore")
	}
	return &Saved{Run: r, state: data, facts: facts}, err
}

func (l *Locked) publish(old, next *Saved, events []state.Event) error {
	stagedFacts, err := l.stageFacts(old, next)
	if err != nil {
		return err
	}
	defer stagedFacts.Discard()
	stagedState, err := l.home.Restage(nameOf(StateFile), next.state)
	if err != nil {
		return err
	}
	defer stagedState.Discard()
	before, after := old.revision(), next.revision()
	lines := make([]journalLine, len(events))
	for i, event := range events {
		lines[i] = journalLine{Event: event, Before: before, After: after, Part: i}
	}
	if err := appendToJournal(l.home, next.Run, lines...); err != nil {
		return err
	}
	durable := append(slices.Clone(l.unsynced), stagedFacts.Temp, stagedState.Temp, journalName(next.Run))
	slices.Sort(durable)
	if err := l.home.Sync(slices.Compact(durable)...); err != nil {
		return err
	}
	if err := stagedFacts.Publish(); err != nil {
		return err
	}
	return stagedState.Publish()
}

func (l *Locked) stageFacts(old, next *Saved) (*disk.Staged, error) {
	oldFacts := old.facts
	if oldFacts == nil {
		oldFacts = []byte(noFacts)
	}
	both, err := json.Marshal(factsFile{Version: sideFileVersion, Run: next.Run.Key(), States: []factsEntry{
		{Hash(next.state), next.facts}, {Hash(old.state), oldFacts},
	}})
	if err != nil {
		return nil, err
	}
	return l.home.Restage(nameOf(factsPath(next.Run)), both)
}
