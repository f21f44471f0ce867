package main

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filteredArg makes trap turn into the command.
const filteredArg = "--filtered"

// execFiltered runs the command under a seccomp filter that stops it only at the
// calls that decode knows. To stop at all would make it ten times slower.
func execFiltered(argv []string) error {
	const (
		load, equals, hasBits = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET
		numberAt, thirdArgAt  = 0, 32
	)
	trace := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE}
	filter := []unix.SockFilter{{Code: load, K: numberAt}}
	for _, number := range []uint32{
		unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_WRITEV, unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_MKDIR, unix.SYS_MKDIRAT,
		unix.SYS_RENAME, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINK, unix.SYS_LINKAT,
	} {
		filter = append(filter, unix.SockFilter{Code: equals, K: number, Jf: 1}, trace)
	}
	filter = append(filter,
		unix.SockFilter{Code: equals, K: unix.SYS_OPENAT, Jf: 3},
		unix.SockFilter{Code: load, K: thirdArgAt},
		unix.SockFilter{Code: hasBits, K: unix.O_CREAT, Jf: 1},
		trace,
		unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return unix.Exec(argv[0], argv, os.Environ())
}
