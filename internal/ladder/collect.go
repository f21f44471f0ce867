package ladder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"apnea/internal/ladder/board"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/text"
)

const (
	// setbackTries is how often a job is tried when its agent cannot work.
	setbackTries = 2
	// deathTries is how often it is tried when its worker dies. That is more,
	// since a cluster loses nodes more often than a login mends itself.
	deathTries = 3

	// The wait after a rate limit that names no time doubles between these.
	firstBackoff   = 30 * time.Second
	longestBackoff = 15 * time.Minute
)

// collectResult takes the result of a job whose worker has ended, and stores the
// run or queues the job again. If the worker left no result, death says how it
// ended, and an empty death means that this does not count as a failure.
func (s *store) collectResult(l *ledger.Ledger, j *ledger.Job, death string) error {
	folder := path.Join(j.Folder(), "run")
	if err := l.RemoveAll(folder); err != nil {
		return err
	}
	result, err := job.ReceiveFile(l.Path(path.Join(j.Folder(), resultArchive)), l.Path(folder))
	if isLocalDiskError(err, l.Path(folder)) {
		return fmt.Errorf("store the result of job %s: %w", j.ID, err)
	}
	if err == nil && result.Setback == "" {
		return s.addRun(l, j, folder, result)
	}
	j.Worker = nil
	j.Case = rules.Digest{}
	switch {
	case err != nil && death == "":
		return nil
	case err != nil:
		return s.recordFailure(l, j, job.Result{Setback: "the worker gave no result: " + death}, deathTries)
	case result.Limited:
		wait := min(firstBackoff<<min(j.Limits, 10), longestBackoff)
		if !result.RetryAt.IsZero() {
			wait = max(time.Until(result.RetryAt), time.Second<<min(j.Limits, 8))
		}
		j.Limits++
		j.NotBefore = time.Now().Add(wait)
		s.reportProgress(fmt.Sprintf("%s waits until %s: %s", j.Climber, j.NotBefore.Format(time.DateTime), result.Setback))
		return s.editProgress(l, j, func(p *rules.Progress) { p.LostCost += result.Usage.Cost })
	}
	return s.recordFailure(l, j, result, setbackTries)
}

// isLocalDiskError tells a fault of this disk from a result that is not whole. In
// the first case the run is paid for, and must not be made again.
func isLocalDiskError(err error, folder string) bool {
	failed, ok := errors.AsType[*fs.PathError](err)
	return ok && (failed.Op == "write" || strings.HasPrefix(failed.Path, folder))
}

func (s *store) addRun(l *ledger.Ledger, j *ledger.Job, folder string, result job.Result) error {
	record := &ledger.Record{Findings: result.Findings, Denied: result.Denied, Host: result.Host, Run: rules.Run{
		ID: j.ID, Cell: j.Cell, Case: j.Case, Finished: time.Now().UnixMilli(), Loaded: result.Loaded, Auto: result.Rating, Usage: result.Usage,
	}}
	if err := l.AddRun(folder, record); err != nil {
		return fmt.Errorf("store run %s: %w", j.ID, err)
	}
	l.Drop(func(other *ledger.Job) bool { return other == j })
	s.reportProgress(text.Join(" ", j.ID, j.String()+":", describeResult(result), board.Time(result.Usage), board.Cost(result.Usage)))
	if len(result.Denied) > 0 {
		s.reportProgress(j.ID + " was denied: " + text.List(result.Denied))
	}
	s.updateAllStandings(l)
	return l.Sweep()
}

func describeResult(result job.Result) string {
	switch {
	case !result.Loaded:
		return "not loaded (" + result.Unloaded + ")"
	case len(result.FailedTests) > 0:
		return fmt.Sprintf("%s (failed: %s)", result.Rating, text.List(result.FailedTests))
	case len(result.Failed) > 0:
		return fmt.Sprintf("%s (failed: %s)", result.Rating, strings.Join(result.Failed, ", "))
	}
	return string(cmp.Or(result.Rating, "unrated"))
}

// recordFailure counts an attempt that gave no run, and after the last blocks the climber.
func (s *store) recordFailure(l *ledger.Ledger, j *ledger.Job, result job.Result, tries int) error {
	j.Failures++
	blocked := j.Failures >= tries
	if blocked {
		l.Drop(func(other *ledger.Job) bool { return other == j })
		s.reportProgress(fmt.Sprintf("%s is blocked: %s", j.Climber, result.Setback))
	} else {
		s.reportProgress(fmt.Sprintf("%s %s will be tried again: %s", j.ID, j.Cell, result.Setback))
	}
	return s.editProgress(l, j, func(p *rules.Progress) {
		p.LostCost += result.Usage.Cost
		if blocked {
			p.Track(j.Climber).Blocked = result.Setback
		}
	})
}

// editProgress changes the progress of the ladder that queued the job.
func (s *store) editProgress(l *ledger.Ledger, j *ledger.Job, edit func(*rules.Progress)) error {
	progress, err := l.Progress(j.Ladder)
	if err != nil {
		return err
	}
	edit(progress)
	return cmp.Or(l.SaveProgress(j.Ladder, progress), l.Sweep())
}
