package forge

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/project"
	"apnea/internal/state"
	"apnea/internal/store"
)

const (
	recordFile = "pull.json"
	recordLock = "pull.flock"
)

// record is what apnea knows of a run's pull request. It is kept beside the run's
// state and not in it, since a run that can no longer change can still be published.
// All but Description only saves requests: the forge has the last word.
type record struct {
	// Branch is the name on the remote, which is saved before the first push.
	Branch string `json:"branch,omitempty"`
	// Pushing is saved before a push, and Pushed once the remote is seen to have it.
	Pushing string `json:"pushing,omitempty"`
	Pushed  string `json:"pushed,omitempty"`
	// Held is the commit whose change to CI or to a hook a person has been told of.
	Held string `json:"held,omitempty"`

	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// Description is apnea's part of it, as last written.
	Description string `json:"description,omitempty"`
	// Answered counts the revisions all of whose threads have their answer.
	Answered int `json:"answered,omitempty"`
}

func readRecord(s *store.Store, r *state.Run) (record, error) {
	var known record
	file := path.Join(r.Dir(), recordFile)
	data, err := s.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &known)
	}
	if err != nil {
		return known, fault.New(fault.BadFile, "%s cannot be read (%v); move it away, and apnea finds the pull request again", s.RealPath(file), err)
	}
	return known, nil
}

// Known returns the URL of a run's pull request, and the last commit that may have
// been pushed. Either may be "".
func Known(p *project.Project, r *state.Run) (url, pushed string, err error) {
	known, err := readRecord(p.Store, r)
	return known.URL, known.Pushing, err
}

// lockedRecord is a record that no other command is changing.
type lockedRecord struct {
	record
	saved record
	dir   *disk.Dir
	lock  *disk.Lock
}

func lockRecord(ctx context.Context, p *project.Project, r *state.Run) (*lockedRecord, error) {
	dir, err := p.Store.OpenRunFolder(r)
	if err != nil {
		return nil, err
	}
	patient, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lock, err := dir.Lock(patient, recordLock)
	if err != nil {
		_ = dir.Close()
		if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			err = fault.New(fault.Busy, "another `apnea pr` is at work on this run; try again when it has ended")
		}
		return nil, err
	}
	locked := &lockedRecord{dir: dir, lock: lock}
	locked.record, err = readRecord(p.Store, r)
	if err != nil {
		locked.close()
		return nil, err
	}
	locked.saved = locked.record
	return locked, nil
}

func (l *lockedRecord) save() error {
	if l.record == l.saved {
		return nil
	}
	data, err := json.MarshalIndent(l.record, "", "  ")
	if err != nil {
		return err
	}
	if err := l.dir.WriteAtomic(recordFile, data); err != nil {
		return err
	}
	l.saved = l.record
	return nil
}

func (l *lockedRecord) close() {
	l.lock.Release()
	_ = l.dir.Close()
}
