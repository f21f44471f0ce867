package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/text"
)

// The locks, by their names in .apnea/.
const (
	// runLock is held for each operation that changes the run.
	runLock = "lock"
	// driverLock is held for as long as `apnea run` drives.
	driverLock = "driver.lock"
	notesLock  = "notes.lock"
)

// Forever is the patience of a command that waits for a lock as long as it takes.
const Forever time.Duration = -1

// homeName keeps the suffix .lock out of git's folder, where people delete such
// files as stale.
func homeName(name string) string {
	if stem, isLock := strings.CutSuffix(name, ".lock"); isLock {
		return stem + ".flock"
	}
	return name
}

// visibleName is the inverse of homeName.
func visibleName(name string) string {
	if stem, isLock := strings.CutSuffix(name, ".flock"); isLock {
		return stem + ".lock"
	}
	return name
}

// awaitLock takes a lock. After patience it refuses with fault.Busy, and names the
// holder.
func awaitLock(ctx context.Context, dir *disk.Dir, name string, patience time.Duration) (*disk.Lock, error) {
	waiting := ctx
	if patience != Forever {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	lock, err := dir.Lock(waiting, name)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return nil, refuseBusy(dir, name)
	}
	return lock, err
}

// takeLock is awaitLock, and writes down which command holds the lock.
func takeLock(ctx context.Context, dir *disk.Dir, name, command string, patience time.Duration) (*disk.Lock, error) {
	lock, err := awaitLock(ctx, dir, name, patience)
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

func refuseBusy(dir *disk.Dir, name string) *fault.Error {
	pid, command := lockHolder(dir, name)
	return fault.New(fault.Busy, "`apnea %s` (process %d) is at work on this run; try again when it has ended", command, pid)
}

func lockHolder(dir *disk.Dir, name string) (pid int, command string) {
	line, _ := dir.Read(name)
	number, command, _ := strings.Cut(string(line), " ")
	pid, _ = strconv.Atoi(number)
	return pid, text.Line(command, 20)
}
