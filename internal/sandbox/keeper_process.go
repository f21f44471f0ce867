package sandbox

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"

	"apnea/internal/proc"
)

// keeperProcess is a keeper that has been started, and waits for its job.
type keeperProcess struct {
	*proc.Process
	line *net.UnixConn
}

// startKeeper starts a keeper with a command's streams. The keeper leads the
// process group, as proc's tether would.
func (p *Policy) startKeeper(c proc.Cmd) (keeperProcess, error) {
	line, far, err := proc.Line()
	if err != nil {
		return keeperProcess{}, err
	}
	defer far.Close()
	process, err := proc.Start(proc.Cmd{
		Argv: []string{p.Self, KeeperArg}, Dir: "/", Env: proc.Env{"GOMAXPROCS=1", "GORACE=atexit_sleep_ms=0"},
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, Hold: []*os.File{far},
		Adjust: func(attributes *syscall.SysProcAttr) {
			// Only a pane's agent has any business with the terminal.
			attributes.Foreground = c.Group == proc.Foreground
			attributes.Setpgid = attributes.Foreground
			attributes.Setsid = !attributes.Foreground
			if p.Backend == Namespaces {
				askForNamespaces(attributes, p.Hosts != nil)
			}
		},
	})
	if err != nil {
		_ = line.Close()
		return keeperProcess{}, cmp.Or(errors.Unwrap(err), err)
	}
	return keeperProcess{process, line}, nil
}

// hold gives the keeper locks to keep for as long as anything in the sandbox lives.
func (k keeperProcess) hold(locks []*os.File) error {
	var descriptors []int
	for _, lock := range locks {
		descriptors = append(descriptors, int(lock.Fd()))
	}
	var control []byte
	if descriptors != nil {
		control = syscall.UnixRights(descriptors...)
	}
	_, _, err := k.line.WriteMsgUnix([]byte{0}, control, nil)
	return err
}

// spareKeeper is a keeper that was started ahead of its check. Starting one takes
// more than half of a sandbox's time.
type spareKeeper struct {
	keeperProcess
	input  *os.File
	output *lateWriter
}

// lateWriter drops what is written before it is told where to.
type lateWriter struct{ to atomic.Pointer[io.Writer] }

func (w *lateWriter) Write(data []byte) (int, error) {
	if to := w.to.Load(); to != nil {
		return (*to).Write(data)
	}
	return len(data), nil
}

// ExpectChecks starts a keeper in the background, for the next check to use. One
// that is never used ends with this process.
func (s *Sandbox) ExpectChecks() {
	if !s.spare.wanted.CompareAndSwap(false, true) {
		return
	}
	go func() {
		var spare *spareKeeper
		if s.Backend() != None {
			spare = s.basePolicy(s.Backend()).startSpare()
		}
		s.spare.ready <- spare
	}()
}

// spareSlot holds one spare keeper at most. It holds nil if none could be started.
type spareSlot struct {
	wanted atomic.Bool
	ready  chan *spareKeeper
}

func (p *Policy) startSpare() *spareKeeper {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer reader.Close()
	spare := &spareKeeper{input: writer, output: &lateWriter{}}
	spare.keeperProcess, err = p.startKeeper(proc.Cmd{Stdin: reader, Stdout: spare.output, Stderr: spare.output})
	if err != nil {
		_ = writer.Close()
		return nil
	}
	return spare
}

// take returns the spare keeper if there is one, and the command has the streams of
// a check: a script to read, and one writer for all of its output.
func (slot *spareSlot) take(c proc.Cmd) *spareKeeper {
	_, readsFile := c.Stdin.(*os.File)
	suits := c.Group == proc.Tethered && c.Stdin != nil && !readsFile && c.Stdout != nil && c.Stdout == c.Stderr
	if slot == nil || !suits || !slot.wanted.CompareAndSwap(true, false) {
		return nil
	}
	return <-slot.ready
}

// attach connects a command's streams.
func (s *spareKeeper) attach(c proc.Cmd) {
	s.output.to.Store(&c.Stdout)
	go func() {
		defer s.input.Close()
		_, _ = io.Copy(s.input, c.Stdin) // A command need not read all of its input.
	}()
}
