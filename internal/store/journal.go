package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"apnea/internal/disk"
	"apnea/internal/state"
)

// journalLine is one event. A save appends its lines ahead of its rename, with
// the revisions that it leads from and to, so a reader can tell whether the save
// happened and nothing ever needs repair. A remark has no revisions.
type journalLine struct {
	state.Event
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Part counts the lines of the same save that come before this one.
	Part int `json:"part,omitempty"`
}

func journalName(r *state.Run) string { return nameOf(r.Dir() + "/journal.jsonl") }

// Remark adds an event that no save belongs to. It needs no lock.
func (s *Store) Remark(r *state.Run, e state.Event) error {
	dir, err := s.runFolder()
	if err != nil {
		return err
	}
	return appendToJournal(dir, r, journalLine{Event: Stamp(r, e)})
}

// Stamp gives an event the present time, and the step that it led to.
func Stamp(r *state.Run, e state.Event) state.Event {
	e.At = time.Now().UnixMilli()
	e.Step = r.Step
	return e
}

// appendToJournal makes one write, so that no remark comes between the lines.
func appendToJournal(dir *disk.Dir, r *state.Run, lines ...journalLine) error {
	f, err := dir.OpenIn(journalName(r), os.O_RDWR|os.O_APPEND)
	if err != nil {
		return err
	}
	var data bytes.Buffer
	if endsMidLine(f) {
		data.WriteByte('\n')
	}
	for _, line := range lines {
		err = cmp.Or(err, json.NewEncoder(&data).Encode(line))
	}
	if err == nil {
		_, err = data.WriteTo(f)
	}
	return cmp.Or(err, f.Close())
}

// endsMidLine reports whether a full disk cut the last line short.
func endsMidLine(f *os.File) bool {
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
	var journal []byte
	dir, err := s.folderWith(journalName(saved.Run))
	if err == nil {
		journal, err = dir.ReadFile(journalName(saved.Run))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	// The state is read again so that it is no older than the journal.
	if newer, err := s.Load(file); err == nil && newer != nil && newer.Run.Key() == saved.Run.Key() {
		saved = newer
	}
	return saved.Run, dropUnsaved(journal, saved.revision()), nil
}

// dropUnsaved returns the journal's events without those whose save never
// happened: what follows them still starts from the same revision.
func dropUnsaved(journal []byte, revision string) []state.Event {
	var events []state.Event
	var later journalLine
	happened := true
	for _, data := range slices.Backward(bytes.Split(journal, []byte{'\n'})) {
		var line journalLine
		if json.Unmarshal(data, &line) != nil {
			continue
		}
		if sameSave := later.Part == line.Part+1 && later.After == line.After; !sameSave {
			happened = line.Before == "" || line.Before != revision || line.After == revision
		}
		if happened {
			events = append(events, line.Event)
		}
		revision = cmp.Or(line.Before, revision)
		later = line
	}
	slices.Reverse(events)
	return events
}
