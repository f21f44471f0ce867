package fakeforge

import (
	"context"
	"os"
	"path/filepath"

	"apnea/internal/proc"
	"apnea/internal/testenv"
)

// Program returns the mock's executable: the one that APNEA_TEST_FORGE names, or
// else one that it builds in dir.
func Program(dir string) (string, error) {
	if built := os.Getenv("APNEA_TEST_FORGE"); built != "" {
		return built, nil
	}
	return testenv.Build(dir, "./internal/testenv/fakeforge/forge")
}

// Install makes an empty mock in dir, and puts `forge` and one client, gh or
// glab, into bin. program comes from Program. In the mock's Env, git reaches each
// project at $FORGE_URL/PROJECT.
func Install(dir, bin, client, program string, env proc.Env) (f Forge, stop func(), err error) {
	f = Forge{Dir: dir, Env: env.With("FORGE=" + dir)}
	if err := os.Symlink(program, filepath.Join(bin, "forge")); err != nil {
		return f, nil, err
	}
	host, stop, err := f.connect(filepath.Join(bin, client), program)
	if err != nil {
		return f, nil, err
	}
	f.Env = f.Env.With("FORGE_URL=https://" + host)
	const script = `git config --global "url.$FORGE/.insteadOf" "$FORGE_URL/"; for p; do git init -q --bare --template= "$FORGE/$p.git"; done`
	if _, err := proc.Output(context.Background(), proc.Cmd{Argv: []string{"sh", "-ec", script, "sh", Upstream, Fork}, Env: f.Env}); err != nil {
		return f, stop, err
	}
	return f, stop, f.Update(func(s *State) {
		s.Host = host
		s.Writers = []string{Viewer, "owner"}
	})
}
