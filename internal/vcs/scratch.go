package vcs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"apnea/internal/disk"
	"apnea/internal/fault"
)

// scratchPatience is how long a command left by a killed apnea may take to finish.
const scratchPatience = time.Minute

// scratch is a locked set of temporary files inside .git or .jj. Child
// processes inherit the lock, so the next apnea waits for one that has outlived a
// killed apnea. Any file that the lock's holder finds is therefore stale.
type scratch struct {
	dir  *disk.Dir
	lock *disk.Lock
	name string
}

// withScratch runs job under the lock for everything but hooks.
func (o *objects) withScratch(ctx context.Context, job func(*scratch) error) error {
	return withScratchIn(ctx, o.private, "work", job)
}

// withHooksScratch uses a folder of its own, since hooks may write to it.
func (o *objects) withHooksScratch(ctx context.Context, job func(*scratch) error) error {
	return withScratchIn(ctx, filepath.Join(o.private, "hooks"), "hooks", job)
}

func withScratchIn(ctx context.Context, folder, name string, job func(*scratch) error) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return fmt.Errorf("make a scratch folder: %w", err)
	}
	dir, err := disk.Open(folder)
	if err != nil {
		return fmt.Errorf("open the scratch folder: %w", err)
	}
	defer dir.Close()
	bounded, cancel := context.WithTimeout(ctx, scratchPatience)
	defer cancel()
	lock, err := dir.Lock(bounded, name+".flock")
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return fault.New(fault.Busy, "a git or jj command of another apnea still holds %s; try again when it has ended", dir.Path(name+".flock"))
	}
	if err != nil {
		return fmt.Errorf("lock the scratch folder: %w", err)
	}
	defer lock.Release()
	s := &scratch{dir: dir, lock: lock, name: name}
	s.removeFiles()
	defer s.removeFiles()
	return s.blameDisk(job(s))
}

// blameDisk tries a write after a failure, since git does not always say that
// the disk is full.
func (s *scratch) blameDisk(err error) error {
	if fault.Is(err, ProgramFailed) {
		if _, full := s.writeInput(make([]byte, 8<<10)); full != nil && fault.From(full).Code == fault.DiskFull {
			return fault.From(full)
		}
	}
	return err
}

func (s *scratch) removeFiles() {
	for _, suffix := range []string{".index", ".index.lock", ".input"} {
		_ = s.dir.Remove(s.name + suffix)
	}
}

func (s *scratch) lockFiles() []*os.File {
	if s == nil {
		return nil
	}
	return []*os.File{s.lock.File}
}

func (s *scratch) index() string { return s.dir.Path(s.name + ".index") }

// onIndex makes a git command work on the scratch index.
func (s *scratch) onIndex() call { return call{index: s.index(), hold: s} }

// writeInput writes a file for a command to read. Unlike a pipe, it is not cut short
// when apnea is killed.
func (s *scratch) writeInput(data []byte) (string, error) {
	return s.dir.Path(s.name + ".input"), s.dir.WriteNoSync(s.name+".input", data)
}

// borrowIndex starts the scratch index as the given one, with its modification time,
// by which git knows which cached file times to distrust. git replaces an index
// and never writes into it, so a hard link will do.
func (s *scratch) borrowIndex(index string) error {
	info, err := os.Lstat(index)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && info.Mode().IsRegular() && os.Link(index, s.index()) == nil {
		return nil
	}
	if err := copyWithTime(index, s.index()); err != nil {
		return fmt.Errorf("copy the index: %w", err)
	}
	return nil
}

func copyWithTime(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return cmp.Or(err, dst.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
