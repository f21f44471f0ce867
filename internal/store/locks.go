package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/text"
)

// LockName is one of the folder's locks.
type LockName string

// The locks.
const (
	// RunLock is held for each operation that changes the run.
	RunLock LockName = "lock"
	// DriverLock is held for as long as `apnea run` drives.
	DriverLock LockName = "driver.lock"
	notesLock  LockName = "notes.lock"
)

// Lock takes a lock for a command. After patience, or never if that is zero,
// it refuses with fault.Busy and names the holder.
func (s *Store) Lock(ctx context.Context, name LockName, command string, patience time.Duration) (*disk.Lock, error) {
	waiting := ctx
	if patience > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	lock, err := s.dir.Lock(waiting, string(name))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		pid, holder := s.holder(name)
		return nil, fault.New(fault.Busy, "`apnea %s` (process %d) is at work on this run; try again when it has ended", holder, pid)
	}
	if err != nil {
		return nil, err
	}
	// One write of a fixed length replaces the last holder's line whole.
	if _, err := lock.File.WriteAt(fmt.Appendf(nil, "%-10d %-20.20s\n", os.Getpid(), command), 0); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

func (s *Store) holder(name LockName) (pid int, command string) {
	line, _ := s.dir.Read(string(name))
	number, command, _ := strings.Cut(string(line), " ")
	pid, _ = strconv.Atoi(number)
	return pid, text.Line(command, 20)
}

// Driver returns the process id of the driver that is running, or 0.
func (s *Store) Driver() (int, error) {
	dir, err := s.Dir()
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	if held, err := dir.Held(string(DriverLock)); !held {
		return 0, err
	}
	pid, _ := s.holder(DriverLock)
	return pid, nil
}

// AwaitDriver returns when no driver is running.
func (s *Store) AwaitDriver(ctx context.Context) error {
	return s.dir.AwaitFree(ctx, string(DriverLock))
}
