// Package testenv gives tests a world of their own: HOME, PATH, environment
// and tmux socket. Nothing of the developer's set-up, and no agent client, is
// reachable from it.
package testenv

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/proc"
)

// tools are the only programs of the machine that tests may see.
const tools = `git jj tmux sh bash zsh fish awk basename cat chmod cmp cp cut date dd diff dirname echo env false find
	grep head kill ln ls mkdir mkfifo mktemp mv printf ps pwd readlink rm rmdir sed seq setsid sleep sort ssh-keygen stty
	tail tar tee test touch tr true uname uniq wc xargs yes`

// World is a sandbox on disk.
type World struct {
	// Bin comes first on PATH, for a test's own programs.
	Root, Home, Bin string
	Env             proc.Env
}

// New makes a world that is removed when the test ends.
func New(t testing.TB) *World {
	t.Helper()
	// t.TempDir is too long a prefix for a tmux socket.
	root, err := os.MkdirTemp("", "apnea")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	w, err := At(root)
	require.NoError(t, err)
	return w
}

// At makes a world in an existing folder.
func At(root string) (*World, error) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	w := &World{Root: root, Home: filepath.Join(root, "home"), Bin: filepath.Join(root, "bin")}
	toolDir, tmp := filepath.Join(root, "tools"), filepath.Join(root, "tmp")
	for _, dir := range []string{w.Home, w.Bin, toolDir, tmp} {
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return nil, err
		}
	}
	for tool := range strings.FieldsSeq(tools) {
		if path, err := proc.Env(os.Environ()).Find("", tool); err == nil {
			if err := os.Symlink(path, filepath.Join(toolDir, tool)); err != nil {
				return nil, err
			}
		}
	}
	w.Env = proc.Env{
		"HOME=" + w.Home, "PATH=" + w.Bin + ":" + toolDir, "TMPDIR=" + tmp, "TMUX_TMPDIR=" + tmp,
		"LANG=C.UTF-8", "SHELL=/bin/sh", "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + root,
		"JJ_CONFIG=" + filepath.Join(w.Home, "jj.toml"),
	}
	const identity = "[user]\nname = \"Test\"\nemail = \"test@example.invalid\"\n"
	if err := os.WriteFile(filepath.Join(w.Home, "jj.toml"), []byte(identity), 0o666); err != nil {
		return nil, err
	}
	return w, os.WriteFile(filepath.Join(w.Home, ".gitconfig"), []byte(identity+"[init]\ndefaultBranch = main\n"), 0o666)
}

// Need skips the test where a program is absent. With APNEA_TEST_NO_SKIP set,
// as in CI, it fails instead.
func Need(t testing.TB, program string) {
	t.Helper()
	if _, err := proc.Env(os.Environ()).Find("", program); err != nil {
		skipUnlessRequired(t, program)
	}
}

func skipUnlessRequired(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("APNEA_TEST_NO_SKIP") != "" {
		t.Fatalf("this test needs %s, and may not be skipped", missing)
	}
	t.Skipf("needs %s", missing)
}

// Sh runs a shell script in dir, requires success, and returns its trimmed
// standard output.
func (w *World) Sh(t testing.TB, dir, script string) string {
	t.Helper()
	out, err := proc.Output(context.Background(), proc.Cmd{Argv: []string{"sh", "-ec", script}, Dir: dir, Env: w.Env})
	require.NoError(t, err, "%s\n%s", script, out)
	return strings.TrimSpace(string(out))
}

// Flavour is a kind of repository.
type Flavour string

// The flavours.
const (
	Git       Flavour = "git"
	JJ        Flavour = "jj"
	Colocated Flavour = "colocated"
)

// Flavours lists every flavour.
func Flavours() []Flavour { return []Flavour{Git, JJ, Colocated} }

// Init is a script that turns the current folder into a repository whose one
// commit, on main, holds README.md.
func (f Flavour) Init() string {
	const readme, commit = "echo hello > README.md; ", "; jj commit --quiet -m init; jj bookmark create --quiet main -r @-"
	switch f {
	case JJ:
		return readme + "jj git init --quiet --no-colocate" + commit
	case Colocated:
		return readme + "jj git init --quiet --colocate" + commit
	default:
		return readme + "git init -q --template=; git add README.md; git commit -qm init"
	}
}

// Repo makes a repository in the world and returns its root.
func (w *World) Repo(t testing.TB, f Flavour) string {
	t.Helper()
	if f != Git {
		Need(t, "jj")
	}
	dir, err := os.MkdirTemp(w.Root, "repo")
	require.NoError(t, err)
	w.Sh(t, dir, f.Init())
	return dir
}

// Project returns a path within this source tree. Tests run in their package's
// folder, so it is found from there.
func Project(elem ...string) string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Build compiles a main package of this module into dir, and returns the path
// of the executable.
func Build(dir, pkg string) (string, error) {
	out := filepath.Join(dir, filepath.Base(pkg))
	_, err := proc.Output(context.Background(), proc.Cmd{
		Argv: []string{"go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", out, pkg},
		Dir:  Project(), Env: proc.Env(os.Environ()).With("CGO_ENABLED=0"),
	})
	return out, err
}
