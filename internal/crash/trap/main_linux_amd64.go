// Trap runs a command under ptrace, and logs what it and the apnea, git and jj
// processes below it do to the disk. It can kill the command, or fill the disk,
// at the Nth such call, counted across all threads.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"apnea/internal/crash"
)

func main() {
	// Only the thread that started a tracee may direct it, and a filter belongs
	// to the thread that set it.
	runtime.LockOSThread()
	if len(os.Args) > 2 && os.Args[1] == filteredArg {
		fail(execFiltered(os.Args[2:]))
	}
	t := &tracer{syncing: map[int]*crash.Call{}}
	log := flag.String("log", os.DevNull, "write each call to this `file`")
	flag.StringVar(&t.under, "under", "/", "only look at paths in this `folder`")
	flag.IntVar(&t.killAt, "kill", 0, "kill the command at its `N`th rename or sync")
	flag.IntVar(&t.fullAt, "full", 0, "fail the `N`th call with ENOSPC")
	flag.BoolVar(&t.staysFull, "stays", false, "fail all later calls too")
	flag.Parse()
	status, err := run(t, *log, flag.Args())
	if err != nil {
		fail(err)
	}
	if status.Signaled() {
		os.Exit(128 + int(status.Signal()))
	}
	os.Exit(status.ExitStatus())
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "trap:", err)
	os.Exit(125)
}

func run(t *tracer, log string, argv []string) (unix.WaitStatus, error) {
	f, err := os.Create(log)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	t.log = json.NewEncoder(f)
	child, err := os.StartProcess("/proc/self/exe", append([]string{"trap", filteredArg}, argv...), &os.ProcAttr{
		Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &unix.SysProcAttr{Ptrace: true},
	})
	if err != nil {
		return 0, err
	}
	t.main = child.Pid
	return t.trace()
}
