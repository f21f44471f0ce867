package sandbox

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/proc"
)

// InsideVariable tells a confined command which back end confines it.
const InsideVariable = "APNEA_SANDBOXED"

const defaultGrace = 2 * time.Second

// setupError is a sandbox that could not be set up, so that nothing was run.
type setupError struct{ cause error }

func (e *setupError) Error() string { return e.Unwrap().Error() }

func (e *setupError) Unwrap() error {
	if refusal := fault.From(e.cause); refusal.Code == fault.DiskFull {
		return refusal
	}
	return fault.New(SetupFailed, "the sandbox could not be set up (%v); mend that and run the same command again, or use --sandbox off", e.cause)
}

// Run is proc.Run inside the sandbox. Every process that the command starts
// ends with it, and with apnea, however apnea dies. The groups Foreground and
// Interruptible keep their meaning, except that the latter's error output goes
// to Stdout. Any other group is taken as Tethered.
func (p *Policy) Run(ctx context.Context, c proc.Cmd) error {
	if p == nil {
		return proc.Run(ctx, c)
	}
	program, err := c.Env.Find(c.Dir, c.Argv[0])
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return err
	}
	run := &confinedRun{policy: p, job: job{
		Backend: p.Backend, Program: program, Argv: c.Argv, Dir: c.Dir, Grace: cmp.Or(c.Grace, defaultGrace),
		Interruptible: c.Group == proc.Interruptible,
		Env:           c.Env.Without(p.Unset...).With(p.Set...).With(InsideVariable + "=" + string(p.Backend)),
	}}
	defer run.cleanUp()
	if err := run.prepare(c.Env); err != nil {
		return &setupError{err}
	}
	err = run.execute(ctx, c)
	if run.proxy != nil && err != nil {
		run.proxy.reportRefusals(c.Stderr)
	}
	for _, path := range p.Saved {
		err = cmp.Or(err, saveFromCopy(run.job.Mounts, path))
	}
	return err
}

// confinedRun is the outside of one sandbox.
type confinedRun struct {
	policy *Policy
	job    job
	copies *copies
	proxy  *proxy
}

// prepare fills in the job, and makes what it needs on the outside.
func (r *confinedRun) prepare(env proc.Env) (err error) {
	p := r.policy
	if p.Backend != Namespaces {
		if r.job.Temp, err = os.MkdirTemp(tempFolder(env), "apnea-"); err != nil {
			return err
		}
		p = p.With(Write, r.job.Temp)
		r.job.Env = r.job.Env.With("TMPDIR=" + r.job.Temp)
	}
	if r.job.Env.Get("TMPDIR") == "" {
		r.job.Env = r.job.Env.With("TMPDIR=" + tempFolder(env))
	}
	r.job.JJGuard = p.jjGuard(env)
	if r.job.JJGuard != "" {
		r.job.Env = r.job.Env.With("PATH=" + guardFolder + ":" + env.Get("PATH"))
	}
	r.job.Layout = p.layOut(r.job.Program)
	if p.Backend == Namespaces {
		r.job.Mounts = planMounts(r.job.Layout.Rules)
		if r.copies, err = p.prepareCopies(r.job.Mounts); err != nil {
			return err
		}
	}
	if p.Hosts == nil {
		return nil
	}
	r.proxy = newProxy(p.Hosts)
	port := proxyPortInside
	if p.Backend != Namespaces {
		if port, err = r.proxy.listenOnLoopback(); err != nil {
			return err
		}
	}
	r.job.Ports = append([]int{port}, p.Hosts.loopbackPorts()...)
	r.job.Env = r.job.Env.With(r.proxy.variables(port)...)
	return nil
}

func (r *confinedRun) cleanUp() {
	if r.proxy != nil {
		r.proxy.close()
	}
	if r.copies != nil {
		r.copies.remove()
	}
	if r.job.Temp != "" {
		_ = disk.RemoveTree(r.job.Temp)
	}
}

// keeperFor returns a keeper that has the command's streams and locks.
func (r *confinedRun) keeperFor(c proc.Cmd) (keeperProcess, error) {
	locks := c.Hold
	if r.copies != nil {
		locks = slices.Concat(locks, r.copies.locks())
	}
	if spare := r.policy.spare.take(c); spare != nil {
		if spare.hold(locks) == nil {
			spare.attach(c)
			return spare.keeperProcess, nil
		}
		// Something has ended it while it waited.
		_ = errors.Join(spare.line.Close(), spare.input.Close(), spare.Wait(context.Background()))
	}
	keeper, err := r.policy.startKeeper(c)
	if err == nil {
		_ = keeper.hold(locks) // A keeper that is gone says so by its exit status.
	}
	return keeper, err
}

// execute has a keeper run the job, and waits for it.
func (r *confinedRun) execute(ctx context.Context, c proc.Cmd) error {
	keeper, err := r.keeperFor(c)
	if err != nil {
		return &setupError{err}
	}
	defer keeper.line.Close()
	limited := ctx
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	failure := make(chan error, 1)
	go func() { failure <- r.talk(keeper.line) }()
	// A keeper that is only just starting may miss the signal to end.
	disarm := context.AfterFunc(limited, func() { time.AfterFunc(r.job.Grace, func() { _ = keeper.line.Close() }) })
	defer disarm()
	err = keeper.Wait(limited)
	if r.job.Backend != Namespaces {
		// The keeper cannot kill its own group and still pass on an exit status.
		_ = syscall.Kill(-keeper.Pid(), syscall.SIGKILL)
	}
	if cause := <-failure; cause != nil && limited.Err() == nil {
		return &setupError{cause}
	}
	program := filepath.Base(c.Argv[0])
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return &proc.ExitError{Program: program, Code: exitSignalled + int(syscall.SIGTERM), TimedOut: true}
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		exit.Program = program
	}
	return err
}

// talk sends the keeper its job, and serves the listeners that it sends back.
// It returns when the keeper has ended, with its complaint if it had one.
func (r *confinedRun) talk(line *net.UnixConn) error {
	// A keeper that is gone says so by its exit status.
	_ = gob.NewEncoder(line).Encode(r.job)
	if r.job.Backend == Namespaces {
		for _, port := range r.job.Ports {
			mark, listener, err := proc.ReceiveFile(line, 1)
			if listener == nil {
				return readComplaint(mark, line)
			}
			if err = cmp.Or(err, r.proxy.adopt(listener, port)); err != nil {
				_ = line.Close()
				return fmt.Errorf("start the proxy: %w", err)
			}
		}
	}
	return readComplaint("", line)
}

func readComplaint(start string, line io.Reader) error {
	rest, _ := io.ReadAll(line)
	if complaint := start + string(rest); complaint != "" {
		return errors.New(complaint)
	}
	return nil
}
