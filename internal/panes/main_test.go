package panes

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"apnea/internal/disk"
	"apnea/internal/harness"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/testenv"
	"apnea/internal/testenv/fakeherdr"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test binary is also the launcher, and Herdr.
func TestMain(m *testing.M) {
	switch {
	case filepath.Base(os.Args[0]) == "herdr":
		os.Exit(fakeherdr.Main(os.Args[1:], os.Environ()))
	case len(os.Args) > 1 && os.Args[1] == LauncherArg:
		os.Exit(Launcher(context.Background(), os.Args[2:], os.Environ()))
	}
	os.Exit(m.Run())
}

const patience, glance = time.Minute, 50 * time.Millisecond

// rig is one back end in a world of its own.
type rig struct {
	*testing.T
	*testenv.World
	mode state.Mode
	host Host
	// work is the agents' folder, with a name that shells and tmux trip over.
	work string
}

func newRig(t *testing.T, mode state.Mode) *rig {
	t.Parallel()
	w := testenv.New(t)
	r := &rig{T: t, World: w, mode: mode, work: filepath.Join(w.Root, "it's #{a} $b;")}
	dir, err := disk.Create(r.work)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	// The race detector otherwise sleeps for a second at each exit.
	w.Env = w.Env.With("GORACE=atexit_sleep_ms=0")
	if mode != state.Headless {
		testenv.Need(t, "tmux")
		r.startServer()
		t.Cleanup(func() { r.Sh(t, r.Root, "tmux kill-server 2>/dev/null || true") })
	}
	r.host = Host{Dir: dir, Folder: "panes", Self: self, Env: w.Env.With("SECRET=s3cr3t-\xff", "DROPPED=1")}
	if mode == state.Herdr {
		require.NoError(t, os.Symlink(self, filepath.Join(w.Root, "herdr")))
		r.host.Env = r.host.Env.With("HERDR_ENV=1", "HERDR_PANE_ID=w1:p0", "HERDR_BIN_PATH="+filepath.Join(w.Root, "herdr"),
			"HERDR_SOCKET_PATH="+r.tmux("display -p '#{socket_path}'"))
		t.Cleanup(func() { assert.NotContains(t, r.calls(), "REJECTED") })
	}
	return r
}

// startServer gives the world's own tmux server an environment that is stale.
func (r *rig) startServer() {
	r.until("tmux starts", func() bool {
		return r.Sh(r, r.Root, "STALE=1 tmux new-session -d -s user -x 200 -y 50 'cat > typed' && echo up || true") == "up"
	})
}

func (r *rig) tmux(line string) string { return r.Sh(r, r.Root, "tmux "+line) }

func (r *rig) calls() string {
	data, _ := os.ReadFile(fakeherdr.Calls(r.host.Env))
	return string(data)
}

func (r *rig) tmuxID(p state.Pane) string {
	if r.mode == state.Herdr {
		return fakeherdr.TmuxID(p.ID)
	}
	return strings.TrimPrefix(p.ID, tmuxPrefix)
}

func each(t *testing.T, modes []state.Mode, test func(*rig)) {
	t.Parallel()
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) { test(newRig(t, mode)) })
	}
}

func everywhere(t *testing.T, test func(*rig)) {
	each(t, []state.Mode{state.Headless, state.Tmux, state.Herdr}, test)
}

func inPanes(t *testing.T, test func(*rig)) { each(t, []state.Mode{state.Tmux, state.Herdr}, test) }

// open reserves a pane for a shell script.
func (r *rig) open(script string) state.Pane {
	return r.openCommand(harness.Command{Argv: []string{"sh", "-c", script}, Set: []string{"APNEA_ROLE=coder"}, Unset: []string{"DROPPED"}})
}

func (r *rig) openCommand(c harness.Command) state.Pane {
	p, err := New(r.mode, r.host).Open(r.Context(), Launch{Role: state.Coder, Dir: r.work, Command: c})
	require.NoError(r, err)
	r.Cleanup(func() { assert.NoError(r, r.host.file(p).stop(context.Background())) })
	return p
}

func (r *rig) start(script string) state.Pane {
	p := r.open(script)
	require.NoError(r, r.send(p, "first"))
	return p
}

// of is a new back end each time, as a new driver would have.
func (r *rig) of(p state.Pane) Backend { return Of(p, r.host) }

func (r *rig) send(p state.Pane, prompt string) error { return r.of(p).Send(r.Context(), p, prompt) }

func (r *rig) close(p state.Pane) { require.NoError(r, r.of(p).Close(r.Context(), p)) }

func (r *rig) probe(p state.Pane) Status {
	s, err := r.of(p).Probe(r.Context(), p)
	require.NoError(r, err)
	return s
}

func (r *rig) await(p state.Pane) Status {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	require.NoError(r, r.of(p).Await(ctx, p))
	return r.probe(p)
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for began := time.Now(); !holds(); time.Sleep(glance) {
		require.Less(r, time.Since(began), patience, "waited in vain until: %s", what)
	}
}

func (r *rig) reach(p state.Pane, want Activity) (s Status) {
	r.Helper()
	r.until("the pane is "+string(want), func() bool { s = r.probe(p); return s.Activity == want })
	return s
}

func (r *rig) read(name string) string {
	data, _ := r.host.Dir.Read(name)
	return string(data)
}

func (r *rig) expect(name, content string) {
	r.Helper()
	r.until(name+" holds "+content, func() bool { return r.read(name) == content })
}

// pid waits for a process id in a file.
func (r *rig) pid(name string) (pid int) {
	r.until(name+" is written", func() bool { pid, _ = strconv.Atoi(strings.TrimSpace(r.read(name))); return pid > 0 })
	return pid
}

func (r *rig) dead(pid int) {
	r.until("the process is dead", func() bool {
		out, _ := proc.Output(r.Context(), proc.Cmd{Argv: []string{"ps", "-o", "stat=", "-p", strconv.Itoa(pid)}, Env: r.Env})
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(out), "Z")
	})
}
