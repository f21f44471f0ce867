package store

import (
	"context"
	"time"

	"apnea/internal/disk"
)

// stopFile asks the driver to stop. The next driver removes it.
const stopFile = "stop"

// LockDriver makes this process the checkout's one driver.
func (s *Store) LockDriver(ctx context.Context, command string) (*disk.Lock, error) {
	// A look by another process holds the lock for an instant.
	const patience = 100 * time.Millisecond
	if dir, name := s.heldDriverLock(); dir != nil && dir != s.home {
		return nil, refuseBusy(dir, name)
	}
	if err := s.createHome(); err != nil {
		return nil, err
	}
	lock, err := takeLock(ctx, s.home, homeName(driverLock), command, patience)
	if err != nil {
		return nil, err
	}
	if err := removeIfThere(s.home, stopFile); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// heldDriverLock finds the lock of the driver that is running, which may be an
// older apnea's. The folder is nil if there is none.
func (s *Store) heldDriverLock() (*disk.Dir, string) {
	if home := s.openHome(); home != nil && isHeld(home, homeName(driverLock)) {
		return home, homeName(driverLock)
	}
	if visible, _ := s.openVisible(); isReal(visible, driverLock) && isHeld(visible, driverLock) {
		return visible, driverLock
	}
	return nil, ""
}

func isHeld(dir *disk.Dir, name string) bool {
	held, _ := dir.Held(name) // What cannot be opened is nobody's lock.
	return held
}

// Driver returns the process id of the driver that is running, or 0.
func (s *Store) Driver() int {
	dir, name := s.heldDriverLock()
	if dir == nil {
		return 0
	}
	pid, _ := lockHolder(dir, name)
	return pid
}

// SharedDriver is the command of a driver that has others in its process.
const SharedDriver = "queue run"

const stopNow = "now"

// AskToStop leaves the driver that is running a request to stop. It reports whether
// the driver needs a signal as well, to stop now.
func (s *Store) AskToStop(now bool) (needsSignal bool, err error) {
	dir, name := s.heldDriverLock()
	if dir == nil {
		return false, nil
	}
	if _, command := lockHolder(dir, name); now && command == SharedDriver {
		return false, dir.WriteNoSync(stopFile, []byte(stopNow))
	}
	return now, dir.WriteNoSync(stopFile, nil)
}

// StopNowAsked is for a driver that gets no signal.
func (s *Store) StopNowAsked() bool {
	request, _ := s.Read(stopFile) // Mostly there is none.
	return string(request) == stopNow
}

// StopAsked reports whether there is such a request.
func (s *Store) StopAsked() bool { return s.openHome() != nil && s.home.Exists(stopFile) }

// WatchStop reports a request to stop as it comes.
func (s *Store) WatchStop() *Watch { return watchFiles(s.home.Path(stopFile)) }

// AwaitDriver returns when no driver is running.
func (s *Store) AwaitDriver(ctx context.Context) error {
	if dir, name := s.heldDriverLock(); dir != nil {
		return dir.AwaitFree(ctx, name)
	}
	return nil
}
