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

// execute has a keeper run the job, and waits for it.
func (r *confinedRun) execute(ctx context.Context, c proc.Cmd) error {
	line, far, err := proc.Line()
	if err != nil {
		return &setupError{err}
	}
	defer line.Close()
	keeper, err := proc.Start(r.keeperCommand(c, far))
	_ = far.Close()
	if err != nil {
		return &setupError{cmp.Or(errors.Unwrap(err), err)}
	}
	failure := make(chan error, 1)
	go func() { failure <- r.talk(line) }()
	// A keeper that is only just starting may miss the signal to end.
	disarm := context.AfterFunc(ctx, func() { time.AfterFunc(r.job.Grace, func() { _ = line.Close() }) })
	defer disarm()
	err = keeper.Wait(ctx)
	if r.job.Backend != Namespaces {
		// The keeper cannot kill its own group and still pass on an exit status.
		_ = syscall.Kill(-keeper.Pid(), syscall.SIGKILL)
	}
	if cause := <-failure; cause != nil && ctx.Err() == nil {
		return &setupError{cause}
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		exit.Program = filepath.Base(c.Argv[0])
	}
	return err
}

// keeperCommand starts the keeper with the command's streams. The keeper leads
// the process group and holds the locks, as proc's tether would.
func (r *confinedRun) keeperCommand(c proc.Cmd, line *os.File) proc.Cmd {
	keeper := proc.Cmd{
		Argv: []string{r.policy.Self, KeeperArg}, Dir: "/", Env: proc.Env{"GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0"},
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, Timeout: c.Timeout,
		Hold: slices.Concat([]*os.File{line}, c.Hold),
		Adjust: func(attributes *syscall.SysProcAttr) {
			attributes.Foreground = c.Group == proc.Foreground
			// Only a pane's agent has any business with the terminal.
			attributes.Setsid = !attributes.Foreground
			attributes.Setpgid = attributes.Foreground
			if r.job.Backend == Namespaces {
				askForNamespaces(attributes, r.job.Ports != nil)
			}
		},
	}
	if r.copies != nil {
		keeper.Hold = append(keeper.Hold, r.copies.locks()...)
	}
	r.job.HeldFiles = len(keeper.Hold)
	return keeper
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
