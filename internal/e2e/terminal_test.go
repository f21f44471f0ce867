package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"apnea/internal/testenv"
)

// converse runs apnea on a terminal, answers each prompt in turn, and returns
// the exit status with all that was shown.
func converse(t *testing.T, w *testenv.World, dir string, args []string, promptsAndAnswers ...string) (int, string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(), args...)
	cmd.Dir, cmd.Env = dir, w.Env
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 24, Cols: 80})
	require.NoError(t, err)
	defer terminal.Close()
	var shown []byte
	for answered, chunk := 0, make([]byte, 4096); ; {
		n, err := terminal.Read(chunk)
		if shown = append(shown, chunk[:n]...); err != nil {
			break
		}
		if len(promptsAndAnswers) > 0 && bytes.Contains(shown[answered:], []byte(promptsAndAnswers[0])) {
			_, err := terminal.WriteString(promptsAndAnswers[1] + "\n")
			require.NoError(t, err)
			answered, promptsAndAnswers = len(shown), promptsAndAnswers[2:]
		}
	}
	_ = cmd.Wait()
	require.Empty(t, promptsAndAnswers, "%s", shown)
	return cmd.ProcessState.ExitCode(), string(shown)
}

func TestPromptsOnATerminal(t *testing.T) {
	t.Parallel()
	w := testenv.New(t)
	require.NoError(t, w.Install())
	editor := filepath.Join(w.Bin, "editor")
	require.NoError(t, os.WriteFile(editor, []byte(`echo "Edited by hand." >>"$1"`), 0o666))
	w.Env = w.Env.With("EDITOR=sh "+editor, "PHASES=1")
	repo := w.Repo(t, testenv.Git)

	const choice = "[s]top?"
	status, shown := converse(t, w, repo, []string{"run", "--pause-at", "plan,commit", "One file"},
		choice, "e", choice, "what", choice, "g", choice, "r", "What has to change?", "Say more.", choice, "s")
	assert.Equal(t, 4, status)
	assert.Contains(t, shown, "The plan of round 1.")
	assert.Contains(t, shown, "Edited by hand.")
	assert.Contains(t, shown, "+phase 1, round 2")
	assert.Contains(t, w.Sh(t, repo, "cat .apnea/runs/*/artifacts/phase-01/round-1/code-review.person.md"), "Say more.")

	w.Sh(t, repo, "echo by hand >phase-1.txt")
	status, _ = converse(t, w, repo, []string{"approve"})
	assert.Zero(t, status, "a terminal stands for a person")
	status, shown = converse(t, w, repo, []string{"run", "--pause-at", "commit"}, choice, "s")
	assert.Equal(t, 4, status)
	assert.Contains(t, shown, "+by hand", "the diff is of what would be committed")

	converse(t, w, repo, []string{"abandon"}, "[y/N]", "")
	assert.FileExists(t, filepath.Join(repo, ".apnea", "state.json"))
	converse(t, w, repo, []string{"abandon"}, "[y/N]", "y")
	assert.NoFileExists(t, filepath.Join(repo, ".apnea", "state.json"))
}

func TestDemo(t *testing.T) {
	t.Parallel()
	w := testenv.New(t)
	require.NoError(t, w.Install())
	require.NoError(t, os.Remove(filepath.Join(w.Home, ".gitconfig")))
	require.NoError(t, os.WriteFile(w.ConfigFile(), []byte("not even JSON"), 0o666))
	shown := w.Sh(t, w.Root, "apnea demo try 2>&1")
	assert.Contains(t, shown, "built-in script")

	repo := filepath.Join(w.Root, "try")
	assert.Equal(t, "Add --top N\nIgnore case and punctuation", w.Sh(t, repo, "git log --format=%s main..HEAD; git status --porcelain"))
	assert.Equal(t, "2 it's", w.Sh(t, repo, `echo "It's so, it's" | bash wordcount --top 1`))
	journal := w.Sh(t, repo, "cat .apnea/runs/*/journal.jsonl")
	assert.Contains(t, journal, `"outcome":"CHANGES_REQUIRED"`)
	assert.Contains(t, journal, `"outcome":"failed"`)
}
