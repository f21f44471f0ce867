package testenv

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/proc"
)

// releaseCommit is the release whose stored data every later one must open.
const releaseCommit = "50cdda4"

// BuildRelease builds that release from git history, and returns its executable. The
// test is skipped where there is no such history, as in an unpacked archive.
func BuildRelease(t testing.TB) string {
	t.Helper()
	run := func(dir, script string) error {
		env := proc.Env(os.Environ()).With("CGO_ENABLED=0")
		_, err := proc.Output(context.Background(), proc.Cmd{Argv: []string{"sh", "-ec", script}, Dir: dir, Env: env})
		return err
	}
	if run(Project(), "git cat-file -e "+releaseCommit) != nil {
		skipUnlessRequired(t, "the commit "+releaseCommit)
	}
	source := t.TempDir()
	require.NoError(t, run(Project(), fmt.Sprintf("git archive %s | tar -x -C '%s'", releaseCommit, source)))
	require.NoError(t, run(source, "go build -trimpath -buildvcs=false -ldflags='-s -w' -o apnea ./cmd/apnea"))
	return filepath.Join(source, "apnea")
}
