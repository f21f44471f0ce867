package panes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// Relay keeps a headless launcher for the next agent, which saves starting one
// for each turn. An agent's lock travels to it over a socket, so the lock is
// held at every moment, whoever is killed. The launcher ends when the socket
// has closed and its agent is over. The zero value is ready to use.
type Relay struct {
	line     *net.UnixConn
	launcher *proc.Process
	last     file
}

// Close lets the launcher go. An agent that is at work goes on.
func (r *Relay) Close() {
	if r.line != nil {
		_ = r.line.Close()
		r.line = nil
	}
}

// Stop ends the launcher and its agent, and does not wait for that. It is for
// when the agent's record is lost, which a back end's Close needs.
func (r *Relay) Stop() {
	if r.line != nil {
		r.launcher.Terminate()
	}
	r.Close()
}

// pass has a launcher run the agent whose lock this is.
func (r *Relay) pass(h Host, f file, lock *os.File) error {
	if r.idle(f) && r.send(f, lock) == nil {
		return nil
	}
	r.Close()
	if err := r.start(h); err != nil {
		return err
	}
	return r.send(f, lock)
}

// idle reports whether the launcher has seen its last agent out, and so is
// neither at work nor on its way out.
func (r *Relay) idle(next file) bool {
	if r.line == nil || r.last.dir != next.dir {
		return false
	}
	_, s, err := r.last.status()
	return err == nil && s.Activity == Exited && !s.Stopped
}

func (r *Relay) send(f file, lock *os.File) error {
	r.last = f
	if _, _, err := r.line.WriteMsgUnix([]byte(f.name), syscall.UnixRights(int(lock.Fd())), nil); err != nil {
		return fmt.Errorf("reach the launcher: %w", err)
	}
	return nil
}

func (r *Relay) start(h Host) error {
	line, far, err := proc.Line()
	if err != nil {
		return err
	}
	defer far.Close()
	r.line = line
	launcher, err := proc.Start(proc.Cmd{Argv: h.launcher(), Env: h.Env, Stdin: far, Group: proc.Detached})
	if err != nil {
		r.Close()
		return err
	}
	r.launcher = launcher
	go func() { _ = launcher.Wait(context.Background()) }()
	return nil
}

// serve is the launcher's side: it runs each agent that it is passed.
func serve(ctx context.Context, dir *disk.Dir, env proc.Env) error {
	const longestName = 4 << 10
	line, err := proc.LineFrom(os.Stdin)
	if err != nil {
		return errors.Join(errNotForUsers, err)
	}
	context.AfterFunc(ctx, func() { _ = line.CloseRead() })
	for ctx.Err() == nil {
		name, lock, err := proc.ReceiveFile(line, longestName)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if lock == nil {
			return errors.Join(errNotForUsers, err)
		}
		if err := launchHeadless(ctx, file{dir, name}, &disk.Lock{File: lock}, env); err != nil {
			return err
		}
	}
	return nil
}
