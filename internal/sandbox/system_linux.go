package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func systemBackends() []Backend { return []Backend{Namespaces, Landlock} }

// confine limits the calling thread, and so whatever it starts.
func (j *job) confine(line *os.File) error {
	// The command must not read or write the keeper's memory, nor use its files.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("protect the keeper: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	var err error
	if j.Backend == Namespaces {
		err = j.enterNamespaces(line)
	} else {
		err = j.enterLandlock()
	}
	if err != nil {
		return err
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

// dropCapabilities leaves root what it needs to work with other users' files,
// and any other user nothing. With no new privileges, no program gets more back.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, kept [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		const forFiles = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID | 1<<unix.CAP_SETFCAP
		const forUsers = 1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID | 1<<unix.CAP_NET_BIND_SERVICE
		kept[0].Permitted = held[0].Permitted & (forFiles | forUsers)
		kept[0].Effective = kept[0].Permitted
	}
	return unix.Capset(&header, &kept[0])
}

// endDescendants kills the keeper's children until it has none. Each death hands
// it the next generation.
func (j *job) endDescendants() {
	if j.Backend == Namespaces && os.Getpid() == 1 {
		// For the first process of a pid namespace, this means all others in it.
		_ = syscall.Kill(-1, syscall.SIGKILL)
		// The locks must outlast them.
		for {
			if _, err := syscall.Wait4(-1, nil, 0, nil); errors.Is(err, syscall.ECHILD) {
				return
			}
		}
	}
	for {
		if _, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
		for _, pid := range children() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

func children() []int {
	self := strconv.Itoa(os.Getpid())
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	var pids []int
	for _, file := range files {
		data, _ := os.ReadFile(file) // The process may have ended.
		// The state and the parent follow the name, which may hold anything.
		fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
		if pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file))); err == nil && slices.Index(fields, self) == 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}
