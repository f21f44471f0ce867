// Package ledger keeps a store's documents, progress, queue and runs on disk.
//
// Every change is made under the store's one lock, and each file is replaced by
// a rename. A run's folder appears whole, before its job leaves the queue and
// before any verdict rests on it. Everything under cache/ can be rebuilt.
package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/ladder/rules"
)

// The entries of a store.
const (
	CasesFolder    = "cases"
	LaddersFolder  = "ladders"
	GroupsFolder   = "groups"
	ProgressFolder = "progress"
	RunsFolder     = "runs"
	// JobsFolder has a folder for each job that a runner has taken up.
	JobsFolder  = "jobs"
	CacheFolder = "cache"
	QueueFile   = "queue.json"
	LockFile    = "lock"
)

// Ledger is a store while its lock is held.
type Ledger struct {
	*disk.Dir
	// Tracked, if set, has ladders and groups that the repository tracks. Those are
	// read and changed where they are.
	Tracked *disk.Dir
	// Jobs is the queue, in order of launch, for all ladders.
	Jobs []*Job
	// Runs holds every completed run, in no order.
	Runs []*rules.Run

	lock *disk.Lock
	// savedQueue is what the queue's file holds.
	savedQueue string
	// indexRemoved says that the index was removed, and End must write it again.
	indexRemoved bool
}

// Begin waits for the store's lock. The caller must call End.
func Begin(ctx context.Context, dir *disk.Dir) (*Ledger, error) {
	lock, err := dir.Lock(ctx, LockFile)
	if err != nil {
		return nil, fmt.Errorf("lock the ladder store: %w", err)
	}
	l := &Ledger{Dir: dir, lock: lock}
	if err := l.loadRunsAndQueue(); err != nil {
		lock.Release()
		return nil, err
	}
	return l, nil
}

func (l *Ledger) loadRunsAndQueue() error {
	if err := l.loadRuns(); err != nil {
		return err
	}
	return l.loadQueue()
}

// End saves the queue and the index if they changed, and lets go of the lock.
func (l *Ledger) End() error {
	defer l.lock.Release()
	return errors.Join(l.SaveQueue(), l.saveIndex())
}

// Evidence groups the runs and the jobs by cell.
func (l *Ledger) Evidence() rules.Evidence {
	e := rules.Evidence{Runs: make(map[rules.Cell][]*rules.Run, len(l.Runs)/16), InFlight: map[rules.Cell]int{}}
	for rest := l.Runs; len(rest) > 0; {
		// The index keeps a cell's runs together, which saves most lookups.
		n := 1
		for n < len(rest) && rest[n].Cell == rest[0].Cell {
			n++
		}
		e.Runs[rest[0].Cell] = append(e.Runs[rest[0].Cell], rest[:n]...)
		rest = rest[n:]
	}
	for _, job := range l.Jobs {
		e.InFlight[job.Cell]++
	}
	return e
}

// currentFormat is the version of the files that are apnea's own.
const currentFormat = 1

type versioned struct {
	Format int `json:"format"`
}

func (v versioned) formatVersion() int { return v.Format }

// readVersioned reads one of apnea's own files into v, and leaves v as it is if
// the file is missing.
func (l *Ledger) readVersioned(name string, v interface{ formatVersion() int }) error {
	data, err := l.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// A newer file may not fit v, and that is not damage.
	err = json.Unmarshal(data, v)
	if v.formatVersion() > currentFormat {
		return l.refuseFile(name, "it was written by a newer apnea; upgrade to read it")
	}
	if err != nil {
		return l.refuseFile(name, fmt.Sprintf("it is damaged (%v); mend it or move it away", err))
	}
	return nil
}

func (l *Ledger) refuseFile(name, why string) error {
	return fault.New(fault.BadFile, "%s: %s", l.Path(name), why).With(fault.Details{File: l.Path(name)})
}

// documentName returns the file of an id. An id may be any text, so one that is
// not a safe file name is hashed.
func documentName(folder, id string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if id == "" || id[0] == '.' || strings.Trim(id, safe) != "" {
		id = fmt.Sprintf("+%.16x", sha256.Sum256([]byte(id)))
	}
	return folder + "/" + id + ".json"
}
