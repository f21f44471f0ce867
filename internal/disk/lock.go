package disk

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// Lock is an flock, which dies with the last process that has File open.
type Lock struct{ File *os.File }

// Release unlocks, also for children that inherited the file.
func (l *Lock) Release() {
	_ = flock(l.File, syscall.LOCK_UN)
	_ = l.File.Close()
}

// Lock takes an exclusive lock, and waits for it until ctx is done. A lock
// that is free is taken even if ctx is done already.
func (d *Dir) Lock(ctx context.Context, name string) (*Lock, error) {
	f, err := d.OpenIn(name, os.O_RDWR)
	if err != nil {
		return nil, err
	}
	if err := await(ctx, f, syscall.LOCK_EX); err != nil {
		return nil, err
	}
	return &Lock{File: f}, nil
}

// AwaitFree returns when nobody holds the lock, or when ctx is done. It writes
// nothing.
func (d *Dir) AwaitFree(ctx context.Context, name string) error {
	f, err := d.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := await(ctx, f, syscall.LOCK_SH); err != nil {
		return err
	}
	(&Lock{File: f}).Release()
	return nil
}

// Held reports whether some process holds the lock now.
func (d *Dir) Held(name string) (bool, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	err := d.AwaitFree(ctx, name)
	if errors.Is(err, context.Canceled) {
		return true, nil
	}
	return false, err
}

// await locks f, and closes it on failure. A blocked flock cannot be
// interrupted, so one that outlives ctx lets go as soon as it succeeds.
func await(ctx context.Context, f *os.File, how int) error {
	err := flock(f, how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ctx.Err()
		if err == nil {
			locked := make(chan error, 1)
			go func() { locked <- flock(f, how) }()
			select {
			case err = <-locked:
			case <-ctx.Done():
				go func() { <-locked; (&Lock{File: f}).Release() }()
				return ctx.Err()
			}
		}
	}
	if err != nil {
		_ = f.Close()
	}
	return err
}

func flock(f *os.File, how int) error {
	for {
		if err := syscall.Flock(int(f.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
