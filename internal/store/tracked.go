package store

import (
	"encoding/json"

	"apnea/internal/disk"
)

const (
	copiesFile = ".copies.json"
	// unconfirmedFile marks a state that was copied from a tracked file. That may
	// have come with a clone, and a run's checks are code.
	unconfirmedFile = ".unconfirmed"
)

// copies has the hash of each tracked file that was copied into the home. The file
// stays in .apnea/, and must not come in again once the run has moved on or ended.
type copies map[string]string

func (s *Store) readCopies() copies {
	known := copies{}
	if home := s.openHome(); home != nil {
		data, _ := home.Read(copiesFile) // Most homes have none.
		_ = json.Unmarshal(data, &known)
	}
	return known
}

func (c copies) has(visible *disk.Dir, name string) bool {
	if c[name] == "" {
		return false
	}
	data, err := visible.Read(name)
	return err == nil && Hash(data) == c[name]
}

func (s *Store) copiedBefore(visible *disk.Dir, name string) bool {
	return s.readCopies().has(visible, name)
}

func (m *move) copyTracked(name string) error {
	data, err := m.from.Read(name)
	if err != nil || m.copies[name] == Hash(data) {
		return nil // What is too large to read is no use to a run either.
	}
	copyAs := name
	switch {
	case sameContent(m.from, m.home, name):
	case m.home.Exists(name):
		copyAs = m.noteStray(name)
	case name == nameOf(StateFile):
		if err := m.home.WriteAtomic(unconfirmedFile, nil); err != nil {
			return err
		}
	}
	if err := m.home.CopyFrom(m.from, name, copyAs); err != nil {
		return err
	}
	m.copies[name] = Hash(data)
	list, err := json.Marshal(m.copies)
	if err != nil {
		return err
	}
	return m.home.WriteAtomic(copiesFile, list)
}

// Unconfirmed reports whether the state came from a file that the repository
// tracks, and no person has vouched for it yet.
func (s *Store) Unconfirmed() bool { return s.openHome() != nil && s.home.Exists(unconfirmedFile) }

// StateIsOutside reports whether the state has yet to be moved into the home.
func (s *Store) StateIsOutside() bool {
	dir, err := s.folderWith(nameOf(StateFile))
	return err == nil && dir != s.home
}

// Confirm records that a person has vouched for the state.
func (l *Locked) Confirm() error { return removeIfThere(l.home, unconfirmedFile) }

// HasTrackedFiles reports whether .apnea/ may have a tracked file where a link should
// be, so that a path through it can lead to an old version.
func (s *Store) HasTrackedFiles() bool { return s.openHome() != nil && s.home.Exists(copiesFile) }
