package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// outputPipes copies a tethered command's output. os/exec would wait for the pipes
// to close, but the group must be killed first, since a child may be holding them.
type outputPipes struct {
	readEnds, writeEnds []*os.File
	copied              chan error
}

// pipeOutput puts a pipe in the place of each of the command's writers that is
// not a file.
func pipeOutput(cmd *exec.Cmd) (*outputPipes, error) {
	pipes := &outputPipes{copied: make(chan error, 2)}
	merged := cmd.Stdout == cmd.Stderr
	var err error
	if cmd.Stdout, err = pipes.into(cmd.Stdout); err != nil {
		return pipes, err
	}
	if merged {
		cmd.Stderr = cmd.Stdout
		return pipes, nil
	}
	cmd.Stderr, err = pipes.into(cmd.Stderr)
	return pipes, err
}

func (p *outputPipes) into(to io.Writer) (io.Writer, error) {
	if _, direct := to.(*os.File); direct || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.readEnds = append(p.readEnds, r)
	p.writeEnds = append(p.writeEnds, w)
	go func() {
		_, err := io.Copy(to, r)
		p.copied <- errors.Join(err, r.Close())
	}()
	return w, nil
}

// spareReadEnds returns copies for a tether to hold, so that a command that prints
// while it cleans up after apnea's death is not ended by SIGPIPE. To hand over the
// pipes themselves would make them blocking, and so disable drain's deadline.
func (p *outputPipes) spareReadEnds() []*os.File {
	var spares []*os.File
	for _, r := range p.readEnds {
		conn, err := r.SyscallConn()
		if err != nil {
			continue
		}
		_ = conn.Control(func(fd uintptr) {
			syscall.ForkLock.RLock()
			defer syscall.ForkLock.RUnlock()
			if spare, err := syscall.Dup(int(fd)); err == nil {
				syscall.CloseOnExec(spare)
				spares = append(spares, os.NewFile(uintptr(spare), "output"))
			}
		})
	}
	return spares
}

// drain waits for the rest of the output, but not for a daemon that holds a pipe.
func (p *outputPipes) drain() error {
	for _, r := range p.readEnds {
		_ = r.SetReadDeadline(time.Now().Add(time.Second))
	}
	var first error
	for range p.readEnds {
		if err := <-p.copied; !errors.Is(err, os.ErrDeadlineExceeded) {
			first = cmp.Or(first, err)
		}
	}
	return first
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}
