// Package e2e runs the real binary against real git and jj.
package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"apnea/internal/proc"
	"apnea/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// TestScripts runs testdata/script: the folder "each" once for each flavour of
// repository, "both" for git and plain jj, and the others for the one that they
// name. A script starts in $WORK/repo, a repository of one commit, with its own
// files one level up: turns/ holds the scripted agent's. commands_test.go has
// the commands that it can use.
func TestScripts(t *testing.T) {
	t.Parallel()
	folders := map[testenv.Flavour][]string{
		testenv.Git: {"each", "both", "git"}, testenv.JJ: {"each", "both", "jj"}, testenv.Colocated: {"each", "colocated"},
	}
	for flavour, names := range folders {
		t.Run(string(flavour), func(t *testing.T) {
			t.Parallel()
			if flavour != testenv.Git {
				testenv.Need(t, "jj")
			}
			var files []string
			for _, name := range names {
				found, _ := filepath.Glob(testenv.Project("testdata", "script", name, "*.txtar"))
				files = append(files, found...)
			}
			testscript.Run(t, testscript.Params{
				Files: files, Cmds: commands(), RequireExplicitExec: true,
				Setup:     func(env *testscript.Env) error { return setUp(t, env, flavour) },
				Condition: func(name string) (bool, error) { return condition(name, flavour) },
			})
		})
	}
}

func setUp(t *testing.T, env *testscript.Env, flavour testenv.Flavour) error {
	w, err := testenv.At(env.WorkDir)
	if err != nil {
		return err
	}
	if err := w.Install(); err != nil {
		return err
	}
	env.Cd = filepath.Join(w.Root, "repo")
	if err := os.MkdirAll(env.Cd, 0o777); err != nil {
		return err
	}
	if _, err := proc.Output(t.Context(), proc.Cmd{Argv: []string{"sh", "-ec", flavour.Init()}, Dir: env.Cd, Env: w.Env}); err != nil {
		return err
	}
	env.Vars = w.Env.With("WORK="+w.Root, "CONFIG="+w.ConfigFile(), "TESTDATA="+testenv.Project("testdata"), "$=$")
	return nil
}

// condition knows [git], [jj] (plain or colocated) and [colocated].
func condition(name string, flavour testenv.Flavour) (bool, error) {
	switch testenv.Flavour(name) {
	case testenv.JJ:
		return flavour != testenv.Git, nil
	case testenv.Git, testenv.Colocated:
		return flavour == testenv.Flavour(name), nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}
