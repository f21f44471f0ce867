package crash_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/crash"
	"apnea/internal/testenv"
)

// strike is a way to break a command at its Nth point.
type strike struct {
	name string
	// traced strikes need the tracer, and kills end apnea.
	traced, kills bool
	// usual is about how many points one command has.
	usual int
	// at runs the command, and reports whether it got as far as that point.
	at func(r *rig, n int, args ...string) (answer, bool)
}

func aroundCall(when string) strike {
	return strike{name: when + " a call", kills: true, usual: 6, at: func(r *rig, n int, args ...string) (answer, bool) {
		a := r.wrapped(when, strconv.Itoa(n), args...)
		return a, a.status == killed
	}}
}

func atSyscall() strike {
	return strike{name: "at a rename or sync", traced: true, kills: true, usual: 12, at: func(r *rig, n int, args ...string) (answer, bool) {
		a, _ := r.traced([]string{"-kill", strconv.Itoa(n)}, args...)
		return a, a.status == killed
	}}
}

func fullDisk(name string, flags ...string) strike {
	return strike{name: name, traced: true, usual: 40, at: func(r *rig, n int, args ...string) (answer, bool) {
		a, calls := r.traced(append([]string{"-full", strconv.Itoa(n)}, flags...), args...)
		return a, slices.ContainsFunc(calls, func(c crash.Call) bool { return c.Struck })
	}}
}

func kills() []strike {
	return []strike{aroundCall("before"), aroundCall("during"), aroundCall("after"), atSyscall()}
}

func canTrace() bool { return runtime.GOOS == "linux" && runtime.GOARCH == "amd64" }

func needTracer(t *testing.T) {
	if !canTrace() {
		t.Skip("needs Linux on x86-64")
	}
}

// wrapped kills apnea around one git, jj or gh call: the Nth, or the first that has
// a given word among its arguments.
func (r *rig) wrapped(when, which string, args ...string) answer {
	r.Helper()
	dir := filepath.Join(r.world.Root, "wrappers")
	if os.Mkdir(dir, 0o777) == nil {
		for _, program := range []string{"git", "jj", "gh"} {
			require.NoError(r, os.Symlink(testenv.Project("internal/crash/testdata/wrapper.sh"), filepath.Join(dir, program)))
		}
	}
	calls, err := os.MkdirTemp(r.world.Env.Get("TMPDIR"), "calls")
	require.NoError(r, err)
	path := r.world.Env.Get("PATH")
	env := r.world.Env.With("PATH="+dir+":"+path, "REAL_PATH="+path, "CALLS="+calls, "WHEN="+when, "WHICH="+which)
	return r.launch(env, nil, args...).answer()
}

func (r *rig) traced(flags []string, args ...string) (answer, []crash.Call) {
	r.Helper()
	log := filepath.Join(r.world.Root, "trace")
	prefix := append([]string{trap, "-log", log, "-under", r.world.Root}, flags...)
	a := r.launch(r.world.Env, prefix, args...).answer()
	var calls []crash.Call
	for lines := json.NewDecoder(bytes.NewBufferString(r.read(log))); lines.More(); {
		var call crash.Call
		require.NoError(r, lines.Decode(&call))
		calls = append(calls, call)
	}
	return a, calls
}

// survivors lists the processes of this rig's world. Only Linux tells.
func (r *rig) survivors() []string {
	var found []string
	environments, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range environments {
		if env, _ := os.ReadFile(dir + "/environ"); bytes.Contains(env, []byte("HOME="+r.world.Home+"\x00")) {
			argv, _ := os.ReadFile(dir + "/cmdline")
			found = append(found, fmt.Sprintf("%s %q", dir, argv))
		}
	}
	return found
}

// settled requires every process to end by itself.
func (r *rig) settled() {
	r.Helper()
	for deadline := time.Now().Add(patience / 6); len(r.survivors()) > 0; time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) {
			require.Empty(r, r.survivors())
		}
	}
}
