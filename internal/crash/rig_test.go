package crash_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/fault"
	"apnea/internal/proc"
	"apnea/internal/state"
	"apnea/internal/store"
	"apnea/internal/testenv"
	"apnea/internal/testenv/fakeforge"
)

const (
	slug   = "goal"
	branch = "apnea/" + slug
	// patience only bounds a test that has gone wrong.
	patience = 3 * time.Minute
)

// trap is the tracer's executable, and forgeProgram the mock forge's.
var trap, forgeProgram string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "apnea-trap")
	if err != nil {
		log.Fatal(err)
	}
	if trap, err = testenv.Build(dir, "./internal/crash/trap"); err != nil {
		log.Fatal(err)
	}
	if forgeProgram, err = fakeforge.Program(dir); err != nil {
		log.Fatal(err)
	}
	status := testenv.Main(m)
	_ = os.RemoveAll(dir)
	tally.report()
	os.Exit(status)
}

// rig is a repository with the real binary and a scripted agent.
type rig struct {
	*testing.T
	world   *testenv.World
	flavour testenv.Flavour
	root    string
}

func newRig(t *testing.T, flavour testenv.Flavour) *rig {
	r := &rig{T: t, world: testenv.New(t), flavour: flavour}
	r.root = r.world.Repo(t, flavour)
	require.NoError(t, os.Symlink(testenv.Binary(), filepath.Join(r.world.Bin, "apnea")))
	r.write(r.world.ConfigFile(), fmt.Sprintf(`{
		"mode": "headless",
		"sandbox": {"write": ["~"]},
		"profiles": {"script": {"cmd_oneshot": ["sh", %q]}},
		"roles": {"planner": {"profile": "script"}, "coder": {"profile": "script"}, "reviewer": {"profile": "script"}}
	}`, testenv.Project("internal/crash/testdata/agent.sh")))
	r.phases(1)
	return r
}

// on runs a test on the given kinds of repository, or on all. Of the two kinds
// of jj repository, the quick suite gives each test one, chosen by its name.
func on(t *testing.T, test func(r *rig), flavours ...testenv.Flavour) {
	t.Parallel()
	if len(flavours) == 0 {
		flavours = testenv.Flavours()
	}
	if both := jjFlavours(); !full() && slices.Contains(flavours, both[0]) && slices.Contains(flavours, both[1]) {
		other := both[crc32.ChecksumIEEE([]byte(t.Name()))%2]
		flavours = slices.DeleteFunc(flavours, func(f testenv.Flavour) bool { return f == other })
	}
	for _, flavour := range flavours {
		t.Run(string(flavour), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, flavour))
		})
	}
}

func (r *rig) home(name string) string { return filepath.Join(r.world.Home, name) }

// abs takes a name relative to the repository, unless it is absolute.
func (r *rig) abs(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.root, name)
}

func (r *rig) write(name, content string) {
	r.Helper()
	require.NoError(r, os.MkdirAll(filepath.Dir(r.abs(name)), 0o777))
	require.NoError(r, os.WriteFile(r.abs(name), []byte(content), 0o666))
}

func (r *rig) script(name, body string) {
	r.Helper()
	// A file that this process had open for writing may be busy in a fork of it.
	r.write(name+".text", "#!/bin/sh\n"+body+"\n")
	r.sh(fmt.Sprintf("cp '%[1]s.text' '%[1]s'; rm '%[1]s.text'; chmod +x '%[1]s'", name))
}

// read returns "" for a missing file.
func (r *rig) read(name string) string {
	data, _ := os.ReadFile(r.abs(name))
	return string(data)
}

func (r *rig) phases(n int) { r.write(r.home("phases"), fmt.Sprintln(n)) }

// play changes what the agent does in a turn; see testdata/agent.sh.
func (r *rig) play(turn, script string) { r.write(r.home("plays/"+turn), script+"\n") }

// checks adds to every phase's verify block.
func (r *rig) checks(script string) {
	r.write(r.home("checks"), script)
	r.play("phase_package", `checks="$checks
$(cat ~/checks)"`)
}

func (r *rig) sh(script string) string {
	r.Helper()
	return r.world.Sh(r, r.root, script)
}

// either runs the script that suits the back end.
func (r *rig) either(git, jj string) string {
	r.Helper()
	return r.sh(r.pick(git, jj))
}

