package ladder

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"apnea/internal/disk"
	"apnea/internal/harness"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/ladder/rules"
	"apnea/internal/panes"
	"apnea/internal/state"
	"apnea/internal/text"
)

// attemptJob sees a claimed job through one attempt. j is a copy: the job may leave
// the queue at any time that the store is not locked.
func (r *runner) attemptJob(ctx context.Context, dir *disk.Dir, j *ledger.Job, digest rules.Digest) error {
	launcher := r.workerBackend(dir, j)
	adopted := j.Worker != nil
	if adopted {
		r.reportProgress(fmt.Sprintf("%s %s: taken over from an earlier runner", j.ID, j.Cell))
	} else {
		err := r.startWorker(ctx, dir, j, digest)
		if j.Worker == nil {
			return err
		}
	}
	waitErr := launcher.Await(ctx, *j.Worker)
	ctx = context.WithoutCancel(ctx)
	return cmp.Or(r.withQueuedJob(ctx, j.ID, func(l *ledger.Ledger, current *ledger.Job) error {
		if current.Worker == nil {
			return nil
		}
		var death string
		// A worker that was ended, or died along with its runner, has not failed.
		if waitErr == nil && !adopted {
			death = describeWorkerEnd(ctx, launcher, *j.Worker)
		}
		if err := launcher.Close(ctx, *j.Worker); err != nil {
			return fmt.Errorf("end job %s: %w", j.ID, err)
		}
		return r.collectResult(l, current, death)
	}), waitErr)
}

func describeWorkerEnd(ctx context.Context, launcher panes.Backend, worker state.Pane) string {
	how := "it vanished"
	if status, err := launcher.Probe(ctx, worker); err == nil && status.Activity == panes.Exited {
		how = fmt.Sprintf("it exited with status %d", status.Code)
		if status.Code == 0 {
			how = "its output is not an archive; the executor must print nothing of its own to stdout"
		}
	}
	if tail, _ := launcher.Tail(ctx, worker); tail != "" { // The status will do if the log cannot be read.
		how += ": " + text.Line(text.Tail(tail), 400)
	}
	return how
}

// withQueuedJob calls do, with the store locked, if the job is still in the queue.
func (r *runner) withQueuedJob(ctx context.Context, id string, do func(*ledger.Ledger, *ledger.Job) error) error {
	return r.withLedger(ctx, func(l *ledger.Ledger) error {
		if current := l.Job(id); current != nil {
			return do(l, current)
		}
		return l.Sweep()
	})
}

// startWorker sets j.Worker if it started one. It starts none for a job that was
// cancelled meanwhile, or whose case is no longer the one that was checked.
func (r *runner) startWorker(ctx context.Context, dir *disk.Dir, j *ledger.Job, digest rules.Digest) error {
	packed, packErr := r.packOrder(ctx, dir, j)
	return r.withQueuedJob(ctx, j.ID, func(l *ledger.Ledger, current *ledger.Job) error {
		argv, err := r.workerCommand()
		if err := cmp.Or(packErr, err); err != nil || packed != digest {
			return err
		}
		if err := l.RemoveAll(path.Join(j.Folder(), resultArchive)); err != nil {
			return err
		}
		launcher := r.workerBackend(dir, j)
		worker, err := launcher.Open(ctx, panes.Launch{Role: state.Coder, Dir: "/", Command: harness.Command{Argv: withArchiveRedirects(l.Path(j.Folder()), argv)}})
		if err != nil {
			return err
		}
		current.Worker = &worker
		current.Case = digest
		if err := l.SaveQueue(); err != nil {
			return err
		}
		if err := launcher.Send(ctx, worker, ""); err != nil {
			return fmt.Errorf("start job %s: %w", j.ID, err)
		}
		j.Worker = &worker
		r.reportProgress(fmt.Sprintf("%s %s: started", j.ID, j.Cell))
		return nil
	})
}

// packOrder writes the job's archive, and returns the case's digest as of then.
func (r *runner) packOrder(ctx context.Context, dir *disk.Dir, j *ledger.Job) (rules.Digest, error) {
	c, err := r.catalog.Load(ctx, j.Pin)
	if err != nil {
		return rules.Digest{}, err
	}
	order := r.newOrder(ctx, job.Climb)
	order.Climber = j.Climber
	if err := job.Save(order.WithCase(ctx, c, ""), dir.Path(path.Join(j.Folder(), orderArchive))); err != nil {
		return rules.Digest{}, fmt.Errorf("pack case %s: %w", j.Pin, err)
	}
	return c.Digest(ctx)
}
