package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"apnea/internal/state"
)

// record is one line of the journal. A save appends it ahead of the rename,
// with the revisions that it leads from and to, so a reader can tell one that
// never landed and nothing ever needs repair. A remark has no revisions.
type record struct {
	state.Event
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

func journalPath(r *state.Run) string { return path.Join(r.Dir(), "journal.jsonl") }

// Remark adds an event that no save belongs to. It needs no lock.
func (s *Store) Remark(r *state.Run, e state.Event) error {
	e.At, e.Step = time.Now().UnixMilli(), r.Step
	return s.append(r, record{Event: e})
}

func (s *Store) append(r *state.Run, rec record) error {
	line, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	f, err := s.dir.OpenIn(Name(journalPath(r)), os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	if torn(f) {
		line = append([]byte{'\n'}, line...)
	}
	_, err = f.Write(append(line, '\n'))
	return cmp.Or(err, f.Close())
}

// torn reports whether a full disk cut the last line short.
func torn(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// History returns a state file's run with the events that really happened,
// oldest first. The run is nil if there is none.
func (s *Store) History(file string) (*state.Run, []state.Event, error) {
	saved, err := s.Load(file)
	if saved == nil || err != nil {
		return nil, nil, err
	}
	data, err := s.dir.ReadFile(Name(journalPath(saved.Run)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	// The state is read again so that it is no older than the journal.
	if newer, err := s.Load(file); err == nil && newer != nil && newer.Run.Key() == saved.Run.Key() {
		saved = newer
	}
	return saved.Run, landed(data, saved.revision()), nil
}

// landed drops each record that what follows it still starts from.
func landed(journal []byte, current string) []state.Event {
	var events []state.Event
	for _, line := range slices.Backward(bytes.Split(journal, []byte{'\n'})) {
		var rec record
		if json.Unmarshal(line, &rec) != nil {
			continue
		}
		if rec.Before == "" || rec.Before != current || rec.After == current {
			events = append(events, rec.Event)
		}
		current = cmp.Or(rec.Before, current)
	}
	slices.Reverse(events)
	return events
}
