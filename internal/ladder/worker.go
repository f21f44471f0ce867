package ladder

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"apnea/internal/disk"
	"apnea/internal/ladder/files"
	"apnea/internal/ladder/job"
	"apnea/internal/ladder/ledger"
	"apnea/internal/panes"
	"apnea/internal/proc"
	"apnea/internal/state"
)

// The files in a job's folder.
const (
	orderArchive  = "order.tar.gz"
	resultArchive = "result.tar.gz"
)

// claimOf names the lock that a runner holds while a job is its own.
func claimOf(j *ledger.Job) string { return path.Join(j.Folder(), "claim") }

// launcher starts a job's worker as it would an agent, so the worker outlives a
// runner that is killed, and the next runner adopts it.
func (s *store) launcher(dir *disk.Dir, j *ledger.Job) panes.Backend {
	return panes.New(state.Headless, panes.Host{Dir: dir, Folder: j.Folder(), Self: s.Self, Env: s.Env})
}

// worker is the command that does a job. Behind an executor apnea goes by its
// bare name if PATH has it, since on another machine its path may differ.
func (s *store) worker() ([]string, error) {
	cfg, err := s.config()
	if err != nil {
		return nil, err
	}
	executor, self := cfg.Ladder.Executor, s.Self
	if len(executor) > 0 {
		if _, err := s.Env.Find("/", executor[0]); err != nil {
			return nil, fmt.Errorf("ladder.executor: %w", err)
		}
		self = s.Env.Shortest("apnea", self)
	}
	return slices.Concat(executor, []string{self, "ladder", "exec"}), nil
}

// errand has a worker do a job that costs no money, and waits for it. The
// result's files go into dir.
func (s *store) errand(ctx context.Context, order files.Tree, dir string) (job.Result, error) {
	argv, err := s.worker()
	if err != nil {
		return job.Result{}, err
	}
	in, out := path.Join(dir, orderArchive), path.Join(dir, resultArchive)
	if err := job.Save(order, in); err != nil {
		return job.Result{}, err
	}
	if _, err := proc.Output(ctx, proc.Cmd{Argv: redirected(dir, argv), Dir: "/", Env: s.Env, Stdout: io.Discard, Group: proc.Tethered}); err != nil {
		return job.Result{}, fmt.Errorf("the worker failed: %w", err)
	}
	return job.ReceiveFile(out, dir)
}

// redirected connects a worker to the two archives in dir.
func redirected(dir string, worker []string) []string {
	const script = `exec "$@" <"$0/` + orderArchive + `" >"$0/` + resultArchive + `"`
	return append([]string{"/bin/sh", "-c", script, dir}, worker...)
}

// inTemp calls do with a folder that is removed afterwards.
func (s *store) inTemp(do func(dir string) error) error {
	dir, err := os.MkdirTemp(s.Env.Get("TMPDIR"), "apnea-errand-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	return do(dir)
}
