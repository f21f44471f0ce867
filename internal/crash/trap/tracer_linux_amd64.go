package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"apnea/internal/crash"
)

type tracer struct {
	under          string
	staysFull      bool
	killAt, fullAt int

	log *json.Encoder
	// main is the command's process, and 0 once it has ended.
	main  int
	count int
	// syncing holds, by thread, the syncs under way.
	syncing map[int]*crash.Call
}

// trace returns the command's status once all that it started has ended too:
// without a tracer, their filtered calls would fail.
func (t *tracer) trace() (result unix.WaitStatus, err error) {
	const options = unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_EXITKILL |
		unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK
	var status unix.WaitStatus
	if _, err := unix.Wait4(t.main, &status, unix.WALL, nil); err != nil {
		return 0, err
	}
	if err := errors.Join(unix.PtraceSetOptions(t.main, options), unix.PtraceCont(t.main, 0)); err != nil {
		return 0, err
	}
	for {
		tid, err := unix.Wait4(-1, &status, unix.WALL, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.ECHILD):
			return result, nil
		case err != nil:
			return 0, err
		case status.Stopped():
			// The thread may be killed at any moment, so an error means nothing here.
			_ = t.resume(tid, status)
		case tid == t.main:
			result, t.main = status, 0
		}
	}
}

func (t *tracer) resume(tid int, status unix.WaitStatus) error {
	const endOfCall = unix.SIGTRAP | 0x80
	var regs unix.PtraceRegs
	switch signal := status.StopSignal(); {
	case status.TrapCause() == unix.PTRACE_EVENT_SECCOMP && t.main != 0:
		if err := unix.PtraceGetRegs(tid, &regs); err != nil {
			return err
		}
		if call := t.enter(tid, &regs); call != nil && call.Op == crash.Sync && !call.Struck {
			t.syncing[tid] = call
			return unix.PtraceSyscall(tid, 0)
		}
	case signal == endOfCall:
		if unix.PtraceGetRegs(tid, &regs) == nil && regs.Rax == 0 {
			_ = t.log.Encode(t.syncing[tid])
		}
	case signal != unix.SIGTRAP && signal != unix.SIGSTOP:
		return unix.PtraceCont(tid, int(signal))
	}
	return unix.PtraceCont(tid, 0)
}

func (t *tracer) enter(tid int, regs *unix.PtraceRegs) *crash.Call {
	call := decode(tid, regs)
	if call == nil || !strings.HasPrefix(call.Path, t.under) {
		return nil
	}
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", tid))
	if call.Program = filepath.Base(program); !slices.Contains([]string{"apnea", "git", "jj"}, call.Program) {
		return nil
	}
	_, err := os.Stat(fmt.Sprintf("/proc/%d/task/%d", t.main, tid))
	call.Main = err == nil
	switch {
	case t.killAt > 0 && call.Main && (call.Op == crash.Rename || call.Op == crash.Sync):
		if t.count++; t.count == t.killAt {
			call.Struck = unix.Kill(t.main, unix.SIGKILL) == nil
		}
	case t.fullAt > 0:
		if t.count++; t.count == t.fullAt || t.count > t.fullAt && t.staysFull {
			// No call has this number, so the kernel skips it and keeps our result.
			errno := int64(unix.ENOSPC)
			regs.Orig_rax, regs.Rax = ^uint64(0), uint64(-errno)
			call.Struck = unix.PtraceSetRegs(tid, regs) == nil
		}
	}
	if call.Op != crash.Sync || call.Struck {
		_ = t.log.Encode(call)
	}
	return call
}
