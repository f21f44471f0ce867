package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// tether leads a process group and kills it when the pipe from apnea closes,
// which the kernel does even after a KILL. It starts before the command, so
// there is no moment at which the command could be orphaned, and no stored pid
// can ever name a stranger.
type tether struct {
	shell  *exec.Cmd
	line   *os.File
	pipes  []*os.File
	copied chan error
}

const tetherScript = `trap '' HUP INT QUIT TERM TSTP TTIN TTOU; read _; kill -KILL 0`

func startTether(hold []*os.File) (*tether, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	shell := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", tetherScript}, Env: []string{}, Dir: "/",
		Stdin: r, ExtraFiles: hold, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if err := shell.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start a process group: %w", err), w.Close())
	}
	return &tether{shell: shell, line: w, copied: make(chan error, 2)}, nil
}

func (t *tether) group() int { return t.shell.Process.Pid }

// start copies the output itself, where os/exec would wait for the pipes to
// close: the group must be killed first, since a child may be holding them.
func (t *tether) start(cmd *exec.Cmd) error {
	merged := cmd.Stdout == cmd.Stderr
	for _, stream := range []*io.Writer{&cmd.Stdout, &cmd.Stderr} {
		if merged && stream == &cmd.Stderr {
			*stream = cmd.Stdout
		}
		if _, direct := (*stream).(*os.File); direct || *stream == nil {
			continue
		}
		r, w, err := os.Pipe()
		if err != nil {
			return errors.Join(err, t.finish())
		}
		defer w.Close()
		t.pipes = append(t.pipes, r)
		go func(to io.Writer) {
			_, err := io.Copy(to, r)
			t.copied <- errors.Join(err, r.Close())
		}(*stream)
		*stream = w
	}
	if err := cmd.Start(); err != nil {
		t.kill()
		return err
	}
	return nil
}

func (t *tether) kill() {
	_ = syscall.Kill(-t.group(), syscall.SIGKILL)
	_ = t.line.Close()
	_ = t.shell.Wait()
}

// finish kills the group and drains its output.
func (t *tether) finish() error {
	t.kill()
	for _, pipe := range t.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(time.Second))
	}
	var first error
	for range t.pipes {
		if err := <-t.copied; !errors.Is(err, os.ErrDeadlineExceeded) {
			first = cmp.Or(first, err)
		}
	}
	return first
}
