// Package proc starts every process that apnea runs: in a group of its own,
// under a deadline, with bounded output and a typed exit error.
package proc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Group says what becomes of a command's process group.
type Group int

const (
	// Apart runs in its own group and is only ever sent TERM. It finishes even
	// if apnea is killed, which suits git and jj: KILL would leave lock files.
	Apart Group = iota
	// Tethered runs in its own group, which is killed when the command exits
	// and when apnea dies, however it dies.
	Tethered
	// Foreground is Tethered, and takes over the terminal on Stdin.
	Foreground
	// Interruptible is Tethered, but is ended as Ctrl-C would end it, also when
	// apnea dies: the group gets INT, and then Grace to clean up. It has no
	// terminal. git's hooks need this, since some set files aside while they run.
	Interruptible
	// Shared stays in apnea's group, as an editor on the user's terminal must.
	Shared
	// Detached runs in a session of its own and outlives apnea.
	Detached
	// Cleaner is Detached, and is spared when the daemons of a command that started
	// apnea are ended. It is for a process that cleans up after apnea's death.
	Cleaner
)

const defaultGrace = 2 * time.Second

// Cmd describes a process. A nil stream is /dev/null, an *os.File is handed
// over as it is, and Stdout and Stderr may be the same writer.
type Cmd struct {
	Argv           []string
	Dir            string
	Env            Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Group          Group
	// EndDaemons extends a tether, on Linux, to the processes that have left the
	// group. A Shared command's are ended only if it is cut short.
	EndDaemons bool
	// Timeout of zero means no deadline.
	Timeout time.Duration
	// Grace is the time from TERM to KILL; zero means two seconds.
	Grace time.Duration
	// Hold lists locked files that stay locked while the group lives, even if
	// apnea is killed. Without a tether the command has them from fd 3 on.
	Hold []*os.File
	// Adjust, if set, has the last word on how the process is created.
	Adjust func(*syscall.SysProcAttr)
}

// ExitError is a process that ran and did not succeed.
type ExitError struct {
	Program string
	// Code is the exit status, or 128 plus the signal, as a shell reports it.
	Code     int
	TimedOut bool
	// Stderr is the clipped error output, where Output captured it.
	Stderr string
}

func (e *ExitError) Error() string {
	what := fmt.Sprintf("%s exited with status %d", e.Program, e.Code)
	if e.TimedOut {
		what = e.Program + " timed out"
	}
	if e.Stderr == "" {
		return what
	}
	return what + ": " + e.Stderr
}

// Run starts the command and waits for it.
func Run(ctx context.Context, c Cmd) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p, err := Start(c)
	if err != nil {
		return err
	}
	return p.Wait(ctx)
}

// Output runs the command and returns its standard output, also on failure.
// A Stdout that the caller set is left in place.
func Output(ctx context.Context, c Cmd) ([]byte, error) {
	var out bytes.Buffer
	stderr := &Clip{Head: 2 << 10, Tail: 2 << 10}
	if c.Stdout == nil {
		c.Stdout = &out
	}
	if c.Stderr == nil {
		c.Stderr = stderr
	}
	err := Run(ctx, c)
	if exit, ok := errors.AsType[*ExitError](err); ok {
		exit.Stderr = strings.TrimSpace(stderr.String())
	}
	return out.Bytes(), err
}

// Process is a started command.
type Process struct {
	spec   Cmd
	cmd    *exec.Cmd
	family family
	// These are nil for a command with no tether.
	tether *tether
	output *outputPipes
}

