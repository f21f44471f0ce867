package ladder

import (
	"cmp"
	"context"
	"fmt"
	"io"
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

// claimLockName names the lock that a runner holds while a job is its own.
func claimLockName(j *ledger.Job) string { return path.Join(j.Folder(), "claim") }

// workerBackend returns what starts a job's worker. It treats that as an agent, so
// the worker outlives a runner that is killed, and the next runner adopts it.
func (s *store) workerBackend(dir *disk.Dir, j *ledger.Job) panes.Backend {
	return panes.New(state.Headless, panes.Host{Dir: dir, Folder: j.Folder(), Self: s.Self, Env: s.Env})
}

// workerCommand returns the command that does a job. Behind an executor apnea
// goes by its bare name if PATH has it, since on another machine its path may
// differ.
func (s *store) workerCommand() ([]string, error) {
	cfg, err := s.config()
	if err != nil {
		return nil, err
	}
	executor := cfg.Ladder.Executor
	self := s.Self
	if len(executor) > 0 {
		if _, err := s.Env.Find("/", executor[0]); err != nil {
			return nil, fmt.Errorf("ladder.executor: %w", err)
		}
		self = s.Env.Shortest("apnea", self)
	}
	return slices.Concat(executor, []string{self, "ladder", "exec"}), nil
}

// newOrder returns an order whose job is kept from the store and the repository.
func (s *store) newOrder(ctx context.Context, kind job.Kind) job.Order {
	return job.Order{Kind: kind, Private: append(s.catalog.History.Checkouts(ctx), s.place.Dir)}
}

// runJob has a worker do a job that is no run, and waits for it. The result's files
// go into dir.
func (s *store) runJob(ctx context.Context, order files.Tree, dir string) (job.Result, error) {
	argv, err := s.workerCommand()
	if err != nil {
		return job.Result{}, err
	}
	in := path.Join(dir, orderArchive)
	out := path.Join(dir, resultArchive)
	if err := job.Save(order, in); err != nil {
		return job.Result{}, err
	}
	if _, err := proc.Output(ctx, proc.Cmd{Argv: withArchiveRedirects(dir, argv), Dir: "/", Env: s.Env, Stdout: io.Discard, Group: proc.Tethered}); err != nil {
		return job.Result{}, fmt.Errorf("the worker failed: %w", err)
	}
	return job.ReceiveFile(out, dir)
}

// withArchiveRedirects connects a worker to the two archives in dir.
func withArchiveRedirects(dir string, worker []string) []string {
	const script = `exec "$@" <"$0/` + orderArchive + `" >"$0/` + resultArchive + `"`
	return append([]string{"/bin/sh", "-c", script, dir}, worker...)
}

// withTempDir calls do with a folder that is removed afterwards.
func (s *store) withTempDir(do func(dir string) error) error {
	dir, err := job.MakeTempDir(s.Env)
	if err != nil {
		return err
	}
	return cmp.Or(do(dir), job.RemoveTempDir(dir))
}
