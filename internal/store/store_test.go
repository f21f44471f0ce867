package store_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
)

// checkout is a locked store in a folder that passes for a git repository.
type checkout struct {
	*store.Locked
	t    *testing.T
	root string
}

func newCheckout(t *testing.T) checkout {
	t.Parallel()
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, ".git"), 0o777))
	s := store.Open(root, state.Git)
	t.Cleanup(s.Close)
	locked, err := s.Lock(t.Context(), "test", time.Second)
	require.NoError(t, err)
	t.Cleanup(locked.Unlock)
	return checkout{Locked: locked, t: t, root: root}
}

// write and read go through .apnea/, as a person or an agent does.
func (c checkout) write(file, content string) {
	require.NoError(c.t, os.MkdirAll(filepath.Dir(filepath.Join(c.root, file)), 0o777))
	require.NoError(c.t, os.WriteFile(filepath.Join(c.root, file), []byte(content), 0o666))
}

func (c checkout) read(file string) string {
	data, err := os.ReadFile(filepath.Join(c.root, file))
	require.NoError(c.t, err)
	return string(data)
}

func (c checkout) start() *store.Saved {
	run, created := state.Start(state.Seed{ID: "0d9f3b52-7c41-4e68-a2b0-5f1e8c6d4a73", Slug: "goal", Goal: "goal", VCS: state.Git})
	saved := &store.Saved{Run: run}
	require.NoError(c.t, c.Save(saved, created))
	return saved
}

func TestTheUsersIgnoreRulesAreKept(t *testing.T) {
	const file = state.Folder + "/.gitignore"
	c := newCheckout(t)
	for before, after := range map[string]string{"": "*\n", "!config.json\r\n": "*\n!config.json\n", "# mine\r\n*\r\n": "# mine\r\n*\r\n"} {
		c.write(file, before)
		require.NoError(t, c.CreateVisible())
		require.Equal(t, after, c.read(file))
	}
}

func TestOnlySmallRegularFilesInsideAreRead(t *testing.T) {
	c := newCheckout(t)
	outside := filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, []byte("private"), 0o666))
	require.NoError(t, os.Symlink(outside, c.RealPath(".apnea/link")))
	require.NoError(t, syscall.Mkfifo(c.RealPath(".apnea/pipe"), 0o666))
	require.NoError(t, c.WriteNoSync(".apnea/large", nil))
	require.NoError(t, os.Truncate(c.RealPath(".apnea/large"), disk.MaxFile+1))
	for _, file := range []string{".apnea/pipe", ".apnea/large"} {
		_, err := c.Read(file)
		require.True(t, fault.Is(err, fault.BadFile), err)
	}
	_, err := c.Read(".apnea/link")
	require.Error(t, err)
	require.Error(t, c.WriteNoSync(".apnea/link", nil))
}

func TestASaveThatNeverHappenedLeavesNoTrace(t *testing.T) {
	c := newCheckout(t)
	saved := c.start()
	first, err := c.Read(store.StateFile)
	require.NoError(t, err)
	save := func(saved *store.Saved) {
		saved.Run.Step = state.PlanReview
		require.NoError(t, c.Save(saved, saved.Run.Begin(state.Tree{ID: "tree"}), saved.Run.Drive(nil)))
	}

	// All of the next save reaches the disk but for its last rename.
	save(saved)
	require.NoError(t, c.WriteNoSync(store.StateFile, first))
	loaded, events, err := c.History(store.StateFile)
	require.NoError(t, err)
	require.True(t, loaded.Starting)
	require.Empty(t, loaded.Phase.Base)
	require.Len(t, events, 1)

	saved, err = c.Load(store.StateFile)
	require.NoError(t, err)
	save(saved)
	_, events, err = c.History(store.StateFile)
	require.NoError(t, err)
	require.Len(t, events, 3)
}
