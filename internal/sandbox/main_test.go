package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"apnea/internal/proc"
	"apnea/internal/testenv"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test binary is also the keeper, a network client, and an apnea to kill.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 2 && os.Args[1] == KeeperArg:
		os.Exit(Keeper())
	case filepath.Base(os.Args[0]) == "reach":
		os.Exit(reach(os.Args[1], os.Args[2]))
	case filepath.Base(os.Args[0]) == "confine":
		os.Exit(confine(os.Args[1], os.Args[2], os.Args[3]))
	}
	os.Exit(m.Run())
}

// rig is a repository with apnea's folders in it, and one back end.
type rig struct {
	*testing.T
	*testenv.World
	backend  Backend
	work     Workspace
	settings Settings
	self     string
}

func eachBackend(t *testing.T, test func(*rig)) { eachBackendIn(t, testenv.Git, test) }

func eachBackendIn(t *testing.T, flavour testenv.Flavour, test func(*rig)) {
	t.Parallel()
	for _, backend := range systemBackends() {
		t.Run(string(backend), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, backend, flavour))
		})
	}
}

func newRig(t *testing.T, backend Backend, flavour testenv.Flavour) *rig {
	r := &rig{T: t, World: testenv.New(t), backend: backend}
	var err error
	r.self, err = os.Executable()
	require.NoError(t, err)
	for _, name := range []string{"reach", "confine"} {
		require.NoError(t, os.Symlink(r.self, filepath.Join(r.Bin, name)))
	}
	r.Env = r.Env.With(BackendVariable+"="+string(backend), "GORACE=atexit_sleep_ms=0")
	// The name has what separates the options of a mount.
	tree := filepath.Join(r.Root, "a, b:c")
	require.NoError(t, os.Rename(r.Repo(t, flavour), tree))
	r.work = Workspace{Tree: tree, Git: filepath.Join(tree, ".git"), Store: filepath.Join(tree, ".git", "apnea"), Run: "run"}
	if flavour != testenv.Git {
		r.work.JJ = filepath.Join(tree, ".jj", "repo")
	}
	if flavour == testenv.JJ {
		r.work.Git = filepath.Join(r.work.JJ, "store", "git")
		r.work.Store = filepath.Join(tree, ".jj", "apnea")
	}
	r.Env = r.Env.With("STORE=" + r.work.Store)
	r.outside(`mkdir -p "$STORE" .apnea/outbox/coder .apnea/outbox/reviewer; echo '*' > .apnea/.gitignore
		echo {} > .apnea/config.json; echo state > "$STORE/state.json"; ln -s "$STORE/state.json" .apnea/state.json`)
	if box := r.sandbox(); box.Backend() != backend {
		require.Empty(t, os.Getenv("APNEA_TEST_NO_SKIP"), box.Describe())
		t.Skip(box.Describe())
	}
	return r
}

func (r *rig) sandbox() *Sandbox {
	logins := Login{Paths: []string{r.Home + "/.mine", r.Home + "/.theirs"}, Variables: []string{"MY_KEY", "THEIR_KEY"}}
	return New(r.self, r.Env, r.settings, logins).In(r.work)
}

func (r *rig) checks() *Policy { return r.sandbox().ForChecks() }

func (r *rig) agent(role string) *Policy {
	return r.sandbox().ForAgent(Agent{
		Edits: role == "coder", Outbox: filepath.Join(r.work.Tree, ".apnea", "outbox", role), Keeps: []string{"MY_KEY"},
		Rules: []Rule{
			{Path: r.Home + "/.mine", Access: Write, MakeFolder: true, Whole: true},
			{Path: r.Home + "/.mine/settings.json", Access: Read, MakeFile: new("{}")},
			{Path: r.Home + "/.mine/linked.json", Access: Read},
		},
	})
}

func (r *rig) outside(script string) string {
	r.Helper()
	return r.Sh(r, r.work.Tree, script)
}

func (r *rig) command(script string) proc.Cmd {
	return proc.Cmd{Argv: []string{"sh", "-ec", script}, Dir: r.work.Tree, Env: r.Env, Timeout: time.Minute}
}

func (r *rig) try(p *Policy, script string) (string, error) {
	var output strings.Builder
	c := r.command(script)
	c.Stdout = &output
	c.Stderr = &output
	err := p.Run(context.Background(), c)
	return strings.TrimSpace(output.String()), err
}

func (r *rig) passes(p *Policy, script string) string {
	r.Helper()
	output, err := r.try(p, script)
	require.NoError(r, err, "%s\n%s", script, output)
	return output
}

// fails requires that each script ran, and failed.
func (r *rig) fails(p *Policy, scripts ...string) (lastOutput string) {
	r.Helper()
	for _, script := range scripts {
		var err error
		lastOutput, err = r.try(p, script)
		var exit *proc.ExitError
		if assert.ErrorAs(r, err, &exit, script) {
			assert.NotContains(r, []int{exitSetupFailed, exitCannotRun, 127}, exit.Code, "%s\n%s", script, lastOutput)
		}
	}
	return lastOutput
}

func (r *rig) needs(holds bool, what string) {
	if !holds {
		r.Skipf("%s cannot %s", r.backend, what)
	}
}
