package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"strings"

	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/text"
)

// Saved is a run, and the bytes on disk that it was read from or written to.
type Saved struct {
	Run          *state.Run
	state, facts []byte
}

// factsFile holds the facts for the newest state and for the one before it.
// It is renamed into place ahead of state.json, so whichever state a crash
// leaves, its own facts are there: the two change as one.
type factsFile struct {
	Version int          `json:"version"`
	Run     string       `json:"run"`
	States  []factsEntry `json:"states"`
}

type factsEntry struct {
	State string          `json:"state"`
	Facts json.RawMessage `json:"facts"`
}

const (
	sideFileVersion = 1
	noFacts         = "{}"
)

func factsPath(r *state.Run) string { return path.Join(r.Dir(), "facts.json") }

// Hash returns the SHA-256 of its parts, in hex.
func Hash(parts ...[]byte) string {
	sum := sha256.New()
	for _, part := range parts {
		sum.Write(part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// revision names a state together with its facts.
func (s *Saved) revision() string { return Hash(s.state, s.facts)[:16] }

// Load reads a state file, StateFile or a past run's, with no lock. It returns
// nil if there is none.
func (s *Store) Load(file string) (*Saved, error) {
	var previous []byte
	for {
		data, err := s.Read(file)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		run, err := state.Decode([]byte(text.Decode(data)))
		if err != nil {
			return nil, err
		}
		saved := &Saved{Run: run, state: data, facts: []byte(noFacts)}
		matched, err := s.loadFacts(saved, file == StateFile)
		if err != nil {
			return nil, err
		}
		// With no match, either a writer got ahead of this reader, or another
		// program rewrote the state and the newest facts are the best there are.
		if matched || bytes.Equal(data, previous) {
			return saved, nil
		}
		previous = data
	}
}

func (s *Store) loadFacts(saved *Saved, present bool) (matched bool, err error) {
	var file factsFile
	name := factsPath(saved.Run)
	if err := s.readSideFile(name, &file, &file.Version); err != nil {
		return false, err
	}
	if file.Run != saved.Run.Key() || len(file.States) == 0 {
		if present && needsFacts(saved.Run) {
			return false, fault.New(state.InvalidState, "%s is missing, and only it says which uncommitted files are your own; restore it, or abandon the run", name).
				With(fault.Details{File: name})
		}
		return true, nil
	}
	saved.facts = file.States[0].Facts
	hash := Hash(saved.state)
	for _, entry := range file.States {
		if entry.State == hash {
			saved.facts = entry.Facts
			matched = true
			break
		}
	}
	return matched, refuseDamaged(name, saved.Run.DecodeFacts(saved.facts))
}

// needsFacts reports whether it would be unsafe to adopt a run as one of the
// TypeScript tool's, where every uncommitted change counts as the phase's. That
// tool keeps its briefs elsewhere, so a run that has its own has lost its facts.
func needsFacts(r *state.Run) bool {
	return r.AllowDirty && r.Step != state.Done && strings.HasSuffix(r.BriefsRoot, "/"+r.Dir())
}

// readSideFile decodes a side file of apnea's own, and leaves a missing one zero.
func (s *Store) readSideFile(file string, into any, version *int) error {
	data, err := s.Read(file)
	if err != nil {
		return ignoreMissing(err)
	}
	err = json.Unmarshal(data, into)
	if *version > sideFileVersion {
		return fault.New(state.InvalidState, "%s is newer than this apnea reads: upgrade apnea", file).With(fault.Details{File: file})
	}
	return refuseDamaged(file, err)
}

func refuseDamaged(file string, cause error) error {
	if cause == nil {
		return nil
	}
	return fault.New(state.InvalidState, "%s is damaged (%v); restore it, or abandon the run", file, cause).With(fault.Details{File: file})
}

// Peek reads a state file without its facts, which is enough for a listing.
func (s *Store) Peek(file string) (*state.Run, error) {
	data, err := s.Read(file)
	if err != nil {
		return nil, err
	}
	return state.Decode([]byte(text.Decode(data)))
}
