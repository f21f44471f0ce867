package store

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/require"
)

// kqueue reports only Create for a file that is made and written in place, just as it
// does for one that is renamed there.
func TestALoneCreateIsWholeOnlyWhereWritesAreReported(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "plan.md")
	require.NoError(t, os.WriteFile(file, []byte("half"), 0o666))
	for _, reportsEveryWrite := range []bool{true, false} {
		events, changed := make(chan fsnotify.Event, 1), make(chan bool, 1)
		events <- fsnotify.Event{Name: file, Op: fsnotify.Create}
		go relay{events: events, files: []string{file}, reportsEveryWrite: reportsEveryWrite}.run(changed)
		require.Equal(t, reportsEveryWrite, <-changed)
		close(events)
	}
}
