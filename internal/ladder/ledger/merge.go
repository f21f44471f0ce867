package ledger

import (
	"slices"
	"strings"

	"apnea/internal/disk"
	"apnea/internal/ladder/rules"
)

// The functions of this file look at two stores that are about to become one.
// The caller holds the locks.

// ReadQueue returns a store's jobs.
func ReadQueue(dir *disk.Dir) ([]*Job, error) {
	l := &Ledger{Dir: dir}
	err := l.loadQueue()
	return l.Jobs, err
}

// MergeQueue appends to one store's queue the jobs of another that it lacks.
func MergeQueue(from, to *disk.Dir) error {
	jobs, err := ReadQueue(from)
	if err != nil {
		return err
	}
	l := &Ledger{Dir: to}
	if err := l.loadQueue(); err != nil {
		return err
	}
	for _, job := range jobs {
		if l.Job(job.ID) == nil {
			l.Jobs = append(l.Jobs, job)
		}
	}
	return l.SaveQueue()
}

// Contradict reports whether two stores give one name to two ladders, or have
// runs of one case from before and after an edit. A store that cannot be read
// contradicts any other that is in use, so that its damage does not spread.
func Contradict(from, to *disk.Dir) bool {
	if !slices.ContainsFunc([]string{LaddersFolder, RunsFolder, QueueFile}, to.Exists) {
		return false
	}
	ours := &Ledger{Dir: from}
	theirs := &Ledger{Dir: to}
	if ours.loadRunsAndQueue() != nil || theirs.loadRunsAndQueue() != nil {
		return true
	}
	ourLadders, _ := ours.Ladders()
	theirLadders, _ := theirs.Ladders()
	for _, our := range ourLadders {
		if slices.ContainsFunc(theirLadders, func(their *rules.Ladder) bool { return their.ID != our.ID && strings.EqualFold(their.Name, our.Name) }) {
			return true
		}
	}
	digests := map[rules.Pin]rules.Digest{}
	for _, run := range theirs.Runs {
		digests[run.Pin] = run.Case
	}
	return slices.ContainsFunc(ours.Runs, func(run *rules.Run) bool {
		digest, known := digests[run.Pin]
		return known && digest != run.Case
	})
}
