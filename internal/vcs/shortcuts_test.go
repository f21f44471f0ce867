package vcs

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/state"
	"apnea/internal/testenv"
)

// BenchmarkShortcuts times each place that reads a private file of git's or jj's,
// beside the command that would give the same answer.
func BenchmarkShortcuts(b *testing.B) {
	world, ctx := testenv.New(b), b.Context()
	g := Open(world.Repo(b, testenv.Git), state.Git, world.Env).(*gitRepo)
	world.Sh(b, g.root, "for n in $(seq 49); do echo $n > file$n; done; git add -A; git commit -qm files")
	head := world.Sh(b, g.root, "git rev-parse HEAD")
	j := Open(world.Repo(b, testenv.JJ), state.JJ, world.Env).(*jjRepo)
	git := func(args ...string) func() error {
		return func() error { _, err := g.git(ctx, call{}, args...); return err }
	}
	for _, c := range []struct {
		name              string
		shortcut, command func() error
	}{
		{"HEAD", func() error { _, _, err := g.checkedOut(ctx); return err }, git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD")},
		{"index", func() error { _, err := g.examineIndex(ctx); return err }, git("ls-files", "-z", "--stage", "-v")},
		{"config", func() error { _, err := g.settings(ctx); return err }, git("config", "-z", "--get-regexp", ".")},
		{"loose-commit", func() error {
			if g.looseTree(head) == "" {
				return os.ErrNotExist
			}
			return nil
		}, git("rev-parse", head+"^{tree}")},
		{"op_heads", func() error { _, err := j.Head(ctx, ""); return err }, func() error { _, err := j.readPosition(ctx, nil, "", "none()"); return err }},
	} {
		for way, ask := range map[string]func() error{"shortcut": c.shortcut, "command": c.command} {
			b.Run(c.name+"/"+way, func(b *testing.B) {
				require.NoError(b, ask())
				for b.Loop() {
					require.NoError(b, ask())
				}
			})
		}
	}
}
