package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/sys/unix"

	"apnea/internal/crash"
)

// decode returns the call that a thread is entering, if it changes the disk.
func decode(tid int, r *unix.PtraceRegs) *crash.Call {
	here := int64(unix.AT_FDCWD)
	cwd := uint64(here)
	switch r.Orig_rax {
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_WRITEV:
		return &crash.Call{Op: crash.Write, Path: fdPath(tid, r.Rdi)}
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		return &crash.Call{Op: crash.Sync, Path: fdPath(tid, r.Rdi)}
	case unix.SYS_OPENAT:
		if r.Rdx&unix.O_CREAT != 0 {
			return creation(pathAt(tid, r.Rdi, r.Rsi))
		}
	case unix.SYS_MKDIRAT:
		return creation(pathAt(tid, r.Rdi, r.Rsi))
	case unix.SYS_MKDIR:
		return creation(pathAt(tid, cwd, r.Rdi))
	case unix.SYS_RENAME:
		return renaming(pathAt(tid, cwd, r.Rdi), pathAt(tid, cwd, r.Rsi))
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		return renaming(pathAt(tid, r.Rdi, r.Rsi), pathAt(tid, r.Rdx, r.R10))
	case unix.SYS_LINK:
		return &crash.Call{Op: crash.Link, Path: pathAt(tid, cwd, r.Rdi), To: pathAt(tid, cwd, r.Rsi)}
	case unix.SYS_LINKAT:
		return &crash.Call{Op: crash.Link, Path: pathAt(tid, r.Rdi, r.Rsi), To: pathAt(tid, r.Rdx, r.R10)}
	}
	return nil
}

// creation ignores what exists already, since opening that needs no room.
func creation(path string) *crash.Call {
	if _, err := os.Lstat(path); err == nil {
		return nil
	}
	return &crash.Call{Op: crash.Create, Path: path}
}

func renaming(from, to string) *crash.Call {
	call := &crash.Call{Op: crash.Rename, Path: from, To: to}
	if strings.HasSuffix(to, ".json") {
		data, _ := os.ReadFile(from)
		call.Names = regexp.MustCompile(`\b[0-9a-f]{40}\b`).FindAllString(string(data), -1)
	}
	return call
}

func fdPath(tid int, fd uint64) string {
	link := fmt.Sprintf("/proc/%d/fd/%d", tid, int32(fd))
	if int32(fd) == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", tid)
	}
	path, _ := os.Readlink(link)
	return path
}

// pathAt reads a name from the thread's memory, and makes it absolute.
func pathAt(tid int, dir, address uint64) string {
	var name []byte
	for word := make([]byte, 8); len(name) < unix.PathMax; address += 8 {
		n, _ := unix.PtracePeekData(tid, uintptr(address), word)
		part, _, ended := bytes.Cut(word[:n], []byte{0})
		if name = append(name, part...); ended || n < len(word) {
			break
		}
	}
	if filepath.IsAbs(string(name)) {
		return filepath.Clean(string(name))
	}
	return filepath.Join(fdPath(tid, dir), string(name))
}
