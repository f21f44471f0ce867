package proc

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// family is a command and every process that descends from it, also one that
// has left its group and its session.
//
// The members are known by a random number in their limit on file locks, which
// Linux no longer enforces. Every child inherits it, and unlike a variable it
// survives `env -i` and a server that overwrites its title. Unlike a subreaper,
// it tells concurrent commands apart, and still works when apnea has been killed.
type family uint64

const (
	// sameFamily leaves a command in whichever family apnea itself is in.
	sameFamily family = 0
	// noFamily keeps a command out of every family.
	noFamily family = unix.RLIM_INFINITY
)

// limitLock keeps other commands from starting while apnea has a family's limit.
var limitLock sync.RWMutex

func newFamily() family { return family(1<<61 + rand.Uint64N(1<<61)) }

// start starts the command as a member. Where a hard limit forbids the mark, the
// command has its process group alone.
func (f family) start(cmd *exec.Cmd) error {
	if f == sameFamily {
		limitLock.RLock()
		defer limitLock.RUnlock()
		return cmd.Start()
	}
	limitLock.Lock()
	defer limitLock.Unlock()
	var own unix.Rlimit
	if unix.Prlimit(0, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(f), Max: unix.RLIM_INFINITY}, &own) == nil {
		defer func() { _ = unix.Prlimit(0, unix.RLIMIT_LOCKS, &own, nil) }()
	}
	return cmd.Start()
}

// kill ends every member. It looks again for as long as it finds new ones, since
// a member may have forked meanwhile.
func (f family) kill() {
	if f == sameFamily {
		return
	}
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			var limit unix.Rlimit
			if !killed[pid] && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == uint64(f) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				killed[pid] = true
				found = true
			}
		}
	}
}

func processIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if name[0] > '9' {
			continue
		}
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killScript is kill in shell, for a tether that has outlived apnea.
func (f family) killScript() string {
	if f == sameFamily {
		return ""
	}
	return `for _ in 1 2 3; do
	for file in $(grep -ls '^Max file locks  *` + strconv.FormatUint(uint64(f), 10) + ` ' /proc/[0-9]*/limits); do
		file=${file#/proc/}
		kill -s KILL "${file%/*}"
	done
done
`
}
