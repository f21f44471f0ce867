package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"apnea/internal/proc"
	"apnea/internal/testenv"
	"apnea/internal/testenv/fakeforge"
)

// TestForges runs testdata/script/forge against a mock of each forge, whose project
// team/app is the origin. Each forge gets one kind of repository, and with the real
// clients every kind. `forge` acts on the mock, and $WORK/other is someone else's clone.
func TestForges(t *testing.T) {
	t.Parallel()
	program, err := fakeforge.Program(t.TempDir())
	require.NoError(t, err)
	for client, usual := range map[string]testenv.Flavour{"gh": testenv.Git, "glab": testenv.JJ} {
		for _, flavour := range testenv.Flavours() {
			if flavour != usual && os.Getenv("APNEA_TEST_PROGRAMS") == "" {
				continue
			}
			t.Run(client+"/"+string(flavour), func(t *testing.T) {
				t.Parallel()
				if flavour != testenv.Git {
					testenv.Need(t, "jj")
				}
				testscript.Run(t, testscript.Params{
					Dir: testenv.Project("testdata", "script", "forge"), Cmds: commands(), RequireExplicitExec: true,
					Setup: func(env *testscript.Env) error {
						if err := setUp(t, env, flavour); err != nil {
							return err
						}
						return setUpForge(t, env, client, program)
					},
					Condition: func(name string) (bool, error) {
						if name == "gh" || name == "glab" {
							return name == client, nil
						}
						return condition(name, flavour)
					},
				})
			})
		}
	}
}

func setUpForge(t *testing.T, env *testscript.Env, client, program string) error {
	root := filepath.Dir(env.Cd)
	mock, stop, err := fakeforge.Install(filepath.Join(root, "forge"), filepath.Join(root, "bin"), client, program, env.Vars)
	if err != nil {
		return err
	}
	env.Defer(stop)
	env.Vars = mock.Env
	const script = `[ -d .git ] || export GIT_DIR=.jj/repo/store/git
[ ! -d .jj ] || jj git export --quiet
git remote add origin "$FORGE_URL/team/app.git"
git push -q origin main
unset GIT_DIR
git clone -q "$FORGE_URL/team/app.git" ../other`
	_, err = proc.Output(t.Context(), proc.Cmd{Argv: []string{"sh", "-ec", script}, Dir: env.Cd, Env: mock.Env})
	return err
}
