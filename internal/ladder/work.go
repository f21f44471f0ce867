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

// work sees a claimed job through one attempt. j is a copy: the job may leave
// the queue at any time that the store is not locked.
func (r *runner) work(ctx context.Context, dir *disk.Dir, j *ledger.Job, digest rules.Digest) error {
	launcher, adopted := r.launcher(dir, j), j.Worker != nil
	if adopted {
		r.say(fmt.Sprintf("%s %s: taken over from an earlier runner", j.ID, j.Cell))
	} else if err := r.start(ctx, dir, j, digest); j.Worker == nil {
		return err
	}
	waited := launcher.Await(ctx, *j.Worker)
	ctx = context.WithoutCancel(ctx)
	return cmp.Or(r.queued(ctx, j.ID, func(l *ledger.Ledger, current *ledger.Job) error {
		if current.Worker == nil {
			return nil
		}
		var death string
		// A worker that was ended, or died along with its runner, has not failed.
		if waited == nil && !adopted {
			death = lastWords(ctx, launcher, *j.Worker)
		}
		if err := launcher.Close(ctx, *j.Worker); err != nil {
			return fmt.Errorf("end job %s: %w", j.ID, err)
		}
		return r.collect(l, current, death)
	}), waited)
}

func lastWords(ctx context.Context, launcher panes.Backend, worker state.Pane) string {
	how := "it vanished"
	if status, err := launcher.Probe(ctx, worker); err == nil && status.Activity == panes.Exited {
		how = fmt.Sprintf("it exited with status %d", status.Code)
		if status.Code == 0 {
			how = "its output is not an archive; the executor must print nothing of its own to stdout"
		}
	}
	if tail, _ := launcher.Tail(ctx, worker); tail != "" { // How it ended is reason enough.
		how += ": " + text.Line(text.Tail(tail), 400)
	}
	return how
}

// queued calls do, with the store locked, if the job is still in the queue.
func (r *runner) queued(ctx context.Context, id string, do func(*ledger.Ledger, *ledger.Job) error) error {
	return r.locked(ctx, func(l *ledger.Ledger) error {
		if current := l.Job(id); current != nil {
			return do(l, current)
		}
		return l.Sweep()
	})
}

// start sets j.Worker if it started one. It starts none for a job that was
// cancelled meanwhile, or whose case is no longer the one that was checked.
func (r *runner) start(ctx context.Context, dir *disk.Dir, j *ledger.Job, digest rules.Digest) error {
	packed, packErr := r.pack(ctx, dir, j)
	return r.queued(ctx, j.ID, func(l *ledger.Ledger, current *ledger.Job) error {
		argv, err := r.worker()
		if err := cmp.Or(packErr, err); err != nil || packed != digest {
			return err
		}
		if err := l.RemoveAll(path.Join(j.Folder(), resultArchive)); err != nil {
			return err
		}
		launcher := r.launcher(dir, j)
		worker, err := launcher.Open(ctx, panes.Launch{Role: state.Coder, Dir: "/", Command: harness.Command{Argv: redirected(l.Path(j.Folder()), argv)}})
		if err != nil {
			return err
		}
		current.Worker, current.Case = &worker, digest
		if err := l.SaveQueue(); err != nil {
			return err
		}
		if err := launcher.Send(ctx, worker, ""); err != nil {
			return fmt.Errorf("start job %s: %w", j.ID, err)
		}
		j.Worker = &worker
		r.say(fmt.Sprintf("%s %s: started", j.ID, j.Cell))
		return nil
	})
}

// pack writes the job's archive, and returns the case's digest as of then.
func (r *runner) pack(ctx context.Context, dir *disk.Dir, j *ledger.Job) (rules.Digest, error) {
	c, err := r.catalog.Load(ctx, j.Pin)
	if err != nil {
		return rules.Digest{}, err
	}
	if err := job.Save(job.ToClimb(ctx, c, j.Climber), dir.Path(path.Join(j.Folder(), orderArchive))); err != nil {
		return rules.Digest{}, fmt.Errorf("pack case %s: %w", j.Pin, err)
	}
	return c.Digest(ctx)
}
