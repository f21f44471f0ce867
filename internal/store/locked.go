package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"time"

	"apnea/internal/disk"
)

// Locked is a store whose run lock this process holds. Everything that changes a
// run is a method of it.
type Locked struct {
	*Store
	lock *disk.Lock
	// unsynced lists the files and folders that the next save has to sync first.
	unsynced []string
	// notices wait for TakeNotices.
	notices []string
}

// Lock takes the run lock for a command, and makes the home if it is missing.
func (s *Store) Lock(ctx context.Context, command string, patience time.Duration) (*Locked, error) {
	if err := s.createHome(); err != nil {
		return nil, err
	}
	lock, err := takeLock(ctx, s.home, runLock, command, patience)
	if err != nil {
		return nil, err
	}
	return &Locked{Store: s, lock: lock}, nil
}

// Unlock ends the hold.
func (l *Locked) Unlock() { l.lock.Release() }

// LockFile is for a child process that is to keep the lock for as long as it lives.
func (l *Locked) LockFile() *os.File { return l.lock.File }

// TakeNotices returns, once, what a person should know of the tidying that was done.
func (l *Locked) TakeNotices() []string {
	notices := l.notices
	l.notices = nil
	return notices
}

// SyncBeforeSave names files that the next save relies on.
func (l *Locked) SyncBeforeSave(files ...string) {
	for _, file := range files {
		l.unsynced = append(l.unsynced, nameOf(file), path.Dir(nameOf(file)))
	}
}

// WriteAtomic replaces a file atomically and durably.
func (l *Locked) WriteAtomic(file string, data []byte) error {
	return l.home.WriteAtomic(nameOf(file), data)
}

// WriteNoSync writes a file in place. Give it to SyncBeforeSave if the state
// relies on it.
func (l *Locked) WriteNoSync(file string, data []byte) error {
	if err := l.makeFolder(path.Dir(nameOf(file))); err != nil {
		return err
	}
	return l.home.WriteNoSync(nameOf(file), data)
}

// WriteWithBackup writes a file durably, and sets aside a different one in its way.
func (l *Locked) WriteWithBackup(file, content string) error {
	if old, err := l.home.Read(nameOf(file)); err == nil && string(old) == content {
		return nil
	}
	if _, err := l.SetAside(file); err != nil {
		return err
	}
	return l.WriteAtomic(file, []byte(content))
}

// Create is WriteNoSync for a file that is written as a stream.
func (l *Locked) Create(file string) (*os.File, error) {
	return l.home.OpenIn(nameOf(file), os.O_WRONLY|os.O_TRUNC)
}

// Remove deletes one of apnea's own marker files, if it is there.
func (l *Locked) Remove(file string) error { return removeIfThere(l.home, nameOf(file)) }

func removeIfThere(dir *disk.Dir, name string) error {
	if err := dir.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SetAside makes room for a new file: its folder exists afterwards, and what was
// in the way is kept under the returned path.
func (l *Locked) SetAside(file string) (keptAs string, err error) {
	if err := l.makeFolder(path.Dir(nameOf(file))); err != nil {
		return "", err
	}
	aside, err := l.home.SetAside(nameOf(file))
	if err != nil {
		return "", fmt.Errorf("set %s aside: %w", file, err)
	}
	if aside == "" {
		return "", nil
	}
	return path.Join(path.Dir(file), path.Base(aside)), nil
}

// makeFolder makes a folder, which is durable from the next save on.
func (l *Locked) makeFolder(name string) error {
	var parents []string
	for dir := name; dir != "." && !l.home.Exists(dir); dir = path.Dir(dir) {
		parents = append(parents, path.Dir(dir))
	}
	if len(parents) == 0 {
		return nil
	}
	if err := l.home.MkdirAll(name, 0o777); err != nil {
		return err
	}
	l.unsynced = append(l.unsynced, parents...)
	return nil
}
