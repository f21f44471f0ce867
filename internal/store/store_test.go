package store_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"apnea/internal/disk"
	"apnea/internal/fault"
	"apnea/internal/state"
	"apnea/internal/store"
)

func open(t *testing.T) *store.Store {
	t.Parallel()
	s := store.Open(t.TempDir())
	t.Cleanup(s.Close)
	require.NoError(t, s.Init())
	return s
}

func TestInitKeepsTheUsersIgnoreRules(t *testing.T) {
	const file = state.Folder + "/.gitignore"
	s := open(t)
	for before, after := range map[string]string{"": "*\n", "!config.json\r\n": "*\n!config.json\n", "# mine\r\n*\r\n": "# mine\r\n*\r\n"} {
		require.NoError(t, s.Put(file, []byte(before)))
		require.NoError(t, s.Init())
		got, err := s.Read(file)
		require.NoError(t, err)
		require.Equal(t, after, string(got))
	}
}

func TestOnlySmallRegularFilesInsideAreRead(t *testing.T) {
	s := open(t)
	outside := filepath.Join(t.TempDir(), "outside")
	require.NoError(t, os.WriteFile(outside, []byte("private"), 0o666))
	require.NoError(t, os.Symlink(outside, s.Abs(".apnea/link")))
	require.NoError(t, syscall.Mkfifo(s.Abs(".apnea/pipe"), 0o666))
	require.NoError(t, s.Put(".apnea/large", nil))
	require.NoError(t, os.Truncate(s.Abs(".apnea/large"), disk.MaxFile+1))
	for _, file := range []string{".apnea/pipe", ".apnea/large"} {
		_, err := s.Read(file)
		require.True(t, fault.Is(err, fault.BadFile), err)
	}
	_, err := s.Read(".apnea/link")
	require.Error(t, err)
	require.Error(t, s.Put(".apnea/link", nil))
}

func TestASaveThatNeverLandedLeavesNoTrace(t *testing.T) {
	s := open(t)
	run, created := state.Start(state.Seed{ID: "0d9f3b52-7c41-4e68-a2b0-5f1e8c6d4a73", Slug: "goal", Goal: "goal", VCS: state.Git})
	run.PackageRoot = "/briefs"
	saved := &store.Saved{Run: run}
	_, err := s.Save(saved, created)
	require.NoError(t, err)
	first, err := s.Read(store.StateFile)
	require.NoError(t, err)

	// All of the next save reaches the disk but for its last rename.
	run.Step = state.PlanReview
	_, err = s.Save(saved, run.Begin(state.Tree{ID: "tree"}))
	require.NoError(t, err)
	require.NoError(t, s.Put(store.StateFile, first))

	loaded, events, err := s.History(store.StateFile)
	require.NoError(t, err)
	require.True(t, loaded.Facts.Starting)
	require.Empty(t, loaded.Facts.Base)
	require.Len(t, events, 1)
}
