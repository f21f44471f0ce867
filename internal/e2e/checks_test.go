package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

func TestAProjectsChecksAreConfirmedOnATerminal(t *testing.T) {
	t.Parallel()
	w := testenv.New(t)
	require.NoError(t, w.Install())
	repo := w.Repo(t, testenv.Git)
	w.Sh(t, repo, `mkdir .apnea; echo '{"checks": ["touch ~/ran"]}' >.apnea/config.json`)

	status, shown := converse(t, w, repo, []string{"run", "--sandbox", "off", "Two files"}, "[y/N]", "")
	assert.Equal(t, 4, status)
	assert.Contains(t, shown, "touch ~/ran")
	assert.NoFileExists(t, filepath.Join(w.Home, "ran"))

	status, _ = converse(t, w, repo, []string{"run"}, "[y/N]", "y")
	assert.Zero(t, status)
	assert.FileExists(t, filepath.Join(w.Home, "ran"))
}

func TestThePlannerHearsOfAnOldBash(t *testing.T) {
	t.Parallel()
	w := testenv.New(t)
	require.NoError(t, w.Install())
	bash, err := w.Env.Find("", "bash")
	require.NoError(t, err)
	require.NoError(t, os.Remove(bash))
	require.NoError(t, os.WriteFile(bash, []byte("#!/bin/sh\necho 3.2\n"), 0o777))
	task := w.Sh(t, w.Repo(t, testenv.Git), "apnea start Goal; apnea dispatch plan; cat .apnea/runs/*/tasks/plan-*")
	assert.Contains(t, task, "Checks run in bash 3.2, which has no associative arrays")
}
