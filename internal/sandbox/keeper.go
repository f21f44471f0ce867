package sandbox

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// KeeperArg is the argument that makes apnea a keeper: the process that sets up
// one sandbox, starts the command in it, and ends whatever that leaves behind.
const KeeperArg = "__sandbox"

// lineDescriptor is the keeper's socket to the apnea that started it.
const lineDescriptor = 3

// These are the statuses that env(1) and the shells use.
const (
	exitSetupFailed = 125
	exitCannotRun   = 126
	exitSignalled   = 128
)

// job is what a keeper is sent.
type job struct {
	Backend Backend
	Program string
	Argv    []string
	Env     proc.Env
	Dir     string
	// Grace is the time from TERM to KILL.
	Grace time.Duration
	// Interruptible has the command ended by INT, with Grace to clean up, also
	// when apnea has died.
	Interruptible bool
	Layout        layout
	Mounts        []mount
	// JJGuard is a script to put in guardFolder, or "".
	JJGuard string
	// Temp is the temp folder that stands in for a private /tmp.
	Temp string
	// Ports is nil for an open network. Otherwise it has the proxy's port, and
	// then the ports of this machine that may be reached.
	Ports []int
}

// Keeper is the keeper's main function. It returns the command's exit status.
func Keeper() int {
	// The keeper is in the command's process group, so it gets the terminal's
	// signals too. Catching them, unlike ignoring them, is not inherited.
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGQUIT, syscall.SIGHUP, syscall.SIGTSTP, syscall.SIGPIPE)

	line := os.NewFile(lineDescriptor, "line")
	var j job
	if err := takeLocks(); err != nil || gob.NewDecoder(line).Decode(&j) != nil {
		fmt.Fprintln(os.Stderr, "apnea: only apnea itself starts this command")
		return exitSetupFailed
	}
	orphaned := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, line)
		close(orphaned)
	}()
	k := &keeper{job: j, terminated: terminated, orphaned: orphaned}
	return k.keep(line)
}

// takeLocks receives the locks, and keeps them and the line from the command.
func takeLocks() error {
	const mostLocks = 16
	syscall.CloseOnExec(lineDescriptor)
	control := make([]byte, syscall.CmsgSpace(4*mostLocks))
	_, size, _, _, err := syscall.Recvmsg(lineDescriptor, make([]byte, 1), control, 0)
	if err != nil {
		return err
	}
	parts, err := syscall.ParseSocketControlMessage(control[:size])
	if len(parts) == 0 {
		return err
	}
	descriptors, err := syscall.ParseUnixRights(&parts[0])
	for _, descriptor := range descriptors {
		syscall.CloseOnExec(descriptor)
	}
	return err
}

// keeper is the inside of one sandbox.
type keeper struct {
	job
	terminated <-chan os.Signal
	// orphaned is closed when the apnea outside has gone.
	orphaned <-chan struct{}
	pid      int
	// outputCopied is closed when an Interruptible command's output has ended.
	outputCopied chan struct{}
}

func (k *keeper) keep(line *os.File) (status int) {
	started := make(chan int)
	go func() {
		// Limits belong to a thread, and are inherited from it. This one ends with
		// the goroutine, so the keeper itself stays free.
		runtime.LockOSThread()
		started <- k.start(line)
	}()
	status = <-started
	if k.pid == 0 {
		return status
	}
	status = k.wait()
	if k.Interruptible {
		_ = syscall.Kill(-k.pid, syscall.SIGKILL)
	}
	k.endDescendants()
	if k.Interruptible {
		select {
		case <-k.outputCopied:
		case <-time.After(time.Second):
		}
	}
	k.tidyIfOrphaned()
	return status
}

// start sets the command's process id, or else returns an exit status.
func (k *keeper) start(line *os.File) (status int) {
	if err := k.confine(line); err != nil {
		fmt.Fprint(line, err)
		return exitSetupFailed
	}
	// A signal that came this early did not reach the command.
	if len(k.terminated) > 0 {
		return exitSignalled + int(syscall.SIGTERM)
	}
	attributes := &syscall.ProcAttr{Dir: k.Dir, Env: k.Env, Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Setpgid: k.Interruptible}}
	if k.Interruptible {
		output, err := k.relayOutput()
		if err != nil {
			fmt.Fprint(line, err)
			return exitSetupFailed
		}
		defer output.Close()
		attributes.Files = []uintptr{0, output.Fd(), output.Fd()}
	}
	pid, err := syscall.ForkExec(k.Program, k.Argv, attributes)
	if err != nil {
		fmt.Fprintf(os.Stderr, "apnea: cannot start %s in %s, inside the sandbox: %v\n", k.Program, k.Dir, err)
		return exitCannotRun
	}
	k.pid = pid
	return 0
}

// relayOutput returns a pipe that stays open when apnea dies, so that a command
// is not killed for printing something while it cleans up.
func (k *keeper) relayOutput() (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	k.outputCopied = make(chan struct{})
	go func() {
		defer close(k.outputCopied)
		_, _ = io.Copy(os.Stdout, reader)
		_, _ = io.Copy(io.Discard, reader)
	}()
	return writer, nil
}

// wait returns when the command has ended, or has had its time to.
func (k *keeper) wait() (status int) {
	const killed = exitSignalled + int(syscall.SIGKILL)
	exited := make(chan int, 1)
	go reap(k.pid, exited)
	select {
	case status = <-exited:
		return status
	case <-k.orphaned:
	case <-k.terminated:
	}
	if k.Interruptible {
		k.interrupt()
		return exitSignalled + int(syscall.SIGINT)
	}
	select {
	case status = <-exited:
		return status
	case <-k.orphaned:
	case <-time.After(k.Grace):
	}
	return killed
}

// interrupt waits for the command's whole group, since its children may still be
// cleaning up when it has ended.
func (k *keeper) interrupt() {
	_ = syscall.Kill(-k.pid, syscall.SIGINT)
	_ = syscall.Kill(-k.pid, syscall.SIGCONT)
	for began := time.Now(); time.Since(began) < k.Grace && syscall.Kill(-k.pid, 0) == nil; {
		time.Sleep(10 * time.Millisecond)
	}
}

// tidyIfOrphaned does what the apnea that was killed would have done.
func (k *keeper) tidyIfOrphaned() {
	select {
	case <-k.orphaned:
		if k.Backend != Namespaces {
			_ = disk.RemoveTree(k.Temp)
			_ = syscall.Kill(0, syscall.SIGKILL)
		}
	default:
	}
}

// reap sends the command's exit status. It also reaps the orphans that the keeper
// adopts, until there are none.
func reap(pid int, exited chan<- int) {
	for {
		var ending syscall.WaitStatus
		reaped, err := syscall.Wait4(-1, &ending, 0, nil)
		switch {
		case errors.Is(err, syscall.EINTR), err == nil && reaped != pid:
		case err != nil:
			return
		case ending.Signaled():
			exited <- exitSignalled + int(ending.Signal())
		default:
			exited <- ending.ExitStatus()
		}
	}
}
