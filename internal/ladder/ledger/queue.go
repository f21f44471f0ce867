package ledger

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"apnea/internal/ladder/files"
	"apnea/internal/ladder/rules"
	"apnea/internal/state"
)

// Job is a run that has been asked for. The run will have the job's id.
type Job struct {
	ID     string `json:"id"`
	Ladder string `json:"ladder"`
	rules.Cell
	// Worker is set, with the case's digest, before the worker starts.
	Worker *state.Pane  `json:"worker,omitempty"`
	Case   rules.Digest `json:"case_hash,omitzero"`
	// Failures counts attempts that gave no run, and Limits the rate limits met.
	Failures  int       `json:"failures,omitempty"`
	Limits    int       `json:"rate_limits,omitempty"`
	NotBefore time.Time `json:"not_before,omitzero"`
}

// Folder holds the job's files while it is worked on.
func (j *Job) Folder() string { return path.Join(JobsFolder, j.ID) }

type queueFile struct {
	versioned
	Jobs []*Job `json:"jobs"`
}

func (l *Ledger) loadQueue() error {
	var file queueFile
	if err := l.readVersioned(QueueFile, &file); err != nil {
		return err
	}
	if slices.ContainsFunc(file.Jobs, func(j *Job) bool { return j == nil || j.ID == "" || strings.ContainsAny(j.ID, "./") }) {
		return l.refuseFile(QueueFile, "a job has no proper id; mend it or move the file away")
	}
	l.Jobs = file.Jobs
	l.savedQueue = l.queueText()
	// A job whose run is stored is done: a crash came before the queue was saved.
	l.Drop(func(j *Job) bool { return j.Worker != nil && l.Exists(runFolder(j.ID)) })
	return nil
}

func (l *Ledger) queueText() string { return files.Pretty(queueFile{versioned{currentFormat}, l.Jobs}) }

// SaveQueue makes changes to Jobs durable now, where End would be too late.
func (l *Ledger) SaveQueue() error {
	now := l.queueText()
	if now == l.savedQueue {
		return nil
	}
	if err := l.WriteAtomic(QueueFile, []byte(now)); err != nil {
		return err
	}
	l.savedQueue = now
	return nil
}

// Enqueue adds a ladder's launches, and returns the number of jobs.
func (l *Ledger) Enqueue(ladder string, launches []rules.Launch) (jobs int) {
	for _, launch := range launches {
		for range launch.Runs {
			id := uuid.NewString()
			l.Jobs = append(l.Jobs, &Job{ID: id[len(id)-12:], Ladder: ladder, Cell: launch.Cell})
		}
		jobs += launch.Runs
	}
	return jobs
}

// Job finds a job by its id, and returns nil if it has left the queue.
func (l *Ledger) Job(id string) *Job {
	if i := slices.IndexFunc(l.Jobs, func(j *Job) bool { return j.ID == id }); i >= 0 {
		return l.Jobs[i]
	}
	return nil
}

// Drop takes jobs out of the queue, and returns how many.
func (l *Ledger) Drop(which func(*Job) bool) int {
	before := len(l.Jobs)
	l.Jobs = slices.DeleteFunc(l.Jobs, which)
	return before - len(l.Jobs)
}

// Sweep removes the folders of jobs that have left the queue.
func (l *Ledger) Sweep() error {
	if err := l.SaveQueue(); err != nil {
		return err
	}
	entries, err := l.List(JobsFolder)
	for _, entry := range entries {
		if l.Job(entry.Name()) == nil {
			// A runner may still be packing the job; the next sweep gets the rest.
			_ = l.RemoveAll(path.Join(JobsFolder, entry.Name()))
		}
	}
	return err
}
