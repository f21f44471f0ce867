package sandbox

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"apnea/internal/disk"
	"apnea/internal/proc"
)

// area is the folder for what sandboxes keep on disk. It lies outside every
// repository and every cache, since an overlay's layers may not contain each
// other, and no confined command sees it.
type area string

const (
	// runFolders has a folder for each run, with the writes to its tool caches.
	runFolders = "runs"
	// scratchFolders has a folder for each live sandbox.
	scratchFolders = "scratch"
	// sealFiles has a file for each tree that has seals.
	sealFiles = "seals"
)

func areaOf(env proc.Env) area {
	return area(filepath.Join(Locate(env, "XDG_STATE_HOME", ".local/state"), "apnea", "sandbox"))
}

// runFolder is named by a digest, since a run's name may hold any character.
func (a area) runFolder(w Workspace) string {
	return filepath.Join(string(a), runFolders, digest(w.Tree+"\x00"+w.Run))
}

func digest(name string) string {
	sum := fnv.New64a()
	sum.Write([]byte(name))
	return strconv.FormatUint(sum.Sum64(), 36)
}

// lockedFolder is a folder that no sweep removes while its lock is held.
type lockedFolder struct {
	path string
	lock *os.File
}

// lockFolder fails if another process holds the lock.
func lockFolder(path string) (*lockedFolder, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = lock.Close()
		return nil, err
	}
	return &lockedFolder{path, lock}, nil
}

func (f *lockedFolder) release() { (&disk.Lock{File: f.lock}).Release() }

// remove leaves whatever it cannot delete to a later sweep.
func (f *lockedFolder) remove() {
	_ = disk.RemoveTree(f.path)
	f.release()
}

func (a area) newScratch() (*lockedFolder, error) {
	parent := filepath.Join(string(a), scratchFolders)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, fmt.Errorf("make the sandbox's folder: %w", err)
	}
	path, err := os.MkdirTemp(parent, "")
	if err != nil {
		return nil, fmt.Errorf("make the sandbox's folder: %w", err)
	}
	return lockFolder(path)
}

// sweep removes what killed commands and forgotten runs have left.
func (a area) sweep() {
	for kind, keep := range map[string]time.Duration{scratchFolders: time.Minute, runFolders: 30 * 24 * time.Hour} {
		entries, _ := os.ReadDir(filepath.Join(string(a), kind))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keep {
				removeUnlessLocked(filepath.Join(string(a), kind, entry.Name()))
			}
		}
	}
}

func removeUnlessLocked(path string) {
	if folder, err := lockFolder(path); err == nil {
		folder.remove()
	}
}

// Forget deletes what was kept for a run that has ended.
func Forget(env proc.Env, w Workspace) {
	removeUnlessLocked(areaOf(env).runFolder(w))
	_ = SealFileOf(env, w.Tree).Save(nil)
}