// Start starts the command. The caller must call Wait.
func Start(c Cmd) (*Process, error) {
	path, err := c.Env.Find(c.Dir, c.Argv[0])
	if err != nil {
		return nil, err
	}
	c.Grace = cmp.Or(c.Grace, defaultGrace)
	ownSession := c.Group == Detached || c.Group == Cleaner || c.Group == Interruptible
	p := &Process{spec: c, cmd: &exec.Cmd{
		Path: path, Args: c.Argv, Dir: c.Dir, Env: append([]string{}, c.Env...),
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: c.Group != Shared && !ownSession, Setsid: ownSession},
		// A daemon that left the group may hold the output pipe for ever.
		WaitDelay: time.Second,
	}}
	if c.Adjust != nil {
		c.Adjust(p.cmd.SysProcAttr)
	}
	if c.EndDaemons {
		p.family = newFamily()
	}
	switch c.Group {
	case Tethered, Foreground, Interruptible:
		err = p.startTethered()
	case Cleaner:
		p.cmd.ExtraFiles = c.Hold
		err = noFamily.start(p.cmd)
	default:
		p.cmd.ExtraFiles = c.Hold
		err = p.family.start(p.cmd)
	}
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", c.Argv[0], err)
	}
	return p, nil
}

func (p *Process) startTethered() (err error) {
	p.output, err = pipeOutput(p.cmd)
	defer closeAll(p.output.writeEnds)
	if err != nil {
		return err
	}
	if p.spec.Group == Interruptible {
		spares := p.output.spareReadEnds()
		defer closeAll(spares)
		if p.tether, err = startTether(interruptingScript(p.family, p.spec.Grace), slices.Concat(p.spec.Hold, spares)); err != nil {
			return err
		}
		p.tether.announceGroup(p.cmd)
	} else {
		if p.tether, err = startTether(killingScript(p.family), p.spec.Hold); err != nil {
			return err
		}
		p.cmd.SysProcAttr.Pgid = p.tether.pid()
		p.cmd.SysProcAttr.Foreground = p.spec.Group == Foreground
	}
	if err = p.family.start(p.cmd); err != nil {
		p.tether.kill()
	}
	return err
}

// Pid is the command's process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Terminate sends TERM to the command alone, if it still runs.
func (p *Process) Terminate() { _ = p.cmd.Process.Signal(syscall.SIGTERM) }

// Wait waits for the command, and ends it at its deadline or when ctx is done.
// It returns nil, an *ExitError, or the context's error.
func (p *Process) Wait(ctx context.Context) error {
	limited := ctx
	if p.spec.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, p.spec.Timeout)
		defer cancel()
	}
	exited := make(chan struct{})
	disarm := context.AfterFunc(limited, func() { p.cutShort(exited) })
	err := p.cmd.Wait()
	cut := !disarm()
	close(exited)
	err = cmp.Or(err, p.endLeftovers(cut))
	if cut && ctx.Err() != nil {
		return ctx.Err()
	}
	if _, failed := errors.AsType[*exec.ExitError](err); failed || cut {
		return &ExitError{Program: filepath.Base(p.spec.Argv[0]), Code: exitCode(p.cmd.ProcessState), TimedOut: cut}
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// endLeftovers ends what the command has left running, and collects its output.
func (p *Process) endLeftovers(cut bool) error {
	if p.tether == nil {
		if cut {
			p.family.kill()
		}
		return nil
	}
	if p.spec.Group == Interruptible && cut {
		// The command's children may still be cleaning up.
		p.tether.wait()
		return p.output.drain()
	}
	if p.spec.Group == Interruptible {
		_ = syscall.Kill(-p.Pid(), syscall.SIGKILL)
	}
	p.family.kill()
	p.tether.kill()
	return p.output.drain()
}

func (p *Process) cutShort(exited <-chan struct{}) {
	if p.spec.Group == Interruptible {
		p.tether.trigger()
		return
	}
	target := -p.Pid()
	if p.tether != nil {
		target = -p.tether.pid()
	} else if p.spec.Group == Shared {
		target = p.Pid()
	}
	_ = syscall.Kill(target, syscall.SIGTERM)
	// One that read the terminal from the background is stopped, and would not act.
	_ = syscall.Kill(target, syscall.SIGCONT)
	if p.spec.Group == Apart {
		return
	}
	select {
	case <-exited:
	case <-time.After(p.spec.Grace):
		_ = syscall.Kill(target, syscall.SIGKILL)
	}
}

func exitCode(s *os.ProcessState) int {
	if status, ok := s.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return s.ExitCode()
}

// Linger returns a context that ends a while after ctx does, for work that is
// better finished than cut short.
func Linger(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lingering, func() { stop(); cancel() }
}