func (r *rig) backend() state.Backend {
	return state.Backend(r.pick(string(state.Git), string(state.JJ)))
}

// stored returns where one of the run's files really is.
func (r *rig) stored(file string) string { return store.Open(r.root, r.backend()).RealPath(file) }

func (r *rig) pick(git, jj string) string {
	if r.flavour == testenv.Git {
		return git
	}
	return jj
}

// commitAll is a script that commits as a user would.
func (r *rig) commitAll() string { return r.pick("git add -A; git commit -qm own", "jj commit -m own") }

// answer is a command's JSON reply.
type answer struct {
	OK    bool       `json:"ok"`
	Error string     `json:"error"`
	Code  fault.Code `json:"code"`
	Next  string     `json:"next_command"`
	Data  struct {
		fault.Details
		Empty    bool   `json:"empty"`
		Worktree string `json:"worktree"`
	} `json:"data"`

	status int
	raw    string
}

// command is a started apnea.
type command struct {
	*proc.Process
	rig            *rig
	stdout, stderr bytes.Buffer
}

// launch starts apnea, perhaps under a prefix such as the tracer.
func (r *rig) launch(env proc.Env, prefix []string, args ...string) *command {
	r.Helper()
	c := &command{rig: r}
	argv := append(append(prefix, testenv.Binary()), args...)
	var err error
	c.Process, err = proc.Start(proc.Cmd{
		Argv: append(argv, "--json"), Dir: r.root, Env: env, Stdout: &c.stdout, Stderr: &c.stderr, Timeout: patience,
	})
	require.NoError(r, err)
	return c
}

func (c *command) answer() answer {
	c.rig.Helper()
	err := c.Wait(c.rig.Context())
	a := answer{raw: c.stdout.String() + c.stderr.String()}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		require.False(c.rig, exit.TimedOut, "apnea hung")
		a.status = exit.Code
	} else {
		require.NoError(c.rig, err)
	}
	if a.status != killed {
		// Warnings may come before or after the reply.
		reply := a.raw[max(0, strings.Index(a.raw, `{"ok":`)):]
		require.NoError(c.rig, json.NewDecoder(strings.NewReader(reply)).Decode(&a), a.raw)
	}
	return a
}

const killed = 128 + 9

func (r *rig) try(args ...string) answer {
	r.Helper()
	return r.launch(r.world.Env, nil, args...).answer()
}

func (r *rig) ok(args ...string) answer {
	r.Helper()
	a := r.try(args...)
	require.True(r, a.OK && a.status == 0, "apnea %s: %s", strings.Join(args, " "), a.raw)
	return a
}

func (r *rig) refused(code fault.Code, args ...string) answer {
	r.Helper()
	a := r.try(args...)
	require.Equal(r, code, a.Code, "apnea %s: %s", strings.Join(args, " "), a.raw)
	require.NotZero(r, a.status)
	return a
}

func (r *rig) start(flags ...string) {
	r.Helper()
	r.ok(append([]string{"start", slug}, flags...)...)
}

// turns has the agent take these turns.
func (r *rig) turns(kinds ...state.Kind) {
	r.Helper()
	for _, kind := range kinds {
		r.ok("dispatch", string(kind))
		r.ok("wait")
	}
}

// reach takes one step at a time until the run is at the given one.
func (r *rig) reach(step state.Step) {
	r.Helper()
	for run := r.run(); run.Step != step; run = r.run() {
		if run.Step == state.Committing {
			r.ok("commit")
		} else {
			r.turns(run.Step.Kind())
		}
	}
}

// approved starts a run and takes its first phase as far as the commit.
func (r *rig) approved(flags ...string) {
	r.Helper()
	r.start(flags...)
	r.reach(state.Committing)
}

// history returns the saved run, nil if there is none, and its journal.
func (r *rig) history() (*state.Run, []state.Event) {
	r.Helper()
	s := store.Open(r.root, r.backend())
	defer s.Close()
	run, events, err := s.History(store.StateFile)
	require.NoError(r, err)
	return run, events
}

func (r *rig) run() *state.Run {
	r.Helper()
	run, _ := r.history()
	return run
}

// await waits for a file that a script makes.
func (r *rig) await(name string) {
	r.Helper()
	require.Eventually(r, func() bool { return r.read(name) != "" }, patience, 2*time.Millisecond, name)
}
